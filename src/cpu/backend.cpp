// The CPU backend.
#include <fmt/format.h>

#include <cstdlib>

#include "cpu/machine.hpp"
#include "network/fail.hpp"
#include "network/split/shards.hpp"

namespace cpn::cpu {
namespace {

class CpuBackend final : public detail::Backend {
 public:
  CpuBackend(const Kernels& kernels, const ContextOptions& options)
      : Backend(options), machine_(kernels, options) {}

  std::string device() const override { return "cpu"; }
  std::string description() const override {
    return fmt::format("cpu ({}, {} thread{})", machine_.kernels.name, machine_.threads(),
                       machine_.threads() == 1 ? "" : "s");
  }
  Statistics statistics() override { return machine_.statistics(); }

  void read(const Rows& rows, std::span<const std::int64_t> picks, MatrixView<float> out) override {
    require_host(rows);
    for_each_row(rows, picks, {}, [&](std::int64_t at, const float* x) {
      if (out.given()) std::copy_n(x, rows.dim(), out.row(at));
    });
  }

  void recall(const Query& query) override {
    require_host(query);
    cpu::recall(machine_, query);
  }

  void blend(const Query& query, std::span<const Key> winners) override {
    require_host(query);
    cpu::blend(machine_, query, winners);
  }

  detail::PartialSums sum_by_winner(const Rows& rows, const std::int32_t* winners,
                                    std::int64_t units) override {
    detail::PartialSums sums(units, rows.dim(), rows.masked);
    detail::for_each_block(rows.count(), window_rows(rows, units), [&](detail::Range window) {
      add_by_winner(machine_, rows.slice(window.first, window.count),
                    winners != nullptr ? winners + window.first : nullptr, sums);
    });
    return sums;
  }

  void mean_by_winner(const Rows& rows, const std::int32_t* winners, MatrixView<float> means,
                      MatrixView<std::int64_t> counts) override {
    if (rows.count() > window_rows(rows, means.rows())) {
      return Backend::mean_by_winner(rows, winners, means, counts);
    }
    cpu::mean_by_winner(machine_, rows, winners, means, counts);
  }

  void distance_to_winner(const Rows& rows, const std::int32_t* winners, const Table& table,
                          float* distances) override {
    for_each_row(rows, {}, {.values = false}, [&](std::int64_t row, const float* x) {
      const std::int32_t unit = winners != nullptr ? winners[row] : 0;
      distances[row] = unit < 0 ? rules::not_a_number()
                                : machine_.kernels.squared_distance(x, table.row(unit), rows.dim());
    });
  }

  void learn_instars(const detail::Walk& walk, Layer& layer) override {
    cpu::learn_instars(machine_, walk, layer);
  }

  void learn_outstars(const Rows& rows, std::span<const std::int64_t> order,
                      std::span<const std::int32_t> winners, std::span<const float> rates,
                      MatrixView<float> outstar) override {
    cpu::learn_outstars(machine_, rows, order, winners, rates, outstar);
  }

 private:
  /// Sums visit rows at random, so they take this many at a time: a mapped file may exceed memory.
  std::int64_t window_rows(const Rows& rows, std::int64_t units) const {
    return std::max(options().memory_budget / (std::int64_t{4} * rows.dim() + 8), 64 * units);
  }

  /// Calls `visit(place, x)` on each of the rows or picks, from several threads.
  template <class Visit>
  void for_each_row(const Rows& rows, std::span<const std::int64_t> picks, Checks checks,
                    Visit visit) {
    const std::int64_t count = picks.empty() ? rows.count() : std::ssize(picks);
    const Share share = machine_.fit_pass(rows, count);
    // A thread takes a long run of blocks, so that no two fault in the same page of a new table.
    const std::int64_t blocks = ceil_div(count, share.block_rows);
    const std::int64_t run = std::clamp<std::int64_t>(blocks / (4 * share.threads), 1, 256);
    parallel_for(share.threads, ceil_div(blocks, run), [&](std::int64_t task, int worker) {
      for (std::int64_t block = task * run; block < std::min((task + 1) * run, blocks); ++block) {
        const Selection some = block_of(block, share.block_rows, count, picks);
        const Staged staged =
            machine_.kernels.stage(rows, some, checks, machine_.workspace(worker));
        for (int r = 0; r < some.count; ++r) visit(some.first + r, staged.x[r]);
      }
    });
  }

  Machine machine_;
};

}  // namespace
}  // namespace cpn::cpu

namespace cpn::detail {

std::unique_ptr<Backend> make_cpu_backend(const ContextOptions& options) {
  const char* from_environment = std::getenv("CPN_SIMD");
  const std::string_view name =
      options.simd.empty() && from_environment != nullptr ? from_environment : options.simd.c_str();
  for (const cpu::Kernels& kernels : cpu::available_kernels()) {
    if (name.empty() || name == kernels.name) {
      return std::make_unique<cpu::CpuBackend>(kernels, options);
    }
  }
  if (!name.empty()) {
    fail("Context: this processor has no SIMD target \"{}\"; it has: {}", name,
         fmt::join(simd_targets(), ", "));
  }
  // Without a fused multiply-add in hardware, only the plain loops give the right bits.
  return make_reference_backend(options);
}

}  // namespace cpn::detail

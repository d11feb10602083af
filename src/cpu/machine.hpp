// The CPU backend's state, and the operations that its files provide.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/parallel.hpp"

namespace cpn::cpu {

/// How one call uses the machine.
struct Share {
  int threads;
  int block_rows;
};

class Machine {
 public:
  Machine(const Kernels& target, const ContextOptions& options)
      : kernels(target),
        search(options.search),
        budget_(options.memory_budget),
        workspaces_(options.threads) {}

  const Kernels& kernels;
  const Search search;

  int threads() const { return static_cast<int>(workspaces_.size()); }
  Workspace& workspace(int worker) { return workspaces_[worker]; }
  std::span<Workspace> workspaces(int count) { return {workspaces_.data(), std::size_t(count)}; }
  Statistics statistics() const;

  /// Whether one thread may have this much scratch.
  bool affords(std::int64_t bytes) const { return bytes <= budget_; }

  /// As much of `wanted` as the budget allows, at `fixed + per_row * block_rows` bytes a thread.
  /// Blocks shrink to `fewest_rows` before threads are given up.
  /// @throws InvalidArgument if not even that fits
  Share fit(const char* operation, Share wanted, int fewest_rows, std::int64_t fixed,
            std::int64_t per_row);

  /// A share for one light pass over `count` rows, with `fixed` more bytes for each thread.
  Share fit_pass(const Rows& rows, std::int64_t count, std::int64_t fixed = 0);

 private:
  std::int64_t budget_;
  std::vector<Workspace> workspaces_;
  std::int64_t held_at_most_ = 0;  ///< a bound on what the workspaces have grown to
};

/// The scratch that staging takes for each row.
inline std::int64_t staged_bytes(const Rows& rows) { return std::int64_t{4} * rows.dim() + 16; }

/// The `block`-th block of `count` rows, or of `picks` if there are any.
inline Selection block_of(std::int64_t block, int block_rows, std::int64_t count,
                          std::span<const std::int64_t> picks = {}) {
  const std::int64_t first = block * block_rows;
  return {first, static_cast<int>(std::min<std::int64_t>(block_rows, count - first)),
          picks.empty() ? nullptr : picks.data() + first};
}

// As `detail::Backend` describes them.
void recall(Machine& machine, const Query& query);
void blend(Machine& machine, const Query& query, std::span<const Key> winners);
/// Adds to what `sum_by_winner` returns.
void add_by_winner(Machine& machine, const Rows& rows, const std::int32_t* winners,
                   detail::PartialSums& sums);
void mean_by_winner(Machine& machine, const Rows& rows, const std::int32_t* winners,
                    MatrixView<float> means, MatrixView<std::int64_t> counts);
void learn_instars(Machine& machine, const detail::Walk& walk, Layer& layer);
void learn_outstars(Machine& machine, const Rows& rows, std::span<const std::int64_t> order,
                    std::span<const std::int32_t> winners, std::span<const float> rates,
                    MatrixView<float> outstar);

}  // namespace cpn::cpu

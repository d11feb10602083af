// Exact means by winner: rows are sorted by winner, and each unit is summed by one thread.
//
// A batch of rows is first summed in doubles, which for most columns is exact. The integer
// accumulators take those sums, and the values of the other columns one by one.
#include <numeric>

#include "cpu/machine.hpp"
#include "rules/exact_sum.hpp"

namespace cpn::cpu {
namespace {

struct RowsByWinner {
  std::vector<std::int64_t> starts;  ///< [units + 1]
  detail::Storage<std::int64_t> rows;
};

RowsByWinner sort_by_winner(const std::int32_t* winners, std::int64_t count, std::int64_t units) {
  RowsByWinner sorted = {std::vector<std::int64_t>(units + 1), {}};
  sorted.starts[units] = count;
  if (winners == nullptr) {
    std::fill(sorted.starts.begin() + 1, sorted.starts.end(), count);
    return sorted;
  }
  // Rows without a winner count at -1, and so come first.
  std::vector<std::int64_t>& ends = sorted.starts;
  ends[units] = 0;
  for (std::int64_t row = 0; row < count; ++row) ++ends[winners[row] + 1];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::int64_t{0});
  sorted.rows.resize(count);
  for (std::int64_t row = 0; row < count; ++row) sorted.rows[ends[winners[row] + 1]++] = row;
  return sorted;
}

/// Adds one column of a batch, given its sum from `Kernels::sum_columns`.
void add_column(const Staged& staged, int rows, int col, double sum, int count,
                rules::ExactSum& total) {
  if (std::abs(sum) < FLT_MAX) {
    const std::int64_t before = total.count;
    // Three floats hold the 53 bits.
    for (; sum != 0; sum -= static_cast<float>(sum)) total.add(static_cast<float>(sum));
    total.count = before + count;
  } else {
    for (int r = 0; r < rows; ++r) total.add(staged.x[r][col]);
  }
}

}  // namespace

void mean_by_winner(Machine& machine, const Rows& rows, const std::int32_t* winners,
                    MatrixView<float> means, MatrixView<std::int64_t> counts) {
  const std::int64_t units = means.rows();
  const int dim = rows.dim();
  const std::int64_t padded = round_up(dim, 16);
  const RowsByWinner sorted = sort_by_winner(winners, rows.count(), units);
  const Share wanted = {threads_for(0.5 * (rows.count() + units) * (dim + 32), machine.threads()),
                        std::clamp((1 << 17) / dim, 16, kSummedRows)};
  const Share share = machine.fit(rows.operation, wanted, 1,
                                  padded * (sizeof(rules::ExactSum) + 12), staged_bytes(rows));

  const auto mean_of_unit = [&](std::int64_t unit, Workspace& workspace) {
    const std::int64_t first = sorted.starts[unit];
    const std::int64_t count = counts(unit, 0) = sorted.starts[unit + 1] - first;
    auto* sums = workspace.get<double>(Workspace::kSums, padded);
    auto* seen = workspace.get<std::int32_t>(Workspace::kWords, padded);
    const auto sum_batch = [&](std::int64_t batch) {
      const auto picks =
          winners ? std::span(sorted.rows).subspan(first, count) : std::span<const std::int64_t>();
      const Selection some = block_of(batch, share.block_rows, count, picks);
      const Staged staged = machine.kernels.stage(rows, some, {.values = false}, workspace);
      machine.kernels.sum_columns(staged.x, some.count, dim, sums, seen);
      return std::pair(staged, some.count);
    };
    float* mean = means.row(unit);

    if (count <= share.block_rows) {
      const auto [staged, batch_rows] = sum_batch(0);
      for (int i = 0; i < dim; ++i) mean[i] = rules::mean_of(sums[i], seen[i]);
      for (int i = 0; i < dim; ++i) {
        if (!std::isnan(sums[i])) continue;
        rules::ExactSum total;
        add_column(staged, batch_rows, i, sums[i], seen[i], total);
        mean[i] = rules::mean_of(total.total(), total.count);
      }
      return;
    }
    auto* totals = workspace.get<rules::ExactSum>(Workspace::kTile, dim);
    std::fill_n(totals, dim, rules::ExactSum{});
    for (std::int64_t batch = 0; batch < ceil_div(count, share.block_rows); ++batch) {
      const auto [staged, batch_rows] = sum_batch(batch);
      for (int i = 0; i < dim; ++i) add_column(staged, batch_rows, i, sums[i], seen[i], totals[i]);
    }
    for (int i = 0; i < dim; ++i) mean[i] = rules::mean_of(totals[i].total(), totals[i].count);
  };

  const std::int64_t run = std::max<std::int64_t>(units / (64 * share.threads), 1);
  parallel_for(share.threads, ceil_div(units, run), [&](std::int64_t task, int worker) {
    for (std::int64_t unit = task * run; unit < std::min((task + 1) * run, units); ++unit) {
      mean_of_unit(unit, machine.workspace(worker));
    }
  });
}

}  // namespace cpn::cpu

// Exact sums and means by winner: rows are sorted by winner, and each unit is summed by one thread.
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

/// The rows that one unit won, and the scratch of the thread that sums them.
class UnitRows {
 public:
  UnitRows(const Kernels& kernels, const Rows& rows, std::span<const std::int64_t> picks,
           std::int64_t count, int batch_rows, Workspace& workspace)
      : kernels_(kernels),
        rows_(rows),
        picks_(picks),
        count_(count),
        batch_rows_(batch_rows),
        workspace_(workspace),
        sums_(workspace.get<double>(Workspace::kSums, round_up(rows.dim(), 16))),
        seen_(workspace.get<std::int32_t>(Workspace::kWords, round_up(rows.dim(), 16))) {}

  std::int64_t count() const { return count_; }

  /// The sum of each column, in the workspace.
  std::span<const rules::ExactSum> sum() const {
    const int dim = rows_.dim();
    const std::span totals(workspace_.get<rules::ExactSum>(Workspace::kTile, dim), dim);
    std::ranges::fill(totals, rules::ExactSum{});
    for (std::int64_t batch = 0; batch < ceil_div(count_, batch_rows_); ++batch) {
      const auto [staged, rows] = sum_batch(batch);
      for (int i = 0; i < dim; ++i) add_column(staged, rows, i, sums_[i], seen_[i], totals[i]);
    }
    return totals;
  }

  /// Rounds those sums. Of a single batch, the doubles are mostly the sums already.
  void write_means(float* means) const {
    const auto mean_of = [](const rules::ExactSum& total) {
      return rules::mean_of(total.total(), total.count);
    };
    if (count_ > batch_rows_) {
      std::ranges::transform(sum(), means, mean_of);
      return;
    }
    const int dim = rows_.dim();
    const auto [staged, rows] = sum_batch(0);
    for (int i = 0; i < dim; ++i) means[i] = rules::mean_of(sums_[i], seen_[i]);
    for (int i = 0; i < dim; ++i) {
      if (!std::isnan(sums_[i])) continue;
      rules::ExactSum total;
      add_column(staged, rows, i, sums_[i], seen_[i], total);
      means[i] = mean_of(total);
    }
  }

 private:
  std::pair<Staged, int> sum_batch(std::int64_t batch) const {
    const Selection some = block_of(batch, batch_rows_, count_, picks_);
    const Staged staged = kernels_.stage(rows_, some, {.values = false}, workspace_);
    kernels_.sum_columns(staged.x, some.count, rows_.dim(), sums_, seen_);
    return {staged, some.count};
  }

  const Kernels& kernels_;
  const Rows& rows_;
  std::span<const std::int64_t> picks_;  ///< empty for the first `count_` rows
  std::int64_t count_;
  int batch_rows_;
  Workspace& workspace_;
  double* sums_;
  std::int32_t* seen_;
};

/// Calls `visit(unit, const UnitRows&)` for each unit, from several threads.
template <class Visit>
void for_each_unit(Machine& machine, const Rows& rows, const std::int32_t* winners,
                   std::int64_t units, Visit visit) {
  const int dim = rows.dim();
  const RowsByWinner sorted = sort_by_winner(winners, rows.count(), units);
  const Share wanted = {threads_for(0.5 * (rows.count() + units) * (dim + 32), machine.threads()),
                        std::clamp((1 << 17) / dim, 16, kSummedRows)};
  const Share share =
      machine.fit(rows.operation, wanted, 1, round_up(dim, 16) * (sizeof(rules::ExactSum) + 12),
                  staged_bytes(rows));
  const std::int64_t run = std::max<std::int64_t>(units / (64 * share.threads), 1);
  parallel_for(share.threads, ceil_div(units, run), [&](std::int64_t task, int worker) {
    for (std::int64_t unit = task * run; unit < std::min((task + 1) * run, units); ++unit) {
      const std::int64_t first = sorted.starts[unit];
      const std::int64_t count = sorted.starts[unit + 1] - first;
      const auto picks =
          winners ? std::span(sorted.rows).subspan(first, count) : std::span<const std::int64_t>();
      visit(unit, UnitRows(machine.kernels, rows, picks, count, share.block_rows,
                           machine.workspace(worker)));
    }
  });
}

}  // namespace

void add_by_winner(Machine& machine, const Rows& rows, const std::int32_t* winners,
                   detail::PartialSums& sums) {
  const std::int64_t units = sums.wins().rows();
  for_each_unit(machine, rows, winners, units, [&](std::int64_t unit, const UnitRows& won) {
    if (won.count() > 0) sums.add(unit, won.sum(), won.count());
  });
}

void mean_by_winner(Machine& machine, const Rows& rows, const std::int32_t* winners,
                    MatrixView<float> means, MatrixView<std::int64_t> counts) {
  for_each_unit(machine, rows, winners, means.rows(), [&](std::int64_t unit, const UnitRows& won) {
    counts(unit, 0) = won.count();
    won.write_means(means.row(unit));
  });
}

}  // namespace cpn::cpu

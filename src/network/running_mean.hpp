#pragma once

#include "network/summaries.hpp"
#include "rules/step.hpp"

namespace cpn::detail {

/// Turns the `means` of some new rows into new weights: for each unit, the mean of those rows and
/// of the `earlier` rows for which its old `weights` stand. No `earlier` gives the batch rule.
///
/// A unit keeps what it had where it has seen nothing, or where normalising finds no direction.
inline void fold_into_running_means(const Rows& rows, const Table& weights,
                                    std::span<const std::int64_t> earlier, Means& means) {
  const MatrixView<float> values = means.values.overwrite();
  for (std::int64_t unit = 0; unit < weights.units(); ++unit) {
    const float* old = weights.row(unit);
    float* row = values.row(unit);
    const auto count = static_cast<double>(means.counts[unit]);
    if (count > 0 && !earlier.empty()) {
      const auto rate = static_cast<float>(count / (count + static_cast<double>(earlier[unit])));
      for (int i = 0; i < weights.dim(); ++i) row[i] = rules::step(old[i], row[i], rate);
    } else if (rows.masked) {
      for (int i = 0; i < weights.dim(); ++i) row[i] = rules::is_nan(row[i]) ? old[i] : row[i];
    }
    if (count == 0 || !normalise_unit(rows, row)) std::copy_n(old, weights.dim(), row);
  }
}

}  // namespace cpn::detail

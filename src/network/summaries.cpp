#include "network/summaries.hpp"

#include "cpu/primitives.hpp"
#include "ranks/backend.hpp"
#include "rules/exact_sum.hpp"

namespace cpn::detail {

Means means_by_winner(Backend& backend, const Rows& rows, const std::int32_t* winners,
                      std::int64_t units, bool count_observed) {
  Means means = {Table(units, rows.dim()), std::vector<std::int64_t>(units)};
  const MatrixView<std::int64_t> counts(means.counts.data(), units, 1);
  if (!count_observed || !rows.masked) {
    backend.mean_by_winner(rows, winners, means.values.overwrite(), counts);
    return means;
  }
  PartialSums sums = backend.sum_by_winner(rows, winners, units);
  sums.round(backend.options().threads, means.values.overwrite(), counts);
  means.observed.assign(sums.observed().row(0), sums.observed().row(units));
  return means;
}

std::vector<float> distances_to_winners(Backend& backend, const Rows& rows,
                                        const std::int32_t* winners, const Table& table) {
  const Buffer<float> distances(backend, rows.count());
  backend.distance_to_winner(rows, winners, table, distances.data());
  return distances.fetch();
}

double exact_mean(std::span<const float> values, Ranks& ranks) {
  rules::ExactSum sum;
  std::array<std::int64_t, 2> counts = {};  // Of the finite values, and of the others.
  for (const float value : values) {
    if (std::isinf(value)) {
      ++counts[1];
    } else {
      sum.add(value);
    }
  }
  counts[0] = sum.count;
  ranks.sum(counts);
  ranks.sum(sum.digits);
  if (counts[1] > 0) return rules::infinity();
  sum.count = counts[0];
  return sum.count == 0 ? rules::not_a_number() : sum.total() / static_cast<double>(sum.count);
}

Table column_means(Backend& backend, const Rows& rows) {
  Table means = means_by_winner(backend, rows, nullptr, 1).values;
  std::ranges::replace_if(std::span(means.overwrite().data(), rows.dim()), rules::kIsNan, 0.0F);
  return means;
}

bool fill_gaps(const Rows& rows, const Table& means, float* row) {
  bool any = false;
  for (int p = 0, first = 0; p < rows.part_count(); first += rows.part(p++).dim()) {
    const int dim = rows.part(p).dim();
    const auto gaps =
        static_cast<int>(std::count_if(row + first, row + first + dim, rules::kIsNan));
    if (gaps == 0) continue;
    any = true;
    // Normalising has stretched the observed components to the length of a whole row.
    const bool stretched = rows.part(p).normalise && gaps < dim;
    const float stretch = stretched ? std::sqrt(static_cast<float>(dim) / (dim - gaps)) : 1;
    for (int i = first; i < first + dim; ++i) {
      if (rules::is_nan(row[i])) row[i] = means.row(0)[i] * stretch;
    }
  }
  return any;
}

float scale_to_variance(Backend& backend, const Rows& rows, double weight) {
  const Table means = column_means(backend, rows);
  const double variance =
      exact_mean(distances_to_winners(backend, rows, nullptr, means), ranks_of(backend));
  if (variance < rules::kFaintPeak * rules::kFaintPeak) refuse_faint_rows(backend, rows, means);
  return static_cast<float>(std::sqrt(variance > 0 ? weight / variance : weight));
}

void refuse_faint_rows(Backend& backend, const Rows& rows, const Table& centres) {
  const std::uint32_t ordinary = rules::magnitude_bits(rules::kFaintPeak);
  for (std::int64_t unit = 0; unit < centres.units(); ++unit) {
    if (cpu::peak_bits(centres.row(unit), centres.dim()) >= ordinary) return;
  }
  // Against these two units, a row is too faint exactly if it is faint and not null.
  const Layer probe(Activation::dot, Table(2, rows.dim(), rules::kFaintPeak));
  const Buffer<std::int32_t> winners(backend, rows.count());
  backend.recall({.layer = &probe, .rows = rows, .units = winners.view(rows.count(), 1)});
  backend.synchronize();
}

}  // namespace cpn::detail

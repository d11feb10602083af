#include "network/summaries.hpp"

#include "rules/exact_sum.hpp"

namespace cpn::detail {

Means means_by_winner(Backend& backend, const Rows& rows, const std::int32_t* winners,
                      std::int64_t units) {
  Means means = {Table(units, rows.dim()), std::vector<std::int64_t>(units)};
  backend.mean_by_winner(rows, winners, means.values.overwrite(), {means.counts.data(), units, 1});
  return means;
}

std::vector<float> distances_to_winners(Backend& backend, const Rows& rows,
                                        const std::int32_t* winners, const Table& table) {
  const Buffer<float> distances(backend, rows.count());
  backend.distance_to_winner(rows, winners, table, distances.data());
  return distances.fetch();
}

double exact_mean(std::span<const float> values) {
  rules::ExactSum sum;
  for (const float value : values) {
    if (std::isinf(value)) return value;
    sum.add(value);
  }
  return sum.count == 0 ? rules::not_a_number() : sum.total() / static_cast<double>(sum.count);
}

Table column_means(Backend& backend, const Rows& rows) {
  Table means = means_by_winner(backend, rows, nullptr, 1).values;
  fill_gaps(means.overwrite().data(), Table(1, rows.dim(), 0.0F));
  return means;
}

bool fill_gaps(float* row, const Table& means) {
  bool any = false;
  for (int i = 0; i < means.dim(); ++i) {
    if (!rules::is_nan(row[i])) continue;
    row[i] = means.row(0)[i];
    any = true;
  }
  return any;
}

float scale_to_variance(Backend& backend, const Rows& rows, double weight) {
  const double variance =
      exact_mean(distances_to_winners(backend, rows, nullptr, column_means(backend, rows)));
  if (variance > 0) return static_cast<float>(std::sqrt(weight / variance));
  refuse_faint_rows(backend, rows);
  return static_cast<float>(std::sqrt(weight));
}

void refuse_faint_rows(Backend& backend, const Rows& rows) {
  // Against these two units, a row is too faint exactly if it is faint and not null.
  const Layer probe(Activation::dot, Table(2, rows.dim(), rules::kFaintPeak));
  const Buffer<std::int32_t> winners(backend, rows.count());
  backend.recall({.layer = &probe, .rows = rows, .units = winners.view(rows.count(), 1)});
  backend.synchronize();
}

}  // namespace cpn::detail

// The network in plain loops, a row at a time. Every other backend must give these bits.
#include <algorithm>
#include <vector>

#include "network/backend.hpp"
#include "rules/exact_sum.hpp"
#include "rules/shares.hpp"
#include "rules/step.hpp"

namespace cpn::detail {
namespace {

using rules::Fault;
using rules::Key;
using rules::SerialTeam;

float peak_of(std::span<const float> values) {
  float peak = 0;
  for (const float value : values) peak = std::max(peak, std::abs(rules::observed(value, value)));
  return peak;
}

/// False for a null vector.
bool normalise(std::span<float> values) {
  return rules::normalise<SerialTeam>(values.data(), std::ssize(values), peak_of(values));
}

std::vector<float> read_row(const Rows& rows, std::int64_t row) {
  std::vector<float> x;
  for (int p = 0; p < rows.part_count(); ++p) {
    const Part& part = rows.part(p);
    std::vector<float> values(part.dim());
    for (int i = 0; i < part.dim(); ++i) {
      values[i] = rules::with_element_type(
          part.values.dtype(), part.values.row(row),
          [&](const auto* cells) { return rules::to_float(cells[i * part.values.col_stride()]); });
      const Fault fault = rules::check_value(values[i], part.largest, rows.masked);
      if (fault != Fault::none) refuse(rows, {fault, row, p, i});
    }
    if (part.normalise && !std::ranges::all_of(values, rules::kIsNan) && !normalise(values)) {
      refuse(rows, {Fault::null_vector, row, p});
    }
    for (const float value : values) x.push_back(value * part.scale);
  }
  return x;
}

/// The `k` lowest keys, of the units that `allowed(unit)`.
template <class Allowed>
std::vector<Key> compete(const Layer& layer, const std::vector<float>& x, int k, Allowed allowed) {
  std::vector<Key> keys(layer.units(), rules::kNoWinner);
  const auto missing = std::ranges::count_if(x, rules::kIsNan);
  for (std::int32_t unit = 0; unit < layer.units() && missing < layer.dim(); ++unit) {
    const float cost = rules::cost<SerialTeam>(layer.activation(), x.data(), layer.row(unit),
                                               layer.dim(), missing > 0);
    if (allowed(unit)) keys[unit] = rules::entry(cost, layer.ceilings()[unit], unit);
  }
  std::partial_sort(keys.begin(), keys.begin() + k, keys.end());
  keys.resize(k);
  return keys;
}

void write_results(const Query& query, std::int64_t row, const std::vector<float>& x,
                   std::span<const Key> winners) {
  const Layer& layer = *query.layer;
  for (int j = 0; j < query.k; ++j) {
    if (query.units.given()) query.units(row, j) = rules::unit_of(winners[j]);
    if (query.scores.given())
      query.scores(row, j) = rules::score_of(layer.activation(), winners[j]);
  }
  if (!query.blends()) return;
  const int count = query.k - static_cast<int>(std::ranges::count(winners, rules::kNoWinner));
  std::vector<float> shares(count);
  std::vector<double> scratch(rules::share_scratch(query.blend, count));
  if (count > 0) {
    const bool partial = std::ranges::any_of(x, rules::kIsNan);
    rules::find_shares<SerialTeam>(
        query.blend,
        {layer.activation(), x.data(), partial, layer.row(0), layer.dim(), winners.data(), count},
        scratch.data(), shares.data());
  }
  for (const Output& output : query.outputs) {
    for (int i = 0; output.outstar != nullptr && i < output.outstar->dim(); ++i) {
      float y = count > 0 ? rules::kEmptyOutput : rules::not_a_number();
      for (int j = 0; j < count; ++j) {
        y = rules::mix(y, shares[j], output.outstar->row(rules::unit_of(winners[j]))[i]);
      }
      output.values(row, i) = output.class_scores ? rules::clip_class_score(y) : y;
    }
  }
}

class Reference final : public Backend {
 public:
  using Backend::Backend;

  std::string device() const override { return "reference"; }
  std::string description() const override { return "reference (plain loops, 1 thread)"; }
  Statistics statistics() override { return statistics_; }

  void read(const Rows& rows, std::span<const std::int64_t> picks, MatrixView<float> out) override {
    require_host(rows);
    for (std::int64_t r = 0; r < (picks.empty() ? rows.count() : std::ssize(picks)); ++r) {
      const std::vector<float> x = read_row(rows, picks.empty() ? r : picks[r]);
      if (out.given()) std::ranges::copy(x, out.row(r));
    }
  }

  void recall(const Query& query) override {
    require_host(query);
    const Layer& layer = *query.layer;
    for (std::int64_t row = 0; row < query.rows.count(); ++row) {
      const std::vector<float> x = read_row(query.rows, row);
      if (!std::ranges::all_of(x, rules::kIsNan) &&
          rules::too_faint(layer.activation(), peak_of(x), layer.faint_limit())) {
        refuse(query.rows, {Fault::too_faint, row});
      }
      write_results(query, row, x, compete(layer, x, query.k, [](int) { return true; }));
      ++statistics_.direct_rows;
    }
  }

  void blend(const Query& query, std::span<const Key> winners) override {
    require_host(query);
    for (std::int64_t row = 0; row < query.rows.count(); ++row) {
      write_results(query, row, read_row(query.rows, row), winners.subspan(row * query.k, query.k));
    }
  }

  PartialSums sum_by_winner(const Rows& rows, const std::int32_t* winners,
                            std::int64_t units) override {
    PartialSums all(units, rows.dim(), rows.masked);
    for (std::int64_t unit = 0; unit < units; ++unit) {
      std::vector<rules::ExactSum> sums(rows.dim());
      std::int64_t wins = 0;
      for (std::int64_t row = 0; row < rows.count(); ++row) {
        if ((winners != nullptr ? winners[row] : 0) != unit) continue;
        const std::vector<float> x = read_row(rows, row);
        for (int i = 0; i < rows.dim(); ++i) sums[i].add(x[i]);
        ++wins;
      }
      all.add(unit, sums, wins);
    }
    return all;
  }

  void distance_to_winner(const Rows& rows, const std::int32_t* winners, const Table& table,
                          float* distances) override {
    for (std::int64_t row = 0; row < rows.count(); ++row) {
      const std::int32_t unit = winners != nullptr ? winners[row] : 0;
      distances[row] = unit < 0 ? rules::not_a_number()
                                : rules::squared_distance<SerialTeam>(read_row(rows, row).data(),
                                                                      table.row(unit), rows.dim());
    }
  }

  void learn_instars(const Walk& walk, Layer& layer) override {
    for (std::int64_t t = 0; t < std::ssize(walk.order); ++t) {
      const std::vector<float> x = read_row(walk.rows, walk.order[t]);
      const std::int64_t allowed = rules::allowed_wins(walk.share, walk.seen + t);
      const std::int32_t winner = rules::unit_of(
          compete(layer, x, 1, [&](int unit) { return walk.wins[unit] <= allowed; })[0]);
      walk.winners[t] = winner;
      walk.distances[t] = rules::not_a_number();
      if (winner < 0) continue;

      walk.distances[t] =
          rules::squared_distance<SerialTeam>(x.data(), layer.row(winner), layer.dim());
      ++walk.wins[winner];
      walk.reach.around(winner, [&](std::int32_t unit, float weight) {
        const float* old = layer.row(unit);
        std::vector<float> w(layer.dim());
        for (int p = 0, first = 0; p < walk.rows.part_count(); first += walk.rows.part(p++).dim()) {
          const Part& part = walk.rows.part(p);
          const float rate = weight * rules::rate_at(walk.rates[p][t], walk.wins[winner]);
          for (int i = first; i < first + part.dim(); ++i) w[i] = rules::step(old[i], x[i], rate);
          if (part.normalise && !normalise(std::span(w).subspan(first, part.dim()))) {
            std::copy_n(old + first, part.dim(), &w[first]);
          }
        }
        layer.set(unit, w.data());
      });
    }
  }

  void learn_outstars(const Rows& rows, std::span<const std::int64_t> order,
                      std::span<const std::int32_t> winners, std::span<const float> rates,
                      MatrixView<float> outstar) override {
    for (std::size_t t = 0; t < order.size(); ++t) {
      if (winners[t] < 0) continue;
      const std::vector<float> y = read_row(rows, order[t]);
      float* v = outstar.row(winners[t]);
      for (int i = 0; i < rows.dim(); ++i) v[i] = rules::step(v[i], y[i], rates[t]);
    }
  }

 private:
  Statistics statistics_;
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(const ContextOptions& options) {
  return std::make_unique<Reference>(options);
}

}  // namespace cpn::detail

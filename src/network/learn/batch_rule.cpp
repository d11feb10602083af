// The batch and mini-batch rules.
#include <cstring>

#include "cpu/primitives.hpp"
#include "network/learn/neighbours.hpp"
#include "network/learn/training.hpp"
#include "network/running_mean.hpp"
#include "ranks/backend.hpp"

namespace cpn::detail {
namespace {

/// On a map, lets each unit learn from its neighbours' rows too, under this epoch's radius.
void spread(const Training& training, Means& means) {
  const std::int64_t last = training.options.epochs - 1;
  const double done = training.epoch < last ? static_cast<double>(training.epoch) / last : 1;
  Neighbours(training.options, done).spread(means, training.backend.options().threads);
}

/// Each unit's mean of the `rows` that it won.
Means own_means(const Training& training, const Rows& rows) {
  return means_by_winner(training.backend, rows, training.winners.data(), training.layer.units(),
                         /*count_observed=*/training.options.map.given());
}

double mean_distance(const Training& training, const Rows& rows, const Table& table) {
  return exact_mean(distances_to_winners(training.backend, rows, training.winners.data(), table),
                    ranks_of(training.backend));
}

/// The errors of the instars as they stand, with the best outstars that they can have.
Epoch measure(Training& training) {
  if (!training.measured()) return {};
  training.assign();
  const double error = mean_distance(training, training.rows, training.layer.table());
  if (training.targets.empty()) return {.quantisation_error = error, .output_error = error};
  learn_mean_outstars(training);
  const Target& y = training.targets.front();
  return {.quantisation_error = error, .output_error = mean_distance(training, y.rows, y.outstar)};
}

void move_instar(Training& training, std::int64_t unit, const float* instar) {
  Layer& layer = training.layer;
  if (std::memcmp(layer.row(unit), instar, layer.dim() * sizeof(float)) == 0) return;
  layer.set(unit, instar);
  training.assigned = false;
}

/// A row, numbered among those of all ranks, and its squared distance to its winner.
struct Served {
  std::int32_t row;
  float distance;
};

/// Of the rows that lie off their winners, the `half` farthest and an even sample of as many; or
/// all, where they are no more than that.
std::vector<Served> badly_served(Training& training, std::int64_t half) {
  Ranks& ranks = ranks_of(training.backend);
  const std::vector<float> all = distances_to_winners(
      training.backend, training.rows, training.winners.data(), training.layer.table());
  std::vector<Served> pool;
  pool.reserve(all.size());
  auto row = static_cast<std::int32_t>(training.rows.first_row);
  for (const float distance : all) {
    if (distance > 0) pool.push_back({row, distance});
    ++row;
  }
  const Portion own = ranks.locate(std::ssize(pool));
  if (own.total <= 2 * half) return ranks.gather(pool);

  const auto farthest_of = [half](const std::vector<Served>& rows) {
    std::vector<Served> farthest(std::min(half, std::ssize(rows)));
    const auto order = [](Served one) { return std::pair(-one.distance, one.row); };
    std::ranges::partial_sort_copy(rows, farthest, {}, order, order);
    return farthest;
  };
  std::vector<Served> chosen = farthest_of(ranks.gather(farthest_of(pool)));
  std::vector<Served> sample;
  for (std::int64_t n = 0; n < half; ++n) {
    const std::int64_t place = n * own.total / half;
    if (own.holds(place)) sample.push_back(pool[place - own.first]);
  }
  std::ranges::copy(ranks.gather(sample), std::back_inserter(chosen));
  return chosen;
}

/// Up to `wanted` rows: each the one that its winner and those picked before it serve worst.
std::vector<std::int64_t> worst_served(Training& training, std::int64_t wanted) {
  Backend& backend = training.backend;
  const Rows& rows = training.rows;
  std::vector<std::int64_t> pool;
  std::vector<float> distances;
  for (const Served served : badly_served(training, 2 * wanted + 256)) {
    pool.push_back(served.row);
    distances.push_back(served.distance);
  }
  if (pool.empty()) {
    refuse_faint_rows(backend, rows, training.layer.table());
    return {};
  }

  Table values(std::ssize(pool), rows.dim());
  backend.read(rows, pool, values.overwrite());
  const Table instars = rows.masked ? rows_as_instars(backend, rows, pool) : values;
  std::vector<std::int64_t> picks;
  while (std::ssize(picks) < wanted) {
    const std::int64_t worst = std::ranges::max_element(distances) - distances.begin();
    if (distances[worst] == 0) break;
    picks.push_back(pool[worst]);
    distances[worst] = 0;
    for (std::int64_t n = 0; n < values.units(); ++n) {
      distances[n] = std::min(distances[n],
                              cpu::squared_distance(values.row(n), instars.row(worst), rows.dim()));
    }
  }
  return picks;
}

/// Moves the units that won nothing onto the rows that `winners` serve worst.
void restart_dead_units(Training& training, std::span<const std::int64_t> counts) {
  std::vector<std::int32_t> dead;
  for (std::int32_t unit = 0; unit < std::ssize(counts); ++unit) {
    if (counts[unit] == 0) dead.push_back(unit);
  }
  // Choosing takes time by the square of their number, so the rest wait for the next epoch.
  constexpr std::int64_t kMostAtOnce = 2048;
  const auto picks = worst_served(training, std::min<std::int64_t>(std::ssize(dead), kMostAtOnce));
  if (picks.empty()) return;
  const Table instars = rows_as_instars(training.backend, training.rows, picks);
  for (std::int64_t r = 0; r < instars.units(); ++r) {
    move_instar(training, dead[r], instars.row(r));
    training.wins[dead[r]] = 0;
  }
}

bool restarts(const Training& training, const Epoch& report) {
  return training.options.restart_dead && !training.options.map.given() && report.dead_units > 0 &&
         training.epoch + 1 < training.options.epochs && !training.within_tolerance(report);
}

}  // namespace

std::vector<std::int64_t> count_wins(Training& training) {
  training.assign();
  std::vector<std::int64_t> counts(training.layer.units());
  for (const std::int32_t winner : training.winners.fetch()) {
    if (winner >= 0) ++counts[winner];
  }
  ranks_of(training.backend).sum(counts);
  return counts;
}

std::vector<std::int64_t> learn_mean_outstars(Training& training) {
  std::vector<std::int64_t> counts = count_wins(training);
  for (Target& target : training.targets) {
    Means means = own_means(training, target.rows);
    spread(training, means);
    target.outstar = std::move(means.values);
  }
  return counts;
}

Epoch batch_epoch(Training& training) {
  training.assign();
  Epoch report = measure(training);
  const Layer& layer = training.layer;
  Means means = own_means(training, training.rows);
  training.wins = means.counts;
  report.dead_units = std::ranges::count(means.counts, 0);
  // These are the instars whose outputs were measured, so they stay.
  if (training.within_tolerance(report)) return report;

  spread(training, means);
  fold_into_running_means(training.rows, layer.table(), {}, means);
  for (std::int64_t unit = 0; unit < layer.units(); ++unit) {
    move_instar(training, unit, means.values.row(unit));
  }
  if (restarts(training, report)) restart_dead_units(training, means.counts);
  // If no instar has moved, no winner will change, until a map's radius does.
  training.done = training.assigned && !training.options.map.given();
  return report;
}

Epoch minibatch_epoch(Training& training) {
  Backend& backend = training.backend;
  const Layer& layer = training.layer;
  const std::vector<std::int64_t> order = training.order();
  const std::int64_t size = std::min(training.options.batch_size, std::ssize(order));
  const Buffer<float> values(backend, size * layer.dim());
  const Buffer<std::int32_t> winners(backend, size);
  std::vector<std::int64_t> counts(layer.units());

  for (std::int64_t first = 0; first < std::ssize(order); first += size) {
    const std::int64_t count = std::min(size, std::ssize(order) - first);
    const MatrixView<float> batch = values.view(count, layer.dim());
    backend.read(training.rows, std::span(order).subspan(first, count), batch);
    const Rows rows = staged_rows(training.rows, batch);
    run_paced(backend, {.layer = &layer, .rows = rows, .units = winners.view(count, 1)},
              training.progress(first));
    Means means = means_by_winner(backend, rows, winners.data(), layer.units());
    fold_into_running_means(training.rows, layer.table(), training.wins, means);
    for (std::int64_t unit = 0; unit < layer.units(); ++unit) {
      move_instar(training, unit, means.values.row(unit));
      training.wins[unit] += means.counts[unit];
      counts[unit] += means.counts[unit];
    }
    report(backend, training.progress(first + count));
  }

  Epoch summary = measure(training);
  summary.dead_units = std::ranges::count(counts, 0);
  if (restarts(training, summary)) {
    training.assign();
    restart_dead_units(training, counts);
  }
  return summary;
}

}  // namespace cpn::detail

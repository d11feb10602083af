// Storing pairs, and changing a network's units. Each call first reads and allocates all that it
// needs, and only then writes, so that an error leaves the network as it was.
#include <bit>

#include "cpn/network.hpp"
#include "network/fail.hpp"
#include "network/float_mode.hpp"
#include "network/pace.hpp"
#include "network/pairs.hpp"
#include "network/recall.hpp"
#include "network/running_mean.hpp"
#include "network/summaries.hpp"

namespace cpn::detail {
namespace {

/// Reads rows as weights. Gaps take the column means of `existing`, or of the rows if it is empty.
Table read_weights(Backend& backend, const Rows& rows, const Table& existing) {
  Table weights(rows.count(), rows.dim());
  const MatrixView<float> values = weights.overwrite();
  backend.read(rows, {}, values);
  const float* end = values.row(values.rows());
  if (!rows.masked || std::none_of<const float*>(values.data(), end, rules::kIsNan)) return weights;

  // A bounded sample, so that adding a pair does not take longer as the network grows.
  const std::int64_t step = existing.units() / 1024 | 1;
  const MatrixView sample(existing.row(0), existing.units() / step, rows.dim(), step * rows.dim(),
                          1);
  const Table means =
      column_means(backend, staged_rows(rows, existing.units() > 0 ? sample : weights.view()));
  for (std::int64_t r = 0; r < values.rows(); ++r) {
    if (fill_gaps(rows, means, values.row(r)) && !normalise_unit(rows, values.row(r))) {
      refuse(rows, {.fault = rules::Fault::null_vector, .row = r});
    }
  }
  return weights;
}

/// New weights for each of `weights_of(model)`, a row for each pair.
std::vector<Table> read_pairs(Backend& backend, const Pairs& pairs, Model& model) {
  // Reading checks each value, but only this checks x and y on their joint scale.
  if (model.reverse) pairs.check_values(backend, model, /*rescale=*/model.wins.empty());
  std::vector<Table> tables;
  for (const Weights which : weights_of(model)) {
    const Rows rows = pairs.rows_for(which, model.instar.activation());
    tables.push_back(read_weights(backend, rows, table_of(model, which)));
  }
  return tables;
}

/// Writes row `from` of each of `tables` to `unit`, for which there is room.
void write_unit(Model& model, std::int32_t unit, const std::vector<Table>& tables,
                std::int64_t from) {
  auto table = tables.begin();
  for_each_table(model, [&](auto& weights) { weights.set(unit, table++->row(from)); });
}

Table with_zero_columns(const Table& table, int dim) {
  Table wider(table.units(), dim, 0.0F);
  const MatrixView<float> values = wider.overwrite();
  for (std::int64_t unit = 0; unit < table.units(); ++unit) {
    std::copy_n(table.row(unit), table.dim(), values.row(unit));
  }
  return wider;
}

/// Runs `change(model)`; if the pairs bring new classes, on a widened copy that then takes over.
template <class Change>
void edit(Model& model, const Pairs& pairs, Change change) {
  pairs.require_fit(model);
  if (pairs.count() == 0) return;
  if (pairs.classes().size() == model.classes.size()) return change(model);

  Model wider = model;
  wider.classes = pairs.classes();
  wider.own_outstar = with_zero_columns(model.outstar(), pairs.y().dim());
  if (wider.reverse) {
    Layer& layer = wider.reverse->instar;
    layer = Layer(layer.activation(), with_zero_columns(layer.table(), pairs.y().dim()));
    for (std::int64_t unit = 0; unit < layer.units(); ++unit) {
      if (model.instar.removed(unit)) layer.set_ceiling(unit, -rules::infinity());
    }
  }
  change(wider);
  model = std::move(wider);
}

/// A full network of stored pairs weighs x and y by the variances of those pairs. It measures them
/// again at each power of two, so that one that grows from a single pair is balanced too.
bool outgrows_scales(const Model& model, std::uint64_t total) {
  return model.reverse && model.instar.activation() == Activation::euclidean &&
         std::bit_width(total) > std::bit_width(model.wins.size()) &&
         std::ranges::all_of(model.wins, [](std::int64_t wins) { return wins == 1; });
}

void check_units(const char* operation, const Model& model, std::span<const std::int32_t> units) {
  for (const std::int32_t unit : units) {
    if (unit < 0 || unit >= model.instar.units()) {
      fail("{}: there is no unit {} in a network of {} units", operation, unit,
           model.instar.units());
    }
  }
}

}  // namespace

void check_thresholds(Activation activation, std::int64_t units,
                      std::span<const float> thresholds) {
  if (thresholds.size() > 1 && std::ssize(thresholds) != units) {
    fail("set_thresholds: got {} thresholds for {} units; give one for each, or one for all",
         thresholds.size(), units);
  }
  for (const float threshold : thresholds) {
    if (activation == Activation::euclidean && threshold < 0) {
      fail("set_thresholds: a threshold is {}, but no squared distance is negative", threshold);
    }
  }
}

}  // namespace cpn::detail

namespace cpn {

using namespace detail;

Network Network::store(Context& context, InputView x, const Targets& y,
                       const StoreOptions& options) {
  const StandardFloatMode mode;
  const Pairs pairs("store", x, y, options.missing);
  Model model = pairs.empty_model(options);
  if (pairs.count() > 0) fill_model(model, read_pairs(context.backend(), pairs, model));
  model.wins.assign(pairs.count(), 1);
  return Network(std::move(model));
}

std::int32_t Network::add(Context& context, InputView x, const Targets& y, Missing missing) {
  const StandardFloatMode mode;
  const Pairs pairs("add", x, y, missing, classes());
  const auto first = static_cast<std::int32_t>(units());
  const std::int64_t total = first + pairs.count();
  if (map().given() && pairs.count() > 0) {
    fail("add: a map has no room for more units; use partial_fit, or replace some");
  }
  if (total > kMaxUnits) {
    fail("add: that makes {} units, but a network has at most {}", total, kMaxUnits);
  }
  const auto append = [&](Model& model) {
    const std::vector<Table> tables = read_pairs(context.backend(), pairs, model);
    for_each_table(model, [&](auto& weights) { weights.reserve(total); });
    make_room(model.wins, total);
    model.wins.resize(total, 1);
    for (std::int32_t r = 0; r < pairs.count(); ++r) write_unit(model, first + r, tables, r);
  };
  edit(*model_, pairs, [&](Model& model) {
    if (!outgrows_scales(model, total)) return append(model);
    Model grown = model;
    append(grown);
    const Pairs all("add", table_of(grown, Weights::reverse_outstar).view(), grown.outstar().view(),
                    Missing::error);
    all.check_values(context.backend(), grown, /*rescale=*/true);
    model = std::move(grown);
  });
  return first;
}

void Network::replace(Context& context, std::span<const std::int32_t> units, InputView x,
                      const Targets& y, Missing missing) {
  const StandardFloatMode mode;
  const Pairs pairs("replace", x, y, missing, classes());
  check_units("replace", *model_, units);
  if (std::ssize(units) != pairs.count()) {
    fail("replace: {} units are named, but x has {} rows", units.size(), pairs.count());
  }
  std::vector<std::int32_t> sorted(units.begin(), units.end());
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    fail("replace: unit {} is named twice, so one of its pairs would be lost", *twice);
  }
  edit(*model_, pairs, [&](Model& model) {
    const std::vector<Table> tables = read_pairs(context.backend(), pairs, model);
    for (std::int64_t r = 0; r < pairs.count(); ++r) {
      write_unit(model, units[r], tables, r);
      set_live(model, units[r], true);
      model.wins[units[r]] = 1;
    }
  });
}

void Network::remove(std::span<const std::int32_t> units) {
  check_units("remove", *model_, units);
  for (const std::int32_t unit : units) set_live(*model_, unit, false);
}

void Network::set_thresholds(std::span<const float> thresholds) {
  const StandardFloatMode mode;
  check_thresholds(activation(), units(), thresholds);
  for (std::int64_t unit = 0; unit < units(); ++unit) {
    if (model_->instar.removed(unit)) continue;
    const float threshold = thresholds.empty() ? NAN : thresholds[unit % thresholds.size()];
    // A threshold that admits nothing must not read as a removal.
    const float ceiling = std::max(rules::flip(activation(), threshold), -FLT_MAX);
    model_->instar.set_ceiling(unit, std::isnan(threshold) ? rules::infinity() : ceiling);
  }
}

void Network::partial_fit(Context& context, InputView x, const Targets& y, Missing missing) {
  const StandardFloatMode mode;
  Backend& backend = context.backend();
  Pairs pairs("partial_fit", x, y, missing, classes());
  edit(*model_, pairs, [&](Model& model) {
    pairs.hold(backend);
    const Cue cue = {pairs.x().first.values, model.reverse ? pairs.y().first.values : InputView()};
    Query query = query_for("partial_fit", model, cue, missing);
    pairs.check_values(backend, model, /*rescale=*/false);
    const Buffer<std::int32_t> winners(backend, pairs.count());
    query.units = winners.view(pairs.count(), 1);
    run_paced(backend, query, {"train", 0, pairs.count()});

    std::vector<Table> tables;
    std::vector<std::int64_t> counts;
    for (const Weights which : weights_of(model)) {
      const Rows rows = pairs.rows_for(which, activation());
      Means means = means_by_winner(backend, rows, winners.data(), units());
      fold_into_running_means(rows, table_of(model, which), model.wins, means);
      tables.push_back(std::move(means.values));
      counts = std::move(means.counts);
    }
    for (std::int32_t unit = 0; unit < units(); ++unit) {
      if (counts[unit] > 0) write_unit(model, unit, tables, unit);
      model.wins[unit] += counts[unit];
    }
  });
}

}  // namespace cpn

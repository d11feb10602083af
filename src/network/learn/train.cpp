// Training from end to end: check, start, run the epochs, and make a model of the result.
#include "cpn/network.hpp"
#include "network/float_mode.hpp"
#include "network/grid.hpp"
#include "network/learn/arrange.hpp"
#include "network/learn/training.hpp"
#include "network/pairs.hpp"
#include "ranks/backend.hpp"

namespace cpn::detail {
namespace {

void check_count(const char* name, std::int64_t value) {
  if (value < 1 || value > kMaxUnits) {
    fail("train: {} is {}, but must be from 1 to {}", name, value, kMaxUnits);
  }
}

void check_schedule(const char* name, const Schedule& schedule) {
  if (schedule.decay == Decay::inverse_wins) return;
  const double last = schedule.decay == Decay::constant ? schedule.start : schedule.end;
  for (const double rate : {schedule.start, last}) {
    if (!(rate <= 1 && static_cast<float>(rate) > 0)) {
      fail("train: {} is {}, but a rate must be above 0 and at most 1", name, rate);
    }
  }
}

void check_map(const TrainOptions& options) {
  const Map& map = options.map;
  if (!map.given()) {
    if (options.radius) fail("train: radius is for a map");
    return;
  }
  grid_of(map);
  if (options.rule == Rule::minibatch) fail("train: a map takes rule \"batch\" or \"online\"");
  if (const InputView start = options.initial_instar;
      start.given() && start.rows() != map.units()) {
    fail("train: initial_instar has {} rows, but a {}x{} map has {} units", start.rows(), map.width,
         map.height, map.units());
  }
  if (!options.radius) return;
  const Schedule& radius = *options.radius;
  if (radius.decay == Decay::inverse_wins) fail("train: the radius cannot be inverse_wins");
  for (const double value : {radius.start, radius.at(1)}) {
    if (!(value >= 0 && std::isfinite(value)) ||
        (value == 0 && radius.decay == Decay::exponential)) {
      fail("train: radius is {}, but must be finite and at least 0, or above 0 if exponential",
           value);
    }
  }
}

void check_options(const TrainOptions& options) {
  check_map(options);
  check_count("units", options.units);
  check_count("epochs", options.epochs);
  check_count("batch_size", options.batch_size);
  check_count("checkpoint_every", options.checkpoint_every);
  check_schedule("alpha", options.alpha);
  check_schedule("beta", options.beta);
  check_schedule("alpha_y", options.alpha_y.value_or(options.alpha));
  check_schedule("beta_x", options.beta_x.value_or(options.beta));
  if (options.conscience != 0 && !(options.conscience >= 1)) {
    fail("train: conscience is {}, but must be at least 1, or 0 for none", options.conscience);
  }
  if (!(options.tolerance >= 0)) {
    fail("train: tolerance is {}, but must be at least 0", options.tolerance);
  }
  if (options.resume && options.checkpoint.empty()) fail("train: resume needs a checkpoint file");
  if (!options.full && (options.alpha_y || options.beta_x)) {
    fail("train: alpha_y and beta_x are for a full network");
  }
  if (options.rule != Rule::online && options.together) {
    fail("train: together is for rule \"online\"");
  }
  if (options.rule != Rule::online && options.conscience != 0) {
    fail("train: conscience is for rule \"online\"; the other rules restart dead units instead");
  }
  if (options.rule != Rule::online && options.initial_outstar.given()) {
    fail("train: initial_outstar is for rule \"online\"; in the other rules outstars are means");
  }
}

std::vector<Target> targets_of(const Pairs& pairs, const Model& model,
                               const TrainOptions& options) {
  std::vector<Target> targets;
  if (model.own_outstar) targets.push_back({pairs.y(), options.beta});
  if (model.reverse) targets.push_back({pairs.x(), options.beta_x.value_or(options.beta)});
  return targets;
}

Table start_for(Training& training, const Pairs& pairs) {
  TrainOptions options = training.options;
  if (options.map.given()) options.units = options.map.units();
  Table instars = starting_instars(training.backend, training.rows, options, pairs.class_of_row(),
                                   std::ssize(pairs.classes()));
  if (!options.map.given() || options.initial_instar.given()) return instars;
  return arranged_on(options.map, instars);
}

void start(Training& training, const Pairs& pairs) {
  const TrainOptions& options = training.options;
  training.layer = Layer(training.layer.activation(), start_for(training, pairs));
  const std::int64_t units = training.layer.units();
  training.wins.assign(units, 0);

  for (Target& target : training.targets) {
    target.outstar = Table(units, target.rows.dim(), rules::not_a_number());
    target.lessons.assign(units, 0);
  }

  const InputView given = options.initial_outstar;
  if (!given.given()) return;
  if (training.targets.empty()) fail("train: initial_outstar needs y");
  Table& outstar = training.targets.front().outstar;
  if (given.rows() != units || given.cols() != outstar.dim()) {
    fail("train: initial_outstar is {} x {}, but must be {} units x {} outputs", given.rows(),
         given.cols(), units, outstar.dim());
  }
  training.backend.read(plain_rows("train", "initial_outstar", given, Missing::error), {},
                        outstar.overwrite());
}

void run_epochs(Training& training, Checkpoint& checkpoint) {
  const TrainOptions& options = training.options;
  while (!training.done && training.epoch < training.total_epochs()) {
    Epoch summary = options.rule == Rule::batch    ? batch_epoch(training)
                    : options.rule == Rule::online ? online_epoch(training)
                                                   : minibatch_epoch(training);
    summary.number = ++training.epoch;
    training.done = training.done || training.within_tolerance(summary);
    if (training.epoch % options.checkpoint_every == 0) checkpoint.save();
    if (options.on_epoch && !options.on_epoch(summary)) break;
    report(training.backend, training.progress());
  }
  checkpoint.save();
}

/// Settles the outstars, and returns how many rows each unit stands for.
std::vector<std::int64_t> finish(Training& training) {
  const TrainOptions& options = training.options;
  const auto per_epoch = [](std::vector<std::int64_t> counts, std::int64_t epochs) {
    for (std::int64_t& count : counts)
      count = (count + epochs - 1) / std::max<std::int64_t>(epochs, 1);
    return counts;
  };
  if (options.map.given()) {
    const bool taught =
        options.rule == Rule::online && training.epoch > (options.together ? 0 : options.epochs);
    return taught ? count_wins(training) : learn_mean_outstars(training);
  }
  if (options.rule == Rule::online) {
    // A walk refuses no row, so this pass has to.
    if (training.layer.faint_limit() != 0) training.assign();
    if (training.targets.empty()) return per_epoch(training.wins, training.epoch);
    const std::int64_t taught = training.epoch - (options.together ? 0 : options.epochs);
    if (taught > 0) return per_epoch(training.targets[0].lessons, taught);
  }
  if (options.rule == Rule::batch && training.targets.empty()) return training.wins;
  return learn_mean_outstars(training);
}

/// One part's columns of the competing layer, back in the caller's units.
Table unscaled_part(const Layer& layer, int first, const Part& part) {
  Table half(layer.units(), part.dim());
  const MatrixView<float> values = half.overwrite();
  for (std::int64_t unit = 0; unit < layer.units(); ++unit) {
    for (int i = 0; i < part.dim(); ++i) values(unit, i) = layer.row(unit)[first + i] / part.scale;
  }
  return half;
}

/// An outstar with the column's mean wherever it has learned nothing.
Table filled_outstar(Backend& backend, Target& target) {
  const MatrixView<float> values = target.outstar.overwrite();
  if (std::any_of(values.data(), values.row(values.rows()), rules::kIsNan)) {
    const Table means = column_means(backend, target.rows);
    for (std::int64_t unit = 0; unit < values.rows(); ++unit) {
      fill_gaps(target.rows, means, values.row(unit));
    }
  }
  return std::move(target.outstar);
}

void make_model(Training& training, Model& model) {
  model.wins = finish(training);
  model.map = training.options.map;
  const bool needs_no_win = model.map.given() || training.options.initial_outstar.given();
  std::vector<char> has_output(model.wins.size());
  for (std::int64_t unit = 0; unit < std::ssize(has_output); ++unit) {
    const Table& y =
        training.targets.empty() ? training.layer.table() : training.targets[0].outstar;
    has_output[unit] = (model.wins[unit] > 0 || needs_no_win) &&
                       !std::all_of(y.row(unit), y.row(unit + 1), rules::kIsNan);
  }
  if (std::ranges::count(has_output, 1) == 0) {
    fail("train: no row has both an observed x and an observed y, so there is nothing to learn");
  }

  const Rows& rows = training.rows;
  std::vector<Table> tables;
  for (int p = 0; p < rows.part_count(); ++p) {
    tables.push_back(unscaled_part(training.layer, p * rows.first.dim(), rows.part(p)));
    if (training.targets.empty()) continue;
    tables.push_back(filled_outstar(training.backend, training.targets[p]));
  }
  fill_model(model, std::move(tables));
  for (std::int64_t unit = 0; unit < std::ssize(has_output); ++unit) {
    set_live(model, unit, has_output[unit] != 0);
  }
}

}  // namespace
}  // namespace cpn::detail

namespace cpn {

using namespace detail;

Network Network::train(Context& context, InputView x, const Targets& y,
                       const TrainOptions& options) {
  const StandardFloatMode mode;
  Backend& backend = context.backend();
  check_options(options);
  Ranks& ranks = ranks_of(backend);
  if (ranks.locate(x.rows()).total == 0) fail("train: x has no rows");
  Pairs pairs("train", x, y, options.missing, {}, ranks);
  Model model = pairs.empty_model(
      {.activation = options.activation, .full = options.full, .balance = options.balance});
  pairs.hold(backend);
  pairs.check_values(backend, model, /*rescale=*/true);

  const Activation activation =
      options.full ? joint_activation(options.activation) : options.activation;
  Training training = {.backend = backend,
                       .options = options,
                       .rows = pairs.competing(model),
                       .targets = targets_of(pairs, model, options),
                       .winners = {backend, pairs.count()},
                       .layer = Layer(activation, Table())};
  Checkpoint checkpoint(training);
  if (!checkpoint.resume()) start(training, pairs);
  run_epochs(training, checkpoint);
  make_model(training, model);
  return Network(std::move(model));
}

}  // namespace cpn

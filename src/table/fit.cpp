// Making a table model: names, the rows that take part, their scaling, the network, its
// calibration.
#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

#include "cpn/io.hpp"
#include "network/fail.hpp"
#include "network/float_mode.hpp"
#include "network/learn/neighbours.hpp"
#include "table/calibrate.hpp"
#include "table/gaps.hpp"

namespace cpn::detail {
namespace {

void check_options(const char* operation, const TableOptions& options, Activation activation) {
  if (options.k && *options.k < 1) {
    fail("{}: k is {}, but must be at least 1", operation, *options.k);
  }
  if (!(options.coverage > 0 && options.coverage <= 1)) {
    fail("{}: coverage is {}, but must be above 0 and at most 1", operation, options.coverage);
  }
  if (options.blend == Blend::proportional && activation == Activation::euclidean) {
    fail("{}: the proportional blend needs cosine or dot scores", operation);
  }
}

void name_columns(std::vector<std::string>& names, char letter, InputView values) {
  if (!names.empty()) return;
  for (std::int64_t c = 1; c <= values.cols(); ++c) names.push_back(fmt::format("{}{}", letter, c));
}

Schema checked_schema(const char* operation, const Samples& samples) {
  Schema schema = samples.schema;
  name_columns(schema.inputs, 'V', samples.x);
  name_columns(schema.targets, 'Y', samples.y);
  check_shape(operation, "x", samples.x, schema.inputs);
  if (samples.y.given() || !schema.targets.empty()) {
    check_shape(operation, "y", samples.y, schema.targets);
    if (samples.y.rows() != samples.x.rows()) {
      fail("{}: x has {} rows but y has {}; each row needs its pair", operation, samples.x.rows(),
           samples.y.rows());
    }
  }
  if (const std::string flaw = flaw_of(schema); !flaw.empty()) fail("{}: {}", operation, flaw);
  return schema;
}

/// The rows that take part, scaled, and the makings of their model.
class Fitting {
 public:
  Fitting(const char* operation, Context& context, const Samples& samples,
          const TableOptions& options, bool on_xy)
      : operation_(operation),
        context_(context),
        options_(options),
        schema_(checked_schema(operation, samples)),
        supervised_(!schema_.targets.empty()),
        x_(operation, samples.x, schema_.inputs, 0, context.threads()),
        y_(operation, supervised_ ? samples.y : samples.x,
           supervised_ ? schema_.targets : schema_.inputs, 0, context.threads()) {
    if (on_xy && !supervised_) fail("{}: winners on x and y need a target", operation);
    if (options.scaling == Scaling::snv && schema_.inputs.size() < 3) {
      fail("{}: snv needs three or more inputs, or it leaves nothing of a row; there are {}",
           operation, schema_.inputs.size());
    }
    keep_whole_pairs();
    x_scaler_ = Scaler::fit(options.scaling, x_.view(), context.threads());
    x_.scale(x_scaler_);
    if (!schema_.classes.empty()) {
      keep_present_classes();
    } else if (supervised_) {
      scale_targets(on_xy);
    }
    if (y_.missing() == Missing::mask) filled_y_ = fill_from_neighbours(context, x_, y_.view());
  }

  InputView x() const { return x_.view(); }
  Targets y() const {
    if (!schema_.classes.empty()) return Labels{y_.view()};
    return filled_y_.rows() > 0 ? filled_y_.view() : y_.view();
  }
  Missing missing() const { return std::max(x_.missing(), y_.missing()); }

  /// Starting instars, which for winners on x and y have both parts.
  Matrix<float> scaled_instars(InputView given) const {
    Matrix<float> values = to_floats(given);
    const std::int64_t inputs = std::ssize(schema_.inputs);
    if (values.cols() >= inputs) x_scaler_.apply(values.view().columns(0, inputs));
    if (values.cols() == inputs + std::ssize(y_scaler_.centre)) {
      y_scaler_.apply(values.view().columns(inputs, values.cols() - inputs));
    }
    return values;
  }

  Matrix<float> scaled_outstars(InputView given) const {
    Matrix<float> values = to_floats(given);
    if (values.cols() == std::ssize(y_scaler_.centre)) y_scaler_.apply(values);
    return values;
  }

  Fitted finish(Network network, const rules::Reach& reach = {}) const {
    Fitted model = {std::move(network), schema_, x_scaler_, y_scaler_};
    if (y_scaler_.kind == Scaling::none) model.y_scaler = Scaler::identity(model.network.outputs());
    calibrate(context_, x_, supervised_ ? y_.view() : MatrixView<const float>(), reach, options_,
              model);
    return model;
  }

 private:
  void keep_whole_pairs() {
    std::vector<std::int64_t> rows;
    for (std::int64_t row = 0; row < x_.rows(); ++row) {
      if (x_.observed()[row] > 0 && y_.observed()[row] > 0) rows.push_back(row);
    }
    if (rows.empty()) {
      fail("{}: none of the {} rows has {}, so there is nothing to learn", operation_, x_.rows(),
           supervised_ ? "both an input and a target" : "an input");
    }
    x_.keep(rows);
    y_.keep(rows);
  }

  /// Renumbers the classes, so that each is an output of the network.
  void keep_present_classes() {
    const std::span indices(y_.view().data(), y_.rows());
    std::vector<float> renumbered(schema_.classes.size(), -1);
    for (const float index : indices) {
      if (index < 0 || index >= renumbered.size() || index != std::trunc(index)) {
        fail("{}: y holds {}, which is not the index of one of the {} classes", operation_, index,
             renumbered.size());
      }
      renumbered[static_cast<std::size_t>(index)] = 0;
    }
    std::vector<std::string> present;
    for (std::size_t index = 0; index < renumbered.size(); ++index) {
      if (renumbered[index] < 0) continue;
      renumbered[index] = static_cast<float>(present.size());
      present.push_back(schema_.classes[index]);
    }
    for (float& index : indices) index = renumbered[static_cast<std::size_t>(index)];
    schema_.classes = std::move(present);
  }

  /// A network weighs y as a whole. Targets that need no weights of their own stay as they are, so
  /// that a stored one comes back bit for bit.
  void scale_targets(bool on_xy) {
    Scaler fitted = Scaler::fit(Scaling::standard, y_.view(), context_.threads());
    for (std::size_t c = 0; c < schema_.targets.size(); ++c) {
      if (!std::isnan(fitted.centre[c])) continue;
      fail("{}: the target '{}' has no value in any row with an input", operation_,
           schema_.targets[c]);
    }
    if (!on_xy || schema_.targets.size() == 1) return;
    y_scaler_ = std::move(fitted);
    y_.scale(y_scaler_);
  }

  const char* operation_;
  Context& context_;
  const TableOptions& options_;
  Schema schema_;
  bool supervised_;
  Cells x_;
  Cells y_;                 ///< without targets, x in the user's units
  Matrix<float> filled_y_;  ///< empty unless `y_` has gaps
  Scaler x_scaler_;
  Scaler y_scaler_;
};

bool winners_on_xy(const Samples& samples, WinnersOn asked, const TrainOptions& training) {
  if (training.full && asked == WinnersOn::x) fail("train: a full network has winners on x and y");
  if (training.full || asked != WinnersOn::automatic) return asked != WinnersOn::x;
  if (training.initial_instar.given()) return training.initial_instar.cols() > samples.x.cols();
  return !samples.schema.classes.empty() && training.activation == Activation::euclidean;
}

}  // namespace

std::string flaw_of(const Schema& schema) {
  if (!schema.classes.empty() && schema.targets.size() != 1) {
    return fmt::format("classes take one target, but there are {}", schema.targets.size());
  }
  std::unordered_set<std::string_view> seen;
  for (const auto* names : {&schema.inputs, &schema.targets, &schema.ids}) {
    for (const std::string& name : *names) {
      if (!seen.insert(name).second) return fmt::format("two columns are named '{}'", name);
    }
  }
  seen.clear();
  for (const std::string& label : schema.classes) {
    if (!seen.insert(label).second) return fmt::format("two classes are named '{}'", label);
  }
  return {};
}

}  // namespace cpn::detail

namespace cpn {

using namespace detail;

TableModel TableModel::train(Context& context, const Samples& samples, const TableOptions& options,
                             const TrainOptions& training) {
  const StandardFloatMode mode;
  check_options("train", options, training.activation);
  TrainOptions scaled = training;
  scaled.full = winners_on_xy(samples, options.winners_on, training);
  const Fitting fitting("train", context, samples, options, scaled.full);
  scaled.balance = options.balance;
  scaled.missing = fitting.missing();
  const Matrix<float> instar = fitting.scaled_instars(training.initial_instar);
  const Matrix<float> outstar = fitting.scaled_outstars(training.initial_outstar);
  if (training.initial_instar.given()) scaled.initial_instar = instar;
  if (training.initial_outstar.given()) scaled.initial_outstar = outstar;
  Network network = Network::train(context, fitting.x(), fitting.y(), scaled);
  return TableModel(fitting.finish(std::move(network), Neighbours(scaled, 1).reach()));
}

TableModel TableModel::store(Context& context, const Samples& samples, const TableOptions& options,
                             Activation activation) {
  const StandardFloatMode mode;
  check_options("store", options, activation);
  const Fitting fitting("store", context, samples, options, /*on_xy=*/false);
  return TableModel(
      fitting.finish(Network::store(context, fitting.x(), fitting.y(),
                                    {.activation = activation, .missing = fitting.missing()})));
}

std::int64_t TableModel::usual_units(std::int64_t rows) {
  return std::max(TrainOptions().units, 4 * static_cast<std::int64_t>(std::sqrt(rows)));
}

}  // namespace cpn

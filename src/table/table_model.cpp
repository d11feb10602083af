// A table model's predictions, and what it tells about itself.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "network/float_mode.hpp"
#include "table/blocks.hpp"
#include "table/calibrate.hpp"

namespace cpn {

using namespace detail;

namespace {

/// Enough rows for every backend's full speed, in little memory beside the caller's.
constexpr std::int64_t kCellsAtOnce = 1 << 23;

/// Brings class scores to a sum of 1, which clipping may have changed, and returns the best class.
std::int32_t decide(std::span<float> scores) {
  const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
  for (float& score : scores) score = static_cast<float>(score / total);
  return static_cast<std::int32_t>(std::ranges::max_element(scores) - scores.begin());
}

/// Fills in the predictions from row `at` on.
void predict_some(Context& context, const Fitted& model, InputView x, const PredictOptions& options,
                  std::int64_t at, Predictions& out) {
  Cells cells("predict", x, model.schema.inputs, options.first_row + at, context.threads());
  cells.mask(model.schema.missing);
  cells.scale(model.x_scaler);
  const RecallOptions recall = {
      .k = options.k.value_or(model.k),
      .blend = options.blend == Blend::automatic ? model.blend : options.blend,
      .missing = cells.missing()};
  // A k out of range must reach the network, which refuses it, and not the allocator.
  const std::int64_t places = std::clamp<std::int64_t>(recall.k, 0, model.network.units());
  Matrix<std::int32_t> units(x.rows(), places);
  Matrix<float> scores(x.rows(), places);
  const MatrixView<float> outputs = out.outputs.view().slice(at, x.rows());
  model.network.recall_into(context, {.x = cells.view(), .first_row = options.first_row + at},
                            {.units = units, .scores = scores, .y = outputs}, recall);

  const auto finish = [&](std::int64_t first, std::int64_t count) {
    if (model.y_scaler.kind != Scaling::none) model.y_scaler.undo(outputs.slice(first, count));
    for (std::int64_t r = first; r < first + count; ++r) {
      if (units(r, 0) < 0) continue;
      const std::int64_t observed = cells.observed()[r];
      const float distance =
          distance_to(model.network, cells.view().row(r), observed, units(r, 0), scores(r, 0));
      out.units[at + r] = units(r, 0);
      out.distances[at + r] = distance;
      out.in_domain[at + r] =
          distance <= model.domain.max_distance && observed >= model.domain.min_observed;
      if (!out.classes.empty()) out.classes[at + r] = decide({outputs.row(r), outputs.row(r + 1)});
    }
  };
  for_each_block(x.rows(), 30 + 4 * outputs.cols(), context.threads(), finish);
}

}  // namespace

TableModel::TableModel(Fitted&& fitted)
    : fitted_(std::make_shared<const Fitted>(std::move(fitted))) {}

Predictions TableModel::predict(Context& context, InputView x,
                                const PredictOptions& options) const {
  const StandardFloatMode mode;
  check_shape("predict", "x", x, schema().inputs);
  const std::int64_t rows = x.rows();
  Predictions out = {.outputs = Matrix<float>(rows, network().outputs()),
                     .classes = std::vector<std::int32_t>(schema().classes.empty() ? 0 : rows, -1),
                     .units = std::vector<std::int32_t>(rows, -1),
                     .distances = std::vector<float>(rows, NAN),
                     .in_domain = std::vector<std::uint8_t>(rows)};
  const std::int64_t k = std::clamp<std::int64_t>(options.k.value_or(this->k()), 1, kCellsAtOnce);
  const std::int64_t step = cpu::ceil_div(kCellsAtOnce, x.cols() + 2 * k);
  for (std::int64_t at = 0; at == 0 || at < rows; at += step) {
    predict_some(context, *fitted_, x.slice(at, std::min(step, rows - at)), options, at, out);
  }
  return out;
}

const Network& TableModel::network() const { return fitted_->network; }
const Schema& TableModel::schema() const { return fitted_->schema; }
Scaling TableModel::scaling() const { return fitted_->x_scaler.kind; }
std::int64_t TableModel::k() const { return fitted_->k; }
Blend TableModel::blend() const { return fitted_->blend; }
Domain TableModel::domain() const { return fitted_->domain; }
const std::vector<std::string>& TableModel::output_names() const { return outputs_of(schema()); }

Matrix<float> TableModel::instar() const {
  const StandardFloatMode mode;
  Matrix<float> weights(network().instar());
  fitted_->x_scaler.undo(weights);
  return weights;
}

Matrix<float> TableModel::outstar() const {
  const StandardFloatMode mode;
  Matrix<float> weights(network().outstar());
  fitted_->y_scaler.undo(weights);
  return weights;
}

}  // namespace cpn

#include "ccn/checks.hpp"

#include "ccn/neurons.hpp"
#include "cpn/io.hpp"

namespace cpn::ccn {
namespace {

using detail::fail;

/// Checks a sensitivity, and gives each zone its threshold.
void complete(const char* name, const char* state, Sensitivity& sensitivity, std::int64_t zones) {
  auto& [tolerance, thresholds, body] = sensitivity;
  if (!(tolerance >= 0 && tolerance <= 1)) {
    fail("{}: the {} tolerance is {}, but must lie in [0, 1]", name, state, tolerance);
  }
  if (thresholds.size() == 1) thresholds.assign(zones, float{thresholds[0]});
  if (std::ssize(thresholds) != zones) {
    fail("{}: there are {} {} zone thresholds, but {} zones; give one for all, or one for each",
         name, thresholds.size(), state, zones);
  }
  for (const float threshold : thresholds) {
    if (threshold > 0 && threshold <= 1) continue;
    fail("{}: a {} zone threshold is {}, but must lie in (0, 1]", name, state, threshold);
  }
  if (!(body > 0 && body <= static_cast<float>(zones))) {
    fail("{}: the {} body threshold is {}, but must lie in (0, {}]", name, state, body, zones);
  }
}

}  // namespace

Matrix<float> read(const char* operation, const char* name, InputView values) {
  if (values.memory() != Memory::host) fail("{}: {} must be in host memory", operation, name);
  if (values.data() == nullptr && values.rows() > 0 && values.cols() > 0) {
    fail("{}: {} has {} rows but its pointer is null", operation, name, values.rows());
  }
  return to_floats(values);
}

void require_unit_range(const char* operation, const char* name, const Matrix<float>& values,
                        std::int64_t first_row, const Matrix<float>* absent) {
  for (std::int64_t i = 0; i < std::ssize(values.values()); ++i) {
    const float value = values.data()[i];
    if (value >= 0 && value <= 1) continue;
    if (absent != nullptr && std::isnan(value) && std::isnan(absent->data()[i])) continue;
    fail("{}: {} holds {} at row {}, column {}, but must lie in [0, 1]", operation, name, value,
         first_row + i / values.cols(), i % values.cols());
  }
}

NeuronOptions completed(NeuronOptions options, const char* name) {
  if (options.zones < 1 || options.zones > kMaxZones) {
    fail("{}: zones is {}, but must be from 1 to {}", name, options.zones, kMaxZones);
  }
  const InputView centres = options.centres;
  if (options.neurons == 0 && centres.rows() > 1) options.neurons = centres.rows();
  if (options.neurons < 0 || options.neurons > kMaxNeurons) {
    fail("{}: neurons is {}, but must be from 1 to {}, or 0 for no limit", name, options.neurons,
         kMaxNeurons);
  }
  if (centres.given() && (centres.cols() != options.zones || centres.rows() < 1 ||
                          (centres.rows() > 1 && centres.rows() != options.neurons))) {
    fail("{}: centres is [{}, {}], but must have {} columns, and one row or one for each neuron",
         name, centres.rows(), centres.cols(), options.zones);
  }
  if (constexpr std::int64_t kMost = 1 << 24; options.outputs < 0 || options.outputs > kMost) {
    fail("{}: outputs is {}, but must be from 0 to {}", name, options.outputs, kMost);
  }
  if (name_of(options.learners) == "every" && options.neurons == 0) {
    fail("{}: if every active neuron learns, their number needs a limit; set neurons", name);
  }
  complete(name, "trained", options.trained, options.zones);
  complete(name, "free", options.free, options.zones);
  if (options.trained.body_threshold > options.free.body_threshold ||
      !std::ranges::equal(options.trained.zone_thresholds, options.free.zone_thresholds,
                          std::less_equal())) {
    fail(
        "{}: a trained threshold is above its free one, so a neuron might not recall what it has "
        "learned; lower the trained thresholds",
        name);
  }
  return options;
}

std::shared_ptr<const Matrix<float>> read_starts(const NeuronOptions& options, const char* name) {
  if (!options.centres.given()) return std::make_shared<Matrix<float>>(1, options.zones, 0.5F);
  Matrix<float> starts = read(name, "centres", options.centres);
  require_unit_range(name, "centres", starts, 0);
  const bool alike = std::equal(starts.row(1), starts.row(starts.rows()), starts.row(0));
  if (alike) starts = Matrix<float>(starts.view().slice(0, 1));
  return std::make_shared<Matrix<float>>(std::move(starts));
}

}  // namespace cpn::ccn

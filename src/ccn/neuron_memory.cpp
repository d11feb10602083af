// NeuronMemory: reads a caller's signals, and hands them to its neurons.
#include "ccn/checks.hpp"
#include "ccn/neurons.hpp"
#include "network/float_mode.hpp"

namespace cpn::ccn {
namespace {

using detail::fail;
using detail::StandardFloatMode;

/// Reads a caller's signals a stretch at a time.
class SignalReader {
 public:
  SignalReader(const char* operation, const Signals& signals, int zones)
      : operation_(operation), signals_(signals), zones_(zones) {
    constexpr std::int64_t kMaxPerZone = 1 << 16;
    const auto& [frequency, amplitude, per_zone] = signals;
    if (per_zone < 1 || per_zone > kMaxPerZone) {
      fail("{}: a zone gets {} signals, but must get from 1 to {}", operation, per_zone,
           kMaxPerZone);
    }
    if (frequency.rows() < 0 || frequency.cols() != zones * per_zone) {
      fail("{}: frequency is [{}, {}], but {} zones with {} to each need {} columns", operation,
           frequency.rows(), frequency.cols(), zones,
           per_zone == 1 ? "one signal" : std::to_string(per_zone) + " signals", zones * per_zone);
    }
    if (amplitude.given() &&
        (amplitude.rows() != frequency.rows() || amplitude.cols() != frequency.cols())) {
      fail("{}: amplitude is [{}, {}] but frequency is [{}, {}]; each signal has one of each",
           operation, amplitude.rows(), amplitude.cols(), frequency.rows(), frequency.cols());
    }
  }

  Cue operator()(std::int64_t first, std::int64_t count) {
    frequency_ = read(operation_, "frequency", signals_.frequency.slice(first, count));
    amplitude_ = read(operation_, "amplitude", signals_.amplitude.slice(first, count));
    require_unit_range(operation_, "frequency", frequency_, first, &frequency_);
    require_unit_range(operation_, "amplitude", amplitude_, first, &frequency_);
    return {frequency_.data(), signals_.amplitude.given() ? amplitude_.data() : nullptr, zones_,
            static_cast<int>(signals_.per_zone)};
  }

 private:
  const char* operation_;
  Signals signals_;
  int zones_;
  Matrix<float> frequency_;
  Matrix<float> amplitude_;
};

/// Rows of trained neurons, and NaN for neuron -1.
template <class RowOf>
Matrix<float> gather(const Neurons& state, const char* operation,
                     std::span<const std::int32_t> neurons, std::int64_t width, RowOf row_of) {
  Matrix<float> rows(std::ssize(neurons), width, rules::not_a_number());
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    if (neurons[row] == -1) continue;
    state.require_trained(operation, neurons[row]);
    std::copy_n(row_of(neurons[row]), width, rows.row(row));
  }
  return rows;
}

}  // namespace

NeuronMemory::NeuronMemory(const NeuronOptions& options) {
  const StandardFloatMode mode;
  neurons_ = std::make_unique<Neurons>(options);
}
NeuronMemory::NeuronMemory(Neurons&& neurons)
    : neurons_(std::make_unique<Neurons>(std::move(neurons))) {}
NeuronMemory::NeuronMemory(const NeuronMemory& other) : NeuronMemory(Neurons(*other.neurons_)) {}
NeuronMemory::NeuronMemory(NeuronMemory&&) noexcept = default;
NeuronMemory& NeuronMemory::operator=(const NeuronMemory& other) {
  return *this = NeuronMemory(other);
}
NeuronMemory& NeuronMemory::operator=(NeuronMemory&&) noexcept = default;
NeuronMemory::~NeuronMemory() = default;

Stored NeuronMemory::store(Context& context, const Signals& rows, InputView outputs) {
  const StandardFloatMode mode;
  SignalReader reader("store", rows, neurons_->trained().zones());
  const std::int64_t count = rows.frequency.rows();
  const std::int64_t width = options().outputs;
  if (width == 0 && outputs.given()) {
    fail("store: outputs are given, but the memory has none; set outputs when making it");
  }
  if (width > 0 && (outputs.rows() != count || outputs.cols() != width)) {
    fail("store: outputs is [{}, {}], but must be [{}, {}]", outputs.rows(), outputs.cols(), count,
         width);
  }
  const Matrix<float> values = read("store", "outputs", outputs);
  for (std::int64_t i = 0; i < count * width; ++i) {
    if (std::isfinite(values.data()[i])) continue;
    fail("store: outputs holds {} at row {}, column {}, but must be finite", values.data()[i],
         i / width, i % width);
  }
  return neurons_->store(context, count, std::ref(reader), values.data());
}

Matches NeuronMemory::find(Context& context, const Signals& cues, Match match) const {
  SignalReader reader("recall", cues, neurons_->trained().zones());
  return neurons_->find(context, cues.frequency.rows(), std::ref(reader), match);
}

Matrix<float> NeuronMemory::recall(Context& context, const Signals& cues, Match match) const {
  return outputs(find(context, cues, match).neurons);
}

Active NeuronMemory::active(Context& context, const Signals& cues, Match match) const {
  SignalReader reader("recall", cues, neurons_->trained().zones());
  return neurons_->active(context, cues.frequency.rows(), std::ref(reader), match);
}

void NeuronMemory::remove(std::span<const std::int32_t> neurons) {
  const StandardFloatMode mode;
  for (const std::int32_t neuron : neurons) neurons_->require_trained("remove", neuron);
  for (const std::int32_t neuron : neurons) {
    if (neurons_->trained().has(neuron)) neurons_->forget(neuron);
  }
}

Matrix<float> NeuronMemory::centres(std::span<const std::int32_t> neurons) const {
  return gather(*neurons_, "centres", neurons, options().zones,
                [&](std::int32_t neuron) { return neurons_->trained().centres(neuron); });
}

Matrix<float> NeuronMemory::outputs(std::span<const std::int32_t> neurons) const {
  const std::int64_t width = options().outputs > 0 ? options().outputs : options().zones;
  return gather(*neurons_, "outputs", neurons, width,
                [&](std::int32_t neuron) { return neurons_->output(neuron).data(); });
}

std::vector<std::int32_t> NeuronMemory::trained_neurons() const {
  return neurons_->trained_neurons();
}
const NeuronOptions& NeuronMemory::options() const { return neurons_->options(); }
std::int64_t NeuronMemory::size() const { return neurons_->trained().size(); }
std::int64_t NeuronMemory::bytes() const { return neurons_->bytes(); }

}  // namespace cpn::ccn

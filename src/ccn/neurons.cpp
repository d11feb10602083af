// NeuronMemory: its options, storing, and recall.
#include "ccn/neurons.hpp"

#include <numeric>

#include "cpn/io.hpp"
#include "cpu/parallel.hpp"
#include "network/float_mode.hpp"

namespace cpn::ccn {
namespace {

using detail::fail;
using detail::StandardFloatMode;

/// How many rows ahead the index is prefetched.
constexpr std::int64_t kLookAhead = 8;

bool scans(Context& context) { return context.device() == "reference"; }

/// Calls `work(first, count)` on stretches that cover the rows. They are short enough for their
/// signals to stay in the cache, or to fill a GPU, and for a progress callback to be heard.
template <class Work>
void in_stretches(Context& context, const char* stage, std::int64_t rows, std::int64_t longest,
                  Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval(200);
  const std::int64_t shortest = std::int64_t{16} * context.threads();
  if (rows <= shortest) return work(0, rows);
  const bool paced = static_cast<bool>(context.backend().options().progress);
  std::int64_t stretch = paced ? shortest : std::max(shortest, longest);
  Clock::time_point reported = Clock::now();
  for (std::int64_t first = 0; first < rows;) {
    const Clock::time_point start = Clock::now();
    const std::int64_t count = std::min(stretch, rows - first);
    work(first, count);
    if (!paced) {
      first += count;
      continue;
    }
    const Clock::time_point end = Clock::now();
    if (first == 0 || end - reported > kInterval) {
      detail::report(context.backend(), {stage, first + count, rows});
      reported = end;
    }
    first += count;
    stretch =
        std::max(shortest, std::min(end - start < kInterval / 4 ? 4 * count : count, longest));
  }
}

std::int64_t longest_recall(Context& context, int zones) {
  const bool on_gpu = context.backend().memory() == Memory::device;
  return (on_gpu ? 1 << 21 : (1 << 15) * context.threads()) / zones;
}

/// Values on the host, as float32.
Matrix<float> read(const char* operation, const char* name, InputView values) {
  if (values.memory() != Memory::host) fail("{}: {} must be in host memory", operation, name);
  if (values.data() == nullptr && values.rows() > 0 && values.cols() > 0) {
    fail("{}: {} has {} rows but its pointer is null", operation, name, values.rows());
  }
  return to_floats(values);
}

/// @param absent where NaN is allowed: wherever this has one
void require_unit_range(const char* operation, const char* name, const Matrix<float>& values,
                        std::int64_t first_row, const Matrix<float>* absent = nullptr) {
  for (std::int64_t i = 0; i < std::ssize(values.values()); ++i) {
    const float value = values.data()[i];
    if (value >= 0 && value <= 1) continue;
    if (absent != nullptr && std::isnan(value) && std::isnan(absent->data()[i])) continue;
    fail("{}: {} holds {} at row {}, column {}, but must lie in [0, 1]", operation, name, value,
         first_row + i / values.cols(), i % values.cols());
  }
}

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

Thresholds thresholds_of(const Sensitivity& sensitivity, float tolerance) {
  return {tolerance, sensitivity.zone_thresholds.data(), sensitivity.body_threshold};
}

Rule rule_of(Match match) { return {name_of(match) == "all", match == Match::first}; }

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

/// The scratch of one store, and what it would have to undo.
struct Neurons::Lesson {
  std::vector<Turn> turns;
  std::vector<float> centres;
  std::vector<std::int32_t> learners = {};  ///< of the present row, in ascending order
  Storage<std::int32_t> heard = {};         ///< room for `Population::list`
  std::vector<std::int32_t> learned = {};
};

Neurons::Neurons(const NeuronOptions& options, const char* name)
    : options_(completed(options, name)),
      starts_(read_starts(options_, name)),
      trained_(options_.trained, options_.learners == Learners::priority) {
  options_.centres = *starts_;
  if (starts_->rows() == 1) return;
  std::vector<std::int32_t> all(starts_->rows());
  std::iota(all.begin(), all.end(), 0);
  const auto index = std::make_shared<Population>(options_.free, /*distinct=*/false);
  index->assign(all, starts_->data());
  start_index_ = index;
}

std::span<const float> Neurons::output(std::int64_t neuron) const {
  if (options_.outputs == 0) return {trained_.centres(neuron), trained_.centres(neuron + 1)};
  return std::span(outputs_).subspan(neuron * options_.outputs, options_.outputs);
}

std::vector<std::int32_t> Neurons::trained_neurons() const {
  std::vector<std::int32_t> neurons;
  neurons.reserve(trained_.size());
  for (std::int32_t neuron = 0; neuron < trained_.extent(); ++neuron) {
    if (trained_.has(neuron)) neurons.push_back(neuron);
  }
  return neurons;
}

void Neurons::require_trained(const char* operation, std::int32_t neuron) const {
  if (!trained_.has(neuron)) fail("{}: there is no trained neuron {}", operation, neuron);
}

std::int64_t Neurons::bytes() const {
  return trained_.bytes() + bytes_of(outputs_) + (start_index_ ? start_index_->bytes() : 0) +
         static_cast<std::int64_t>(starts_->values().size_bytes());
}

const float* Neurons::start_of(std::int32_t neuron) const {
  return starts_->row(start_index_ ? neuron : 0);
}

// A row that passes activates any free neuron whose bands are wide enough.
void Neurons::require_learnable(const Cue& row, std::int64_t number) const {
  const Sensitivity& free = options_.free;
  float sum = 0;
  for (int zone = 0; zone < row.zones; ++zone) {
    const float loudest = row.loudest(zone);
    if (loudest == 0) {
      fail("store: row {} has no signal in zone {}, but storing needs one in each", number, zone);
    }
    if (loudest < free.zone_thresholds[zone]) {
      fail("store: row {} has an amplitude of {} in zone {}, below the zone's threshold of {}",
           number, loudest, zone, free.zone_thresholds[zone]);
    }
    sum += loudest;
  }
  if (sum < free.body_threshold) {
    fail("store: the amplitudes of row {} sum to {}, below the body threshold of {}", number, sum,
         free.body_threshold);
  }
}

float Neurons::choose_learners(const Cue& row, bool by_scan, Lesson& lesson) const {
  const float tolerance = options_.free.tolerance;
  const float* lowest = start_of(lowest_free_);
  const auto fires_lowest = [&](float width) {
    return activation(row, lowest, thresholds_of(options_.free, width), true) > 0;
  };
  const bool priority = options_.learners == Learners::priority;
  const bool lowest_is_active = fires_lowest(tolerance);
  std::vector<std::int32_t>& learners = lesson.learners;
  learners.clear();
  if (lowest_is_active && priority) {
    learners.push_back(lowest_free_);
  } else if (start_index_) {
    lesson.heard.resize(capacity());
    std::int32_t* heard = lesson.heard.data();
    std::copy_if(heard, start_index_->list(row, true, by_scan, lesson.turns.data(), heard),
                 std::back_inserter(learners),
                 [&](std::int32_t neuron) { return !trained_.has(neuron); });
    std::ranges::sort(learners);
    if (priority && !learners.empty()) learners = {learners.front()};
  } else if (lowest_is_active) {
    for (std::int32_t neuron = lowest_free_; neuron < capacity(); ++neuron) {
      if (!trained_.has(neuron)) learners.push_back(neuron);
    }
  }
  if (!learners.empty()) return tolerance;

  // All its bands widen together. The neuron becomes active as one of them reaches a signal.
  learners.push_back(lowest_free_);
  float least = 1;
  for (int zone = 0; row.per_zone > 1 && zone < row.zones; ++zone) {
    for (int signal = 0; signal < row.per_zone; ++signal) {
      const float width = distance(row.frequency(zone, signal), lowest[zone]);
      if (width > tolerance && width < least && fires_lowest(width)) least = width;
    }
  }
  return least;
}

void Neurons::learn(const Cue& row, float tolerance, const float* output, Lesson& lesson) {
  const Thresholds thresholds = thresholds_of(options_.free, tolerance);
  const std::int64_t width = options_.outputs;
  detail::make_room(lesson.learned, lesson.learned.size() + lesson.learners.size());
  for (const std::int32_t neuron : lesson.learners) {
    for (int zone = 0; zone < row.zones; ++zone) {
      const int winner = zone_winner(row, zone, start_of(neuron)[zone], thresholds);
      lesson.centres[zone] = row.frequency(zone, winner);
    }
    outputs_.resize(std::max<std::size_t>(outputs_.size(), (neuron + 1) * width));
    std::copy_n(output, width, outputs_.data() + neuron * width);
    trained_.insert(neuron, lesson.centres.data());
    lesson.learned.push_back(neuron);
  }
  lowest_free_ = trained_.first_absent(lowest_free_);
}

Stored Neurons::store(Context& context, std::int64_t rows, const CueSource& source,
                      const float* outputs) {
  const StandardFloatMode mode;
  const bool by_scan = scans(context);
  const std::int64_t before = trained_.size();
  Stored stored = {std::vector<std::int32_t>(rows), std::vector<std::uint8_t>(rows)};
  Lesson lesson = {std::vector<Turn>(options_.zones), std::vector<float>(options_.zones)};
  const auto store_row = [&](const Cue& row, std::int64_t number) {
    require_learnable(row, number);
    const Rule rule = {.every_zone = true, .by_index = true};
    stored.neurons[number] = trained_.answer(row, rule, by_scan, lesson.turns.data()).neuron;
    if (stored.neurons[number] >= 0) return;
    if (lowest_free_ >= capacity()) {
      fail(
          "store: the memory is full: of its {} neurons {} were free, and row {} needs one more; "
          "nothing was stored; remove something, or use a memory with more neurons",
          capacity(), capacity() - before, number);
    }
    learn(row, choose_learners(row, by_scan, lesson), outputs + number * options_.outputs, lesson);
    stored.neurons[number] = lesson.learners.front();
    stored.added[number] = 1;
  };
  try {
    in_stretches(context, "store", rows, (1 << 15) / options_.zones,
                 [&](std::int64_t first, std::int64_t count) {
                   const Cue some = source(first, count);
                   for (std::int64_t row = 0; row < count; ++row) {
                     if (row + kLookAhead < count) trained_.prefetch(some + (row + kLookAhead));
                     store_row(some + row, first + row);
                   }
                 });
  } catch (...) {
    for (const std::int32_t neuron : lesson.learned) forget(neuron);
    throw;
  }
  if (!lesson.learned.empty()) mirrors_.by_device.clear();
  return stored;
}

void Neurons::assign(std::span<const std::int32_t> neurons, const float* centres,
                     const float* outputs) {
  trained_.assign(neurons, centres);
  const std::int64_t width = options_.outputs;
  outputs_.resize(trained_.extent() * width);
  for (const std::int32_t neuron : neurons) {
    std::copy_n(std::exchange(outputs, outputs + width), width, outputs_.data() + neuron * width);
  }
  lowest_free_ = trained_.first_absent(0);
}

void Neurons::forget(std::int32_t neuron) noexcept {
  trained_.erase(neuron);
  lowest_free_ = std::min(lowest_free_, neuron);
  mirrors_.by_device.clear();
}

void Neurons::run(Context& context, const Task& task) const {
  if (task.rows == 0) return;
  if (context.backend().memory() == Memory::device) {
    return run_on_gpu(context.backend(), *this, task);
  }
  const bool by_scan = scans(context);
  // A cue costs from one cache miss to a pass over half the neurons.
  const double cycles = static_cast<double>(task.rows) * (200.0 + trained_.size() / 64.0);
  const int threads = by_scan ? 1 : cpu::threads_for(cycles, context.threads());
  const std::int64_t block = cpu::ceil_div(task.rows, threads == 1 ? 1 : 8 * threads);
  cpu::parallel_for(threads, cpu::ceil_div(task.rows, block), [&](std::int64_t part, int) {
    Turn turns[kMaxZones];
    const std::int64_t end = std::min(task.rows, (part + 1) * block);
    for (std::int64_t row = part * block; row < end; ++row) {
      if (row + kLookAhead < end) trained_.prefetch(task.cues + (row + kLookAhead));
      const Cue cue = task.cues + row;
      if (task.tallies != nullptr) {
        task.tallies[row] = trained_.answer(cue, task.rule, by_scan, turns);
      } else {
        trained_.list(cue, task.rule.every_zone, by_scan, turns, task.lists + task.offsets[row]);
      }
    }
  });
}

Matches Neurons::find(Context& context, std::int64_t rows, const CueSource& source,
                      Match match) const {
  const StandardFloatMode mode;
  const Rule rule = rule_of(match);
  Matches matches = {std::vector<std::int32_t>(rows), std::vector<std::int32_t>(rows),
                     std::vector<float>(rows)};
  std::vector<Tally> tallies;
  in_stretches(context, "recall", rows, longest_recall(context, trained_.zones()),
               [&](std::int64_t first, std::int64_t count) {
                 tallies.resize(count);
                 run(context, {source(first, count), count, rule, tallies.data()});
                 for (std::int64_t row = 0; row < count; ++row) {
                   matches.neurons[first + row] = tallies[row].neuron;
                   matches.ties[first + row] = tallies[row].ties;
                   matches.sums[first + row] = tallies[row].sum;
                 }
               });
  return matches;
}

// One pass counts each cue's neurons, and a second writes them.
Active Neurons::active(Context& context, std::int64_t rows, const CueSource& source,
                       Match match) const {
  const StandardFloatMode mode;
  const Rule rule = {rule_of(match).every_zone, /*by_index=*/true};
  Active active = {std::vector<std::int64_t>(rows + 1), {}};
  std::vector<Tally> tallies;
  in_stretches(context, "recall", rows, longest_recall(context, trained_.zones()),
               [&](std::int64_t first, std::int64_t count) {
                 const Cue cues = source(first, count);
                 tallies.resize(count);
                 run(context, {cues, count, rule, tallies.data()});
                 std::int64_t* offsets = &active.offsets[first];
                 for (std::int64_t row = 0; row < count; ++row) {
                   offsets[row + 1] = offsets[row] + tallies[row].ties;
                 }
                 if (offsets[count] == offsets[0]) return;
                 active.neurons.resize(offsets[count]);
                 std::int32_t* lists = active.neurons.data();
                 run(context, {cues, count, rule, nullptr, offsets, lists});
                 for (std::int64_t row = 0; row < count; ++row) {
                   std::sort(lists + offsets[row], lists + offsets[row + 1]);
                 }
               });
  return active;
}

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

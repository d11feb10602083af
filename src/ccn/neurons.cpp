#include "ccn/neurons.hpp"

#include <numeric>

#include "ccn/checks.hpp"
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

Thresholds thresholds_of(const Sensitivity& sensitivity, float tolerance) {
  return {tolerance, sensitivity.zone_thresholds.data(), sensitivity.body_threshold};
}

Rule rule_of(Match match) { return {name_of(match) == "all", match == Match::first}; }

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

}  // namespace cpn::ccn

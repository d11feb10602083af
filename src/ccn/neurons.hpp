// The state of a memory, and storing and recall on rows that have been checked.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include "ccn/population.hpp"
#include "network/pace.hpp"

namespace cpn::ccn {

/// What GPUs keep of a memory, by device. A change drops it, and a copy starts without it.
struct Mirrors {
  Mirrors() = default;
  Mirrors(const Mirrors& /*other*/) noexcept {}
  Mirrors& operator=(const Mirrors&) = delete;

  std::mutex mutex;
  std::map<int, std::shared_ptr<const void>> by_device;
};

/// Some cues on the host, and where their results go: `tallies`, or else `lists`.
struct Task {
  Cue cues;
  std::int64_t rows;
  Rule rule;
  Tally* tallies = nullptr;
  const std::int64_t* offsets = nullptr;  ///< [rows + 1] into `lists`, which each cue fills exactly
  std::int32_t* lists = nullptr;
};

/// Gives the rows from `first` on, valid until the next call.
using CueSource = std::function<Cue(std::int64_t first, std::int64_t count)>;

class Neurons {
 public:
  explicit Neurons(const NeuronOptions& options, const char* name = "NeuronMemory");

  const NeuronOptions& options() const { return options_; }
  const Population& trained() const { return trained_; }
  std::int64_t capacity() const { return options_.neurons > 0 ? options_.neurons : kMaxNeurons; }
  /// A trained neuron's own output, or else its centres.
  std::span<const float> output(std::int64_t neuron) const;
  std::vector<std::int32_t> trained_neurons() const;
  /// @throws InvalidArgument unless it is trained
  void require_trained(const char* operation, std::int32_t neuron) const;
  std::int64_t bytes() const;
  Mirrors& mirrors() const { return mirrors_; }

  /// Stores all the rows or none. @param outputs [rows, options().outputs]
  Stored store(Context& context, std::int64_t rows, const CueSource& source, const float* outputs);
  /// Trains neurons of a memory that has none. @param neurons in ascending order
  void assign(std::span<const std::int32_t> neurons, const float* centres, const float* outputs);
  void forget(std::int32_t neuron) noexcept;

  Matches find(Context& context, std::int64_t rows, const CueSource& source, Match match) const;
  Active active(Context& context, std::int64_t rows, const CueSource& source, Match match) const;

 private:
  struct Lesson;

  void require_learnable(const Cue& row, std::int64_t number) const;
  const float* start_of(std::int32_t neuron) const;
  /// Finds the free neurons that learn a new row, and returns the tolerance with which they do.
  float choose_learners(const Cue& row, bool by_scan, Lesson& lesson) const;
  void learn(const Cue& row, float tolerance, const float* output, Lesson& lesson);
  void run(Context& context, const Task& task) const;

  NeuronOptions options_;
  /// The centres of free neurons, one row for all or one for each, which `options_` points to.
  std::shared_ptr<const Matrix<float>> starts_;
  /// Every neuron as it starts, trained or not; null if all start alike.
  std::shared_ptr<const Population> start_index_;
  Population trained_;
  Storage<float> outputs_;
  std::int32_t lowest_free_ = 0;
  mutable Mirrors mirrors_;
};

/// Runs a task on a CUDA backend, and waits for it. The CUDA backend defines this.
void run_on_gpu(detail::Backend& backend, const Neurons& neurons, const Task& task);

}  // namespace cpn::ccn

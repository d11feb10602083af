// Competitive cooperative neurons: memories that recall a whole record from any part of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cpn/context.hpp"
#include "cpn/matrix.hpp"
#include "cpn/options.hpp"

namespace cpn::ccn {

class Neurons;
struct Records;

inline constexpr std::int64_t kMaxZones = 4096;
inline constexpr std::int64_t kMaxNeurons = std::int64_t{1} << 28;

/// Which of the free neurons that a new vector activates learn it.
enum class Learners : std::uint8_t {
  priority,  ///< the one with the lowest index
  every,     ///< all of them: the older rule, which wastes neurons that start alike
};

/// Which of the neurons that a cue activates answers it.
enum class Match : std::uint8_t {
  all,    ///< as `best`, among those with a winner in every zone that gets a signal
  best,   ///< the strongest body sum, and of equals the lowest index
  first,  ///< the lowest index
};

/// What it takes to activate a neuron.
struct Sensitivity {
  /// A signal is heard within this of its zone's centre. In [0, 1].
  float tolerance = 0;
  /// The least amplitude that is heard: one for all zones, or one for each. In (0, 1].
  std::vector<float> zone_thresholds = {};
  /// The least sum of the zones' winning amplitudes. In (0, zones].
  float body_threshold = 0;
};

struct NeuronOptions {
  std::int64_t zones = 0;
  /// The most neurons. 0 takes the rows of `centres` if there are several, or else sets no limit.
  std::int64_t neurons = 0;
  /// The band centres of free neurons, on the host: [neurons, zones], or [1, zones] for all alike.
  /// If left out, every centre is 0.5.
  InputView centres = {};
  Sensitivity free = {0.05F, {0.15F}, 0.15F};
  /// Its thresholds may not exceed those of `free`.
  Sensitivity trained = {0.01F, {0.1F}, 0.1F};
  /// `every` needs a limit on the neurons.
  Learners learners = Learners::priority;
  /// The width of each neuron's own output vector. With 0, its output is its centres.
  std::int64_t outputs = 0;
};

/// Rows of signals on the host, with the same number to each zone, zone after zone.
struct Signals {
  /// [rows, zones * signals to a zone] in [0, 1]; NaN where there is no signal.
  InputView frequency;
  /// The same shape, in [0, 1]; 0 is no signal either. If left out, every amplitude is 1.
  InputView amplitude = {};
  /// The signals to a zone, which the shapes must bear out.
  std::int64_t per_zone = 1;
};

/// For each row of a store.
struct Stored {
  std::vector<std::int32_t> neurons;  ///< the lowest neuron that holds it
  std::vector<std::uint8_t> added;    ///< 0 if it was stored already, and so changed nothing
};

/// For each cue of a recall.
struct Matches {
  std::vector<std::int32_t> neurons;  ///< the one that answers, or -1
  /// How many had as good a claim: 0 for no match, and above 1 for an ambiguous cue. Under
  /// `Match::first` that is every active neuron.
  std::vector<std::int32_t> ties;
  std::vector<float> sums;  ///< the answering neuron's body sum, or 0
};

/// Cue i activates `neurons[offsets[i]]` up to `neurons[offsets[i + 1]]`, in ascending order.
struct Active {
  std::vector<std::int64_t> offsets;
  std::vector<std::int32_t> neurons;
};

/// One layer of neurons, each of which holds a vector of frequencies.
///
/// Every backend gives the same bits. Const members may run at once on several threads, each with a
/// context of its own. A call that throws leaves the memory as it was.
class CPN_API NeuronMemory {
 public:
  /// @throws InvalidArgument that names the option
  explicit NeuronMemory(const NeuronOptions& options);
  NeuronMemory(const NeuronMemory&);
  NeuronMemory(NeuronMemory&&) noexcept;
  NeuronMemory& operator=(const NeuronMemory&);
  NeuronMemory& operator=(NeuronMemory&&) noexcept;
  ~NeuronMemory();

  /// Stores the rows, with the result of storing them one by one.
  ///
  /// A neuron takes part only if each of its zones has a winner. A row that activates a trained
  /// neuron is stored already. Otherwise the free neurons that it activates learn it, as
  /// `Learners` says; if there are none, the lowest free one widens its bands until it is active.
  ///
  /// @param outputs [rows, outputs] on the host, if and only if neurons have their own outputs
  /// @throws InvalidArgument if the memory is full, or a row is out of range or too weak
  Stored store(Context& context, const Signals& rows, InputView outputs = {});

  /// The trained neuron that answers each cue.
  Matches find(Context& context, const Signals& cues, Match match = Match::best) const;
  /// The outputs of `find`'s neurons.
  Matrix<float> recall(Context& context, const Signals& cues, Match match = Match::best) const;
  /// Every trained neuron that each cue activates; under `Match::all`, in every zone of the cue.
  Active active(Context& context, const Signals& cues, Match match = Match::best) const;

  /// Frees trained neurons, which go back to how they started. Others keep their numbers.
  void remove(std::span<const std::int32_t> neurons);

  /// [neurons, zones] and [neurons, outputs or zones], of trained neurons; NaN for neuron -1.
  Matrix<float> centres(std::span<const std::int32_t> neurons) const;
  Matrix<float> outputs(std::span<const std::int32_t> neurons) const;
  /// In ascending order.
  std::vector<std::int32_t> trained_neurons() const;

  /// With the defaults filled in. `centres` is valid as long as the memory.
  const NeuronOptions& options() const;
  /// The trained neurons.
  std::int64_t size() const;
  /// The host memory held, with the index.
  std::int64_t bytes() const;

  /// One safetensors file, which appears whole or not at all. @throws FileError
  void save(const std::filesystem::path& path) const;
  static NeuronMemory load(const std::filesystem::path& path);
  std::vector<std::byte> to_bytes() const;
  static NeuronMemory from_bytes(std::span<const std::byte> bytes);

 private:
  explicit NeuronMemory(Neurons&& neurons);

  std::unique_ptr<Neurons> neurons_;
};

/// A symbol, compared byte for byte, or none where a cue leaves the zone open.
using Field = std::optional<std::string_view>;
/// [rows, zones]: `Matrix<Field> cues = {{"Sarah", {}, {}}};`
using Fields = MatrixView<const Field>;

struct RecordOptions {
  /// 0 takes the number of names.
  std::int64_t zones = 0;
  /// A distinct name for each zone, or none.
  std::vector<std::string> names = {};
  /// The most records; 0 sets no limit.
  std::int64_t neurons = 0;
  /// Symbols lie more than twice this apart, which limits how many a zone can tell apart.
  float tolerance = 0;
};

/// A set of records of strings, a neuron to each. A codebook for each zone gives its symbols their
/// frequencies. Threads and failures are as for `NeuronMemory`.
class CPN_API RecordMemory {
 public:
  /// @throws InvalidArgument that names the option
  explicit RecordMemory(const RecordOptions& options);
  RecordMemory(const RecordMemory&);
  RecordMemory(RecordMemory&&) noexcept;
  RecordMemory& operator=(const RecordMemory&);
  RecordMemory& operator=(RecordMemory&&) noexcept;
  ~RecordMemory();

  /// Gives each new record the lowest free neuron.
  /// @throws InvalidArgument if the memory or a zone's codebook is full, or a field is missing
  Stored store(Context& context, Fields records);

  /// The record that answers each cue. A body sum is the number of fields that match.
  Matches find(Context& context, Fields cues, Match match = Match::all) const;
  /// The records of `find`'s neurons.
  Matrix<Field> recall(Context& context, Fields cues, Match match = Match::all) const;
  /// Every record that has all of a cue's fields, or unless `match` is `all`, any of them.
  Active active(Context& context, Fields cues, Match match = Match::all) const;

  /// Frees the neurons of whole records, and the symbols that no other record has.
  /// @return each record's neuron, or -1 if it was not there by its turn
  std::vector<std::int32_t> remove(Fields records);

  /// [neurons, zones], with no fields for neuron -1. The text is valid until the memory changes.
  Matrix<Field> records(std::span<const std::int32_t> neurons) const;
  /// In ascending order.
  std::vector<std::int32_t> trained_neurons() const;

  /// With `zones` filled in.
  const RecordOptions& options() const;
  /// The records.
  std::int64_t size() const;
  /// How many distinct symbols each zone holds, and the most that one can.
  std::vector<std::int64_t> symbols() const;
  std::int64_t symbol_limit() const;
  /// The host memory held, with the index and the symbols' text.
  std::int64_t bytes() const;

  /// One safetensors file, which appears whole or not at all. @throws FileError
  void save(const std::filesystem::path& path) const;
  static RecordMemory load(const std::filesystem::path& path);
  std::vector<std::byte> to_bytes() const;
  static RecordMemory from_bytes(std::span<const std::byte> bytes);

 private:
  explicit RecordMemory(Records&& records);

  std::unique_ptr<Records> records_;
};

}  // namespace cpn::ccn

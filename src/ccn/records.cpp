// RecordMemory: symbols to frequencies and back.
#include "ccn/records.hpp"

#include <bitset>
#include <set>

#include "cpu/parallel.hpp"
#include "network/float_mode.hpp"

namespace cpn::ccn {
namespace {

using detail::fail;
using detail::StandardFloatMode;

/// Rows whose cache misses are started together.
constexpr std::int64_t kBlock = 32;

RecordOptions completed(RecordOptions options) {
  if (options.zones == 0) options.zones = std::ssize(options.names);
  if (!options.names.empty() && std::ssize(options.names) != options.zones) {
    fail("RecordMemory: there are {} names for {} zones", options.names.size(), options.zones);
  }
  std::set<std::string_view> seen;
  for (const std::string& name : options.names) {
    if (!seen.insert(name).second) fail("RecordMemory: two zones are named \"{}\"", name);
  }
  return options;
}

NeuronOptions neuron_options(const RecordOptions& options) {
  return {.zones = options.zones,
          .neurons = options.neurons,
          .free = {1, {1}, 1},
          .trained = {options.tolerance, {1}, 1}};
}

void require_shape(const char* operation, const Records& state, Fields rows) {
  if (rows.memory() != Memory::host) fail("{}: the fields must be in host memory", operation);
  if (rows.rows() < 0 || (rows.rows() > 0 && rows.cols() != state.options.zones)) {
    fail("{}: got {} rows of {} fields, but the memory has {} zones", operation, rows.rows(),
         rows.cols(), state.options.zones);
  }
  if (rows.rows() > 0 && rows.data() == nullptr) {
    fail("{}: there are {} rows but their pointer is null", operation, rows.rows());
  }
}

void require_whole(const char* operation, const Records& state, Fields records) {
  require_shape(operation, state, records);
  for (std::int64_t row = 0; row < records.rows(); ++row) {
    for (std::int64_t zone = 0; zone < records.cols(); ++zone) {
      if (records(row, zone)) continue;
      fail(
          "{}: row {} has no field in zone {}, but a record has one in each; an empty string will "
          "do",
          operation, row, zone);
    }
  }
}

/// The start of a symbol, for a message: whole UTF-8 characters, and no null, which would end it.
std::string excerpt(std::string_view symbol) {
  std::size_t length = std::min({symbol.size(), symbol.find('\0'), std::size_t{80}});
  if (length == symbol.size()) return std::string(symbol);
  while (length > 0 && (symbol[length] & 0xC0) == 0x80) --length;
  return std::string(symbol.substr(0, length)) + "...";
}

/// Writes the rows' frequencies: NaN where there is no field, and `unknown(row, zone, hash)` for a
/// symbol that its codebook lacks.
template <class Unknown>
void encode(const Records& state, Fields rows, float* frequencies, Unknown unknown) {
  std::uint32_t hashes[kBlock];
  for (std::int64_t first = 0; first < rows.rows(); first += kBlock) {
    const std::int64_t end = std::min(first + kBlock, rows.rows());
    for (std::int64_t zone = 0; zone < rows.cols(); ++zone) {
      const Codebook& codebook = state.codebooks[zone];
      for (std::int64_t row = first; row < end; ++row) {
        const Field& field = rows(row, zone);
        if (field) codebook.prefetch(hashes[row - first] = Codebook::hash_of(*field));
      }
      for (std::int64_t row = first; row < end; ++row) {
        float& frequency = frequencies[row * rows.cols() + zone];
        frequency = rules::not_a_number();
        if (const Field& field = rows(row, zone)) {
          const std::int32_t id = codebook.find(*field, hashes[row - first]);
          frequency = id >= 0 ? state.frequency_of(id) : unknown(row, zone, hashes[row - first]);
        }
      }
    }
  }
}

/// Turns cues into signals a stretch at a time. An unknown symbol gives none, and where every field
/// must match, it silences its whole cue.
class CueReader {
 public:
  CueReader(const Records& state, Fields cues, Match match, int threads)
      : state_(state), cues_(cues), match_(match), threads_(threads) {}

  Cue operator()(std::int64_t first, std::int64_t count) {
    constexpr std::int64_t kPart = 16 * kBlock;
    const std::int64_t zones = state_.options.zones;
    frequencies_.resize(count * zones);
    cpu::parallel_for(threads_, cpu::ceil_div(count, kPart), [&](std::int64_t part, int) {
      const Fields some = cues_.slice(first + part * kPart, std::min(kPart, count - part * kPart));
      float* out = &frequencies_[part * kPart * zones];
      std::bitset<kPart> hopeless;
      encode(state_, some, out, [&](std::int64_t row, std::int64_t /*zone*/, std::uint32_t) {
        hopeless[row] = match_ == Match::all;
        return rules::not_a_number();
      });
      for (std::int64_t row = 0; row < some.rows(); ++row) {
        if (hopeless[row]) std::fill_n(out + row * zones, zones, rules::not_a_number());
      }
    });
    return {frequencies_.data(), nullptr, static_cast<int>(zones), 1};
  }

 private:
  const Records& state_;
  Fields cues_;
  Match match_;
  int threads_;
  std::vector<float> frequencies_;
};

void release_if_unused(Records& state, int zone, std::int32_t id) noexcept {
  const bool used = state.neurons.trained().occupies(zone, state.frequency_of(id));
  if (!used) state.codebooks[zone].erase(id);
}

}  // namespace

Records::Records(const RecordOptions& given)
    : options(completed(given)),
      neurons(neuron_options(options), "RecordMemory"),
      codebooks(options.zones) {}

RecordMemory::RecordMemory(const RecordOptions& options) {
  const StandardFloatMode mode;
  records_ = std::make_unique<Records>(options);
}
RecordMemory::RecordMemory(Records&& records)
    : records_(std::make_unique<Records>(std::move(records))) {}
RecordMemory::RecordMemory(const RecordMemory& other) : RecordMemory(Records(*other.records_)) {}
RecordMemory::RecordMemory(RecordMemory&&) noexcept = default;
RecordMemory& RecordMemory::operator=(const RecordMemory& other) {
  return *this = RecordMemory(other);
}
RecordMemory& RecordMemory::operator=(RecordMemory&&) noexcept = default;
RecordMemory::~RecordMemory() = default;

Stored RecordMemory::store(Context& context, Fields records) {
  const StandardFloatMode mode;
  Records& state = *records_;
  require_whole("store", state, records);
  const int zones = static_cast<int>(state.options.zones);
  // Fields may view this memory's own text, so what a codebook outgrows lives to the end.
  Codebook::Outgrown outgrown;
  std::vector<float> frequencies;
  std::vector<std::vector<std::int32_t>> added(zones);
  const auto source = [&](std::int64_t first, std::int64_t count) {
    frequencies.resize(count * zones);
    const Fields some = records.slice(first, count);
    encode(
        state, some, frequencies.data(),
        [&](std::int64_t row, std::int64_t zone, std::uint32_t hash) {
          Codebook& codebook = state.codebooks[zone];
          const std::string_view symbol = some(row, zone).value_or("");
          if (codebook.size() == state.symbol_limit()) {
            fail(
                "store: row {} brings the symbol \"{}\" to zone {}, but a tolerance of {} lets "
                "a zone tell only {} apart; nothing was stored",
                first + row, excerpt(symbol), zone, state.options.tolerance, state.symbol_limit());
          }
          detail::make_room(added[zone], added[zone].size() + 1);
          return state.frequency_of(added[zone].emplace_back(codebook.add(symbol, hash, outgrown)));
        });
    return Cue{frequencies.data(), nullptr, zones, 1};
  };
  try {
    return state.neurons.store(context, records.rows(), std::ref(source), nullptr);
  } catch (...) {
    for (int zone = 0; zone < zones; ++zone) {
      for (const std::int32_t id : added[zone]) state.codebooks[zone].erase(id);
    }
    throw;
  }
}

Matches RecordMemory::find(Context& context, Fields cues, Match match) const {
  require_shape("recall", *records_, cues);
  CueReader reader(*records_, cues, match, context.threads());
  return records_->neurons.find(context, cues.rows(), std::ref(reader), match);
}

Matrix<Field> RecordMemory::recall(Context& context, Fields cues, Match match) const {
  return records(find(context, cues, match).neurons);
}

Active RecordMemory::active(Context& context, Fields cues, Match match) const {
  require_shape("recall", *records_, cues);
  CueReader reader(*records_, cues, match, context.threads());
  return records_->neurons.active(context, cues.rows(), std::ref(reader), match);
}

std::vector<std::int32_t> RecordMemory::remove(Fields records) {
  const StandardFloatMode mode;
  Records& state = *records_;
  require_whole("remove", state, records);
  CueReader reader(state, records, Match::all, 1);
  const Cue all = reader(0, records.rows());
  std::vector<Turn> turns(all.zones);
  std::vector<std::int32_t> neurons(records.rows());
  for (std::int64_t row = 0; row < records.rows(); ++row) {
    const Cue record = all + row;
    neurons[row] = state.neurons.trained().answer(record, {true, true}, false, turns.data()).neuron;
    if (neurons[row] < 0) continue;
    state.neurons.forget(neurons[row]);
    for (int zone = 0; zone < all.zones; ++zone) {
      release_if_unused(state, zone, state.id_of(record.frequency(zone, 0)));
    }
  }
  return neurons;
}

Matrix<Field> RecordMemory::records(std::span<const std::int32_t> neurons) const {
  const Records& state = *records_;
  const Population& trained = state.neurons.trained();
  Matrix<Field> records(std::ssize(neurons), state.options.zones);
  for (std::int64_t row = 0; row < records.rows(); ++row) {
    if (neurons[row] == -1) continue;
    state.neurons.require_trained("records", neurons[row]);
    const float* centres = trained.centres(neurons[row]);
    for (int zone = 0; zone < trained.zones(); ++zone) {
      records(row, zone) = state.codebooks[zone].symbol(state.id_of(centres[zone]));
    }
  }
  return records;
}

std::vector<std::int32_t> RecordMemory::trained_neurons() const {
  return records_->neurons.trained_neurons();
}
const RecordOptions& RecordMemory::options() const { return records_->options; }
std::int64_t RecordMemory::size() const { return records_->neurons.trained().size(); }
std::int64_t RecordMemory::symbol_limit() const { return records_->symbol_limit(); }

std::vector<std::int64_t> RecordMemory::symbols() const {
  std::vector<std::int64_t> counts(records_->codebooks.size());
  std::ranges::transform(records_->codebooks, counts.begin(), &Codebook::size);
  return counts;
}

std::int64_t RecordMemory::bytes() const {
  std::int64_t total = records_->neurons.bytes();
  for (const Codebook& codebook : records_->codebooks) total += codebook.bytes();
  return total;
}

}  // namespace cpn::ccn

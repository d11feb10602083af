// Memories as safetensors files, which docs/ccn.md describes. The index is built on loading.
#include <fmt/core.h>

#include "ccn/records.hpp"
#include "cpn/any_model.hpp"
#include "io/safetensors.hpp"
#include "network/float_mode.hpp"

namespace cpn::ccn {
namespace {

using detail::Safetensors;
using detail::StandardFloatMode;

constexpr std::string_view kNeuronFormat = "cpn-neuron-memory";
constexpr std::string_view kRecordFormat = "cpn-record-memory";
constexpr int kFormatVersion = 1;

/// A file, and the arrays that were made for it.
class Packed {
 public:
  explicit Packed(std::string_view format) { file.set_format(format, kFormatVersion); }

  template <class Values>
  void keep(const std::string& name, Values values) {
    const auto kept = std::make_shared<const Values>(std::move(values));
    arrays_.push_back(kept);
    if constexpr (requires { kept->view(); }) {
      file.add(name, kept->view());
    } else {
      file.add(name, *kept);
    }
  }

  /// As their bytes end to end, and where each ends.
  void keep_strings(const std::string& name, const std::vector<std::string_view>& strings) {
    std::vector<std::uint8_t> text;
    std::vector<std::int64_t> ends;
    for (const std::string_view string : strings) {
      text.insert(text.end(), string.begin(), string.end());
      ends.push_back(std::ssize(text));
    }
    keep(name + ".text", std::move(text));
    keep(name + ".ends", std::move(ends));
  }

  template <class T>
  void set(const std::string& key, T value) {
    file.metadata[key] = fmt::format("{}", value);
  }

  Safetensors file;

 private:
  std::vector<std::shared_ptr<const void>> arrays_;
};

/// Calls `take(index, string)` for each string that `keep_strings` wrote, and returns their number.
template <class Take>
std::int64_t read_strings(const Safetensors& file, const std::string& name, Take take) {
  const auto text = file.vector<std::uint8_t>(name + ".text");
  const std::string_view all = detail::as_text(std::as_bytes(std::span(text)));
  std::int64_t index = 0;
  std::int64_t start = 0;
  for (const std::int64_t end : file.vector<std::int64_t>(name + ".ends")) {
    if (end < start || end > std::ssize(all)) file.reject("its '" + name + "' are out of order");
    take(index++, all.substr(start, end - start));
    start = end;
  }
  return index;
}

template <class T>
Matrix<T> read_matrix(const Safetensors& file, const std::string& name, std::int64_t rows,
                      std::int64_t cols) {
  const auto shape = file.matrix_shape<T>(name);
  if ((rows != Safetensors::kAny && shape[0] != rows) || shape[1] != cols) {
    file.reject("its tensor '" + name + "' has the wrong shape");
  }
  Matrix<T> values(shape[0], cols);
  file.copy(name, values.view());
  return values;
}

/// Numbers that ascend from 0 on, and stay below `limit`.
std::vector<std::int32_t> read_numbers(const Safetensors& file, const std::string& name,
                                       std::int64_t limit) {
  auto numbers = file.vector<std::int32_t>(name);
  if (std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end() ||
      (!numbers.empty() && (numbers.front() < 0 || numbers.back() >= limit))) {
    file.reject("its '" + name + "' are out of order or range");
  }
  return numbers;
}

/// Options that are refused come from the file, so the file is at fault.
template <class Unpack>
auto unpack(const Safetensors& file, std::string_view format, Unpack read) {
  const StandardFloatMode mode;
  file.require_format(format, kFormatVersion);
  try {
    return read(file);
  } catch (const InvalidArgument& error) {
    file.reject(error.what());
  }
}

Packed pack(const NeuronMemory& memory) {
  const NeuronOptions& options = memory.options();
  Packed packed(kNeuronFormat);
  packed.set("zones", options.zones);
  packed.set("neurons", options.neurons);
  packed.set("outputs", options.outputs);
  packed.set("learners", name_of(options.learners));
  const auto add = [&](const std::string& state, const Sensitivity& sensitivity) {
    packed.set(state + ".tolerance", sensitivity.tolerance);
    packed.set(state + ".body_threshold", sensitivity.body_threshold);
    packed.file.add(state + ".zone_thresholds", sensitivity.zone_thresholds);
  };
  add("free", options.free);
  add("trained", options.trained);
  packed.file.add("free.centres", MatrixView(static_cast<const float*>(options.centres.data()),
                                             options.centres.rows(), options.zones));
  const std::vector<std::int32_t> neurons = memory.trained_neurons();
  packed.keep("neurons", neurons);
  packed.keep("centres", memory.centres(neurons));
  if (options.outputs > 0) packed.keep("outputs", memory.outputs(neurons));
  return packed;
}

Neurons read_neurons(const Safetensors& file) {
  const auto sensitivity = [&](const std::string& state) {
    return Sensitivity{file.number<float>(state + ".tolerance"),
                       file.vector<float>(state + ".zone_thresholds"),
                       file.number<float>(state + ".body_threshold")};
  };
  const auto zones = file.number<std::int64_t>("zones");
  const auto width = file.number<std::int64_t>("outputs");
  const auto starts = read_matrix<float>(file, "free.centres", Safetensors::kAny, zones);
  Neurons state({.zones = zones,
                 .neurons = file.number<std::int64_t>("neurons"),
                 .centres = starts,
                 .free = sensitivity("free"),
                 .trained = sensitivity("trained"),
                 .learners = parse<Learners>(file.text("learners")),
                 .outputs = width});
  const auto neurons = read_numbers(file, "neurons", state.capacity());
  const auto centres = read_matrix<float>(file, "centres", std::ssize(neurons), zones);
  const auto outputs =
      width > 0 ? read_matrix<float>(file, "outputs", std::ssize(neurons), width) : Matrix<float>();
  if (!std::ranges::all_of(centres.values(), [](float at) { return at >= 0 && at <= 1; }) ||
      !std::ranges::all_of(outputs.values(), [](float value) { return std::isfinite(value); })) {
    file.reject("one of its centres or outputs is out of range");
  }
  state.assign(neurons, centres.data(), outputs.data());
  return state;
}

// Symbols are numbered anew in the order in which records first have them. So the file depends on
// what the memory holds, and not on what it once held.
Packed pack(const Records& state) {
  const RecordOptions& options = state.options;
  Packed packed(kRecordFormat);
  packed.set("zones", options.zones);
  packed.set("neurons", options.neurons);
  packed.set("tolerance", options.tolerance);
  packed.keep_strings("names", {options.names.begin(), options.names.end()});
  const std::vector<std::int32_t> neurons = state.neurons.trained_neurons();
  Matrix<std::int32_t> records(std::ssize(neurons), options.zones);
  for (std::int64_t zone = 0; zone < options.zones; ++zone) {
    const Codebook& codebook = state.codebooks[zone];
    std::vector<std::int32_t> numbers(codebook.extent(), -1);
    std::vector<std::string_view> symbols;
    for (std::int64_t row = 0; row < records.rows(); ++row) {
      const std::int32_t id = state.id_of(state.neurons.trained().centres(neurons[row])[zone]);
      if (numbers[id] < 0) {
        numbers[id] = static_cast<std::int32_t>(symbols.size());
        symbols.push_back(codebook.symbol(id));
      }
      records(row, zone) = numbers[id];
    }
    packed.keep_strings(fmt::format("symbols.{}", zone), symbols);
  }
  packed.keep("neurons", neurons);
  packed.keep("records", std::move(records));
  return packed;
}

Records read_records(const Safetensors& file) {
  RecordOptions options = {.zones = file.number<std::int64_t>("zones"),
                           .neurons = file.number<std::int64_t>("neurons"),
                           .tolerance = file.number<float>("tolerance")};
  read_strings(file, "names",
               [&](std::int64_t, std::string_view name) { options.names.emplace_back(name); });
  Records state(options);
  const std::int64_t zones = state.options.zones;
  const auto neurons = read_numbers(file, "neurons", state.neurons.capacity());
  const auto records = read_matrix<std::int32_t>(file, "records", std::ssize(neurons), zones);
  Storage<float> centres(records.values().size());
  for (std::int64_t zone = 0; zone < zones; ++zone) {
    Codebook& codebook = state.codebooks[zone];
    Codebook::Outgrown outgrown;
    const auto add = [&](std::int64_t index, std::string_view symbol) {
      const std::uint32_t hash = Codebook::hash_of(symbol);
      if (index == state.symbol_limit() || codebook.find(symbol, hash) >= 0) {
        file.reject(fmt::format("zone {} has too many symbols, or one of them twice", zone));
      }
      codebook.add(symbol, hash, outgrown);
    };
    const std::int64_t symbols = read_strings(file, fmt::format("symbols.{}", zone), add);
    std::int64_t seen = 0;
    for (std::int64_t row = 0; row < records.rows(); ++row) {
      const std::int32_t id = records(row, zone);
      if (id < 0 || id > seen) file.reject("one of its records has a symbol out of order");
      seen += id == seen ? 1 : 0;
      centres[row * zones + zone] = state.frequency_of(id);
    }
    if (seen != symbols)
      file.reject(fmt::format("the records and symbols of zone {} differ", zone));
  }
  state.neurons.assign(neurons, centres.data(), nullptr);
  return state;
}

}  // namespace

void NeuronMemory::save(const std::filesystem::path& path) const { pack(*this).file.save(path); }
std::vector<std::byte> NeuronMemory::to_bytes() const { return pack(*this).file.to_bytes(); }

NeuronMemory NeuronMemory::load(const std::filesystem::path& path) {
  return NeuronMemory(unpack(Safetensors::load(path), kNeuronFormat, read_neurons));
}

NeuronMemory NeuronMemory::from_bytes(std::span<const std::byte> bytes) {
  return NeuronMemory(unpack(Safetensors::from_bytes(bytes), kNeuronFormat, read_neurons));
}

void RecordMemory::save(const std::filesystem::path& path) const {
  pack(*records_).file.save(path);
}
std::vector<std::byte> RecordMemory::to_bytes() const { return pack(*records_).file.to_bytes(); }

RecordMemory RecordMemory::load(const std::filesystem::path& path) {
  return RecordMemory(unpack(Safetensors::load(path), kRecordFormat, read_records));
}

RecordMemory RecordMemory::from_bytes(std::span<const std::byte> bytes) {
  return RecordMemory(unpack(Safetensors::from_bytes(bytes), kRecordFormat, read_records));
}

}  // namespace cpn::ccn

cpn::AnyModel cpn::load_any(const std::filesystem::path& path) {
  const detail::Source source = detail::read_file(path);
  const std::string format = detail::Safetensors::parse(source).text("format");
  // `load` names the file in its errors, but a pipe cannot be read again.
  const auto read = [&](auto load, auto from_bytes) -> AnyModel {
    return std::filesystem::is_regular_file(path) ? load(path) : from_bytes(source.bytes);
  };
  using namespace ccn;
  if (format == kNeuronFormat) return read(NeuronMemory::load, NeuronMemory::from_bytes);
  if (format == kRecordFormat) return read(RecordMemory::load, RecordMemory::from_bytes);
  if (format == "cpn-table") return read(TableModel::load, TableModel::from_bytes);
  return read(Network::load, Network::from_bytes);
}

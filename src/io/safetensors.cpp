// A file is the header's length in 8 bytes, the header in JSON, and the tensors without gaps.
// Our header opens with the checksum, whose digits so have a fixed place; it covers all other
// bytes.
#include "io/safetensors.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "io/shape.hpp"
#include "network/fail.hpp"

namespace cpn::detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kAlignment = 64;
constexpr std::string_view kOpening = R"({"__metadata__":{"checksum":"xxh3-64:)";
constexpr std::size_t kDigitsAt = kLengthBytes + kOpening.size();
constexpr std::size_t kDigits = 16;
/// The format's own limit.
constexpr std::size_t kMaxHeader = 100'000'000;
constexpr std::size_t kMaxTensors = 1 << 16;
constexpr std::int64_t kMaxEntryValues = 1 << 12;

/// In the order of `DType`.
constexpr std::array<std::string_view, 12> kDTypeNames = {
    "F32", "F64", "F16", "BF16", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64"};

std::string_view spell(DType dtype) { return kDTypeNames[static_cast<std::size_t>(dtype)]; }

/// @param pieces a file in order; the first holds the header
std::string checksum_of(std::span<const Bytes> pieces) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
  const auto take = [&](Bytes bytes) { XXH3_64bits_update(&state, bytes.data(), bytes.size()); };
  take(pieces[0].first(kDigitsAt));
  take(pieces[0].subspan(kDigitsAt + kDigits));
  std::ranges::for_each(pieces.subspan(1), take);
  return fmt::format("{:016x}", XXH3_64bits_digest(&state));
}

std::string_view header_of(const Source& source) {
  const std::string_view file = as_text(source.bytes);
  if (file.empty()) source.reject("it is empty");
  if (file.size() <= kLengthBytes || file[kLengthBytes] != '{') {
    source.reject("it is not a safetensors file, as cpn's models are");
  }
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), kLengthBytes);
  if (length > kMaxHeader) {
    source.reject(
        fmt::format("it is damaged: its header claims {} bytes, and safetensors allows {}", length,
                    kMaxHeader));
  }
  if (length > file.size() - kLengthBytes) {
    source.reject(fmt::format("it is truncated: it has {} bytes, and its header alone claims {}",
                              file.size(), length));
  }
  const std::string_view header = file.substr(kLengthBytes, length);
  if (!header.starts_with(kOpening) || header.size() < kOpening.size() + kDigits) {
    source.reject("it has no cpn checksum: another program wrote it, or it is damaged");
  }
  return header;
}

[[noreturn]] void reject_header(const Source& source) {
  source.reject("it is damaged: its header is not that of a safetensors file");
}

/// Calls `take(name, value)` for each entry of the header. None is kept, and nothing is nested or
/// numerous beyond need, so no header takes much more time or memory than its bytes.
template <class Take>
void for_each_entry(const Source& source, std::string_view header, Take take) {
  using Event = Json::parse_event_t;
  std::set<std::string> names;
  std::set<std::string> keys;
  std::string name;
  std::int64_t values = 0;
  const auto visit = [&](int depth, Event event, const Json& parsed) {
    const bool opens = event == Event::object_start || event == Event::array_start;
    if ((opens && (depth == 2) != (event == Event::array_start)) || (opens && depth > 2) ||
        (event == Event::value && depth < 2) || ++values > kMaxEntryValues) {
      reject_header(source);
    }
    if (event == Event::key &&
        !(depth == 1 ? names : keys).insert(parsed.get<std::string>()).second) {
      source.reject(
          fmt::format("it is damaged: its header has '{}' twice", parsed.get<std::string>()));
    }
    if (depth != 1) return true;
    if (event == Event::key) name = parsed.get<std::string>();
    if (names.size() > kMaxTensors + 1)
      source.reject(fmt::format("it has more than {} tensors", kMaxTensors));
    if (event != Event::object_end) return true;
    take(name, parsed);
    keys.clear();
    values = 0;
    return false;
  };
  try {
    std::ignore = Json::parse(header, visit);
  } catch (const Json::exception&) {
    reject_header(source);
  }
}

std::vector<std::int64_t> whole_numbers(const Source& source, const Json& list) {
  if (!std::all_of(list.begin(), list.end(),
                   [](const Json& item) { return item.is_number_integer(); })) {
    reject_header(source);
  }
  return list.get<std::vector<std::int64_t>>();
}

Safetensors::Tensor parse_tensor(const Source& source, const std::string& name, const Json& entry,
                                 Bytes data) {
  const auto* const named = std::ranges::find(kDTypeNames, entry.at("dtype").get<std::string>());
  if (named == kDTypeNames.end()) {
    source.reject(fmt::format("it is damaged: tensor '{}' has an unknown dtype", name));
  }
  const auto dtype = static_cast<DType>(named - kDTypeNames.begin());
  auto shape = whole_numbers(source, entry.at("shape"));
  const auto size = size_in_bytes(shape, size_of(dtype));
  const auto range = whole_numbers(source, entry.at("data_offsets"));
  if (!size || range.size() != 2 || range[0] < 0 || range[1] < range[0] ||
      range[1] - range[0] != *size) {
    source.reject(fmt::format("it is damaged: the shape and offsets of '{}' disagree", name));
  }
  if (range[1] > std::ssize(data)) {
    source.reject(fmt::format("it is truncated: tensor '{}' needs {} bytes, and {} are left", name,
                              *size, std::max<std::int64_t>(std::ssize(data) - range[0], 0)));
  }
  return {dtype, std::move(shape), data.subspan(range[0], *size)};
}

/// The format lets the header list the tensors in any order, but they must fill the data exactly.
void check_coverage(const Source& source, std::vector<Bytes> tensors, Bytes data) {
  std::ranges::sort(tensors, {}, [](Bytes bytes) { return std::pair(bytes.data(), bytes.size()); });
  for (const Bytes tensor : tensors) {
    if (tensor.data() != data.data())
      source.reject("it is damaged: its tensors overlap or leave a gap");
    data = data.subspan(tensor.size());
  }
  if (!data.empty()) {
    source.reject(fmt::format("it is damaged: {} bytes follow its tensors", data.size()));
  }
}

}  // namespace

std::vector<Bytes> Safetensors::lay_out(std::string& header) const {
  Json json;
  json["__metadata__"]["checksum"] = "xxh3-64:" + std::string(kDigits, '0');
  for (const auto& [key, value] : metadata) json["__metadata__"].emplace(key, value);

  // The widest elements come first, which aligns every tensor.
  std::vector<Bytes> pieces(1);
  std::size_t offset = 0;
  for (const std::int64_t width : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors_) {
      if (size_of(tensor.dtype) != width) continue;
      json[name] = {{"dtype", spell(tensor.dtype)},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + tensor.bytes.size()}}};
      offset += tensor.bytes.size();
      pieces.push_back(tensor.bytes);
    }
  }

  header = std::string(kLengthBytes, '\0') + json.dump();
  header.resize((header.size() + kAlignment - 1) / kAlignment * kAlignment, ' ');
  const std::uint64_t length = header.size() - kLengthBytes;
  if (length > kMaxHeader) {
    fail("save: the model's names and options take {} bytes, and safetensors allows {}", length,
         kMaxHeader);
  }
  std::memcpy(header.data(), &length, kLengthBytes);
  pieces[0] = std::as_bytes(std::span(header));
  checksum_of(pieces).copy(header.data() + kDigitsAt, kDigits);
  return pieces;
}

void Safetensors::save(const std::filesystem::path& path) const {
  OutputFile file(path);
  std::string header;
  for (const Bytes piece : lay_out(header)) file.write(piece);
  file.commit();
}

std::vector<std::byte> Safetensors::to_bytes() const {
  std::string header;
  const std::vector<Bytes> pieces = lay_out(header);
  std::size_t size = 0;
  for (const Bytes piece : pieces) size += piece.size();
  std::vector<std::byte> bytes;
  bytes.reserve(size);
  for (const Bytes piece : pieces) bytes.insert(bytes.end(), piece.begin(), piece.end());
  return bytes;
}

void Safetensors::seal(std::span<std::byte> file) {
  if (file.size() < kDigitsAt + kDigits) return;
  const Bytes whole = file;
  std::memcpy(file.data() + kDigitsAt, checksum_of({&whole, 1}).data(), kDigits);
}

Safetensors Safetensors::parse(Source source) {
  const std::string_view header = header_of(source);
  const Bytes data = source.bytes.subspan(kLengthBytes + header.size());
  Safetensors file;
  std::vector<Bytes> ranges;
  for_each_entry(source, header, [&](const std::string& name, const Json& entry) {
    if (name == "__metadata__") {
      entry.get_to(file.metadata);
    } else {
      ranges.push_back((file.tensors_[name] = parse_tensor(source, name, entry, data)).bytes);
    }
  });
  check_coverage(source, std::move(ranges), data);
  if (checksum_of({&source.bytes, 1}) != header.substr(kOpening.size(), kDigits)) {
    source.reject("it is damaged: its checksum does not match its content");
  }
  file.metadata.erase("checksum");
  file.source_ = std::move(source);
  return file;
}

void Safetensors::set_format(std::string_view format, int version) {
  metadata["format"] = format;
  metadata["format_version"] = std::to_string(version);
}

void Safetensors::require_format(std::string_view format, int newest) const {
  if (text("format") != format)
    reject(fmt::format("it holds a {}, not a {}", text("format"), format));
  const auto found = number<std::int64_t>("format_version");
  if (found < 1 || found > newest) {
    reject(fmt::format("it has format version {}, and cpn {} reads up to {}; use a newer cpn",
                       found, CPN_VERSION, newest));
  }
}

const std::string& Safetensors::text(const std::string& key) const {
  const auto found = metadata.find(key);
  if (found == metadata.end()) reject(fmt::format("its metadata has no '{}'", key));
  return found->second;
}

void Safetensors::keep_rows(const std::string& name, std::int64_t first, std::int64_t count) {
  if (!has(name)) reject(fmt::format("it has no tensor '{}'", name));
  Tensor& tensor = tensors_.at(name);
  if (tensor.shape.empty() || tensor.shape[0] < first + count) {
    reject(fmt::format("its tensor '{}' has too few rows", name));
  }
  const std::size_t row_bytes = tensor.bytes.size() / std::max<std::int64_t>(tensor.shape[0], 1);
  tensor.bytes = tensor.bytes.subspan(first * row_bytes, count * row_bytes);
  tensor.shape[0] = count;
}

const Safetensors::Tensor& Safetensors::find(const std::string& name, DType dtype,
                                             const std::vector<std::int64_t>& shape) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) reject(fmt::format("it has no tensor '{}'", name));
  const Tensor& tensor = found->second;
  const auto fits = [](std::int64_t got, std::int64_t need) { return need == kAny || got == need; };
  if (tensor.dtype != dtype || !std::ranges::equal(tensor.shape, shape, fits)) {
    reject(fmt::format("its tensor '{}' is {} [{}] and should be {} [{}]", name,
                       spell(tensor.dtype), fmt::join(tensor.shape, ", "), spell(dtype),
                       fmt::join(shape, ", ")));
  }
  return tensor;
}

}  // namespace cpn::detail

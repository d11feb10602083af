// A file is the header's length in 8 bytes, the header in JSON, and the tensors without gaps.
// Our header opens with the checksum, whose digits so have a fixed place; it covers all other
// bytes.
#include "io/safetensors.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "io/shape.hpp"

namespace cpn::detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kAlignment = 64;
constexpr std::string_view kOpening = R"({"__metadata__":{"checksum":"xxh3-64:)";
constexpr std::size_t kDigitsAt = kLengthBytes + kOpening.size();
constexpr std::size_t kDigits = 16;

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

/// @param rest the data from `offset` on, which is where the tensor must start
Safetensors::Tensor parse_tensor(const Source& source, const std::string& name, const Json& entry,
                                 std::int64_t offset, Bytes rest) {
  const auto* const named = std::ranges::find(kDTypeNames, entry.at("dtype").get<std::string>());
  if (named == kDTypeNames.end()) {
    source.reject(fmt::format("it is damaged: tensor '{}' has an unknown dtype", name));
  }
  const auto dtype = static_cast<DType>(named - kDTypeNames.begin());
  auto shape = entry.at("shape").get<std::vector<std::int64_t>>();
  const auto size = size_in_bytes(shape, size_of(dtype));
  const auto range = entry.at("data_offsets").get<std::vector<std::int64_t>>();
  if (!size || range.size() != 2 || range[0] != offset || range[1] < offset ||
      range[1] - offset != *size) {
    source.reject(fmt::format("it is damaged: the shape and offsets of '{}' disagree", name));
  }
  if (*size > std::ssize(rest)) {
    source.reject(fmt::format("it is truncated: tensor '{}' needs {} bytes, and {} are left", name,
                              *size, rest.size()));
  }
  return {dtype, std::move(shape), rest.first(*size)};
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

Safetensors Safetensors::parse(Source source) {
  const std::string_view header = header_of(source);
  const Bytes data = source.bytes.subspan(kLengthBytes + header.size());
  Safetensors file;
  std::int64_t offset = 0;
  try {
    const Json json = Json::parse(header);
    for (const auto& [name, entry] : json.items()) {
      if (name == "__metadata__") {
        entry.get_to(file.metadata);
        continue;
      }
      Tensor tensor = parse_tensor(source, name, entry, offset, data.subspan(offset));
      offset += std::ssize(tensor.bytes);
      file.tensors_[name] = std::move(tensor);
    }
  } catch (const Json::exception&) {
    source.reject("it is damaged: its header is not that of a safetensors file");
  }
  if (offset != std::ssize(data)) {
    source.reject(fmt::format("it is damaged: {} bytes follow its tensors", data.size() - offset));
  }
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

// IDX, the format of MNIST: two zero bytes, a type code, the number of axes, then each extent in
// four bytes and the values, all big-endian.
#include <optional>

#include "io/formats.hpp"

namespace cpn::detail {
namespace {

constexpr std::size_t kWord = 4;

std::optional<DType> dtype_named_by(std::byte code) {
  switch (std::to_integer<int>(code)) {
    case 0x08: return DType::uint8;
    case 0x09: return DType::int8;
    case 0x0B: return DType::int16;
    case 0x0C: return DType::int32;
    case 0x0D: return DType::float32;
    case 0x0E: return DType::float64;
    default: return {};
  }
}

}  // namespace

bool is_idx(Bytes bytes) {
  return bytes.size() >= kWord && bytes[0] == std::byte{0} && bytes[1] == std::byte{0} &&
         dtype_named_by(bytes[2]) && bytes[3] != std::byte{0};
}

Layout idx_layout(const Source& source) {
  const auto axes = std::to_integer<std::size_t>(source.bytes[3]);
  Layout layout = {.offset = kWord * (1 + axes),
                   .dtype = dtype_named_by(source.bytes[2]).value_or(DType::uint8),
                   .big_endian = true};
  if (source.bytes.size() < layout.offset) source.reject("it is truncated within its header");
  for (std::size_t at = kWord; at < layout.offset; at += kWord) {
    std::int64_t extent = 0;
    for (const std::byte digit : source.bytes.subspan(at, kWord)) {
      extent = extent << 8 | std::to_integer<int>(digit);
    }
    layout.shape.push_back(extent);
  }
  return layout;
}

}  // namespace cpn::detail

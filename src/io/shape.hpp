#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace cpn::detail {

/// `element` times the extents that a file claims, unless one is negative or the product of those
/// that are not 0 overflows.
inline std::optional<std::int64_t> size_in_bytes(std::span<const std::int64_t> shape,
                                                 std::int64_t element) {
  std::int64_t size = element;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) return {};
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(size, extent, &size)) {
      return {};
    }
  }
  return empty ? 0 : size;
}

}  // namespace cpn::detail

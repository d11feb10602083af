// .fvecs, .ivecs and .bvecs, the formats of the SIFT and GIST benchmarks.
#include <fmt/core.h>

#include <cstring>

#include "io/formats.hpp"
#include "network/model.hpp"

namespace cpn::detail {

constexpr std::int64_t kPrefix = sizeof(std::int32_t);

std::int64_t check_vecs(const Source& source, DType dtype) {
  const std::int64_t size = std::ssize(source.bytes);
  const auto width_at = [&](std::int64_t offset) {
    std::int32_t width = 0;
    std::memcpy(&width, source.bytes.data() + offset, kPrefix);
    return std::int64_t{width};
  };

  if (size < kPrefix) source.reject("it is truncated within the width of row 0");
  const std::int64_t cols = width_at(0);
  if (cols < 1 || cols > kMaxWidth) {
    source.reject(fmt::format("it is damaged: row 0 claims {} values, and a row has 1 to {}", cols,
                              kMaxWidth));
  }
  const std::int64_t row_bytes = kPrefix + cols * size_of(dtype);
  for (std::int64_t offset = 0; offset + kPrefix <= size; offset += row_bytes) {
    if (width_at(offset) != cols) {
      source.reject(fmt::format("row {} claims {} values, but row 0 has {}", offset / row_bytes,
                                width_at(offset), cols));
    }
  }
  return cols;
}

Array read_vecs(const Source& source, DType dtype) {
  const std::int64_t size = std::ssize(source.bytes);
  const std::int64_t cols = check_vecs(source, dtype);
  const std::int64_t row_bytes = kPrefix + cols * size_of(dtype);
  if (size % row_bytes != 0) {
    source.reject(fmt::format("it is truncated: row {} of {} values has {} of its {} bytes",
                              size / row_bytes, cols, size % row_bytes, row_bytes));
  }
  return {InputView(source.bytes.data() + kPrefix, dtype, size / row_bytes, cols,
                    row_bytes / size_of(dtype), 1),
          source.owner};
}

}  // namespace cpn::detail

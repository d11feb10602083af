// The values of a .npy or IDX file, as a view.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/formats.hpp"
#include "io/shape.hpp"
#include "network/model.hpp"
#include "network/storage.hpp"

namespace cpn::detail {
namespace {

/// As in NumPy.
constexpr std::size_t kMaxAxes = 64;

/// Replaces the source's bytes with `size` new ones, which `fill(old, fresh)` writes.
template <class Fill>
void rewrite(Source& source, std::size_t size, Fill fill) {
  const auto fresh = std::make_shared<Storage<std::byte>>(size);
  fill(source.bytes.data(), fresh->data());
  source.bytes = *fresh;
  source.owner = fresh;
}

template <std::size_t kWidth>
void swap_bytes(Source& values) {
  const std::size_t size = values.bytes.size();
  rewrite(values, size, [=](const std::byte* old, std::byte* fresh) {
    for (std::size_t at = 0; at < size; at += kWidth) {
      for (std::size_t i = 0; i < kWidth; ++i) fresh[at + i] = old[at + kWidth - 1 - i];
    }
  });
}

void to_little_endian(Source& values, std::int64_t width) {
  if (width == 2) swap_bytes<2>(values);
  if (width == 4) swap_bytes<4>(values);
  if (width == 8) swap_bytes<8>(values);
  if (width == 16) swap_bytes<16>(values);
}

/// Rounds to odd, so that rounding again gives the float32 nearest to `value` itself.
double narrow(long double value) {
  const auto nearest = static_cast<double>(value);
  const bool odd = (std::bit_cast<std::uint64_t>(nearest) & 1) != 0;
  return odd ? nearest : std::nexttoward(nearest, value);
}

void narrow_long_doubles(Source& values) {
  const std::size_t count = values.bytes.size() / sizeof(long double);
  rewrite(values, count * sizeof(double), [=](const std::byte* old, std::byte* fresh) {
    for (std::size_t i = 0; i < count; ++i) {
      long double wide = 0;
      std::memcpy(&wide, old + i * sizeof(wide), sizeof(wide));
      const double value = narrow(wide);
      std::memcpy(fresh + i * sizeof(value), &value, sizeof(value));
    }
  });
}

/// In Fortran order the second axis varies fastest across columns. This makes it the last.
void reorder_columns(Source& values, const std::vector<std::int64_t>& shape, std::int64_t cols) {
  const std::size_t column_bytes = values.bytes.size() / cols;
  rewrite(values, values.bytes.size(), [&](const std::byte* old, std::byte* fresh) {
    for (std::int64_t from = 0; from < cols; ++from) {
      std::int64_t rest = from;
      std::int64_t to = 0;
      for (const std::int64_t extent : std::span(shape).subspan(1)) {
        to = to * extent + rest % extent;
        rest /= extent;
      }
      std::memcpy(fresh + to * column_bytes, old + from * column_bytes, column_bytes);
    }
  });
}

void align(Source& values, std::int64_t width) {
  if (reinterpret_cast<std::uintptr_t>(values.bytes.data()) % width == 0) return;
  rewrite(values, values.bytes.size(), [&](const std::byte* /*old*/, std::byte* fresh) {
    std::ranges::copy(values.bytes, fresh);
  });
}

std::int64_t element_size(const Layout& layout) {
  return layout.long_double ? sizeof(long double) : size_of(layout.dtype);
}

std::int64_t columns_of(const Layout& layout) {
  return size_in_bytes(std::span(layout.shape).subspan(1), 1).value_or(0);
}

std::string spell_shape(const Layout& layout) {
  return fmt::format("[{}]", fmt::join(layout.shape, ", "));
}

}  // namespace

std::size_t file_size_of(const Source& source, const Layout& layout) {
  if (layout.shape.empty()) source.reject("it holds a single number, with no axis of rows");
  if (layout.shape.size() > kMaxAxes) {
    source.reject(
        fmt::format("it has {} axes, and cpn reads up to {}", layout.shape.size(), kMaxAxes));
  }
  const auto size = size_in_bytes(layout.shape, element_size(layout));
  if (!size)
    source.reject(fmt::format("it is damaged: its shape {} is impossible", spell_shape(layout)));
  const std::int64_t cols = columns_of(layout);
  // Rows without columns take no bytes, so a file could claim any number of them.
  if (cols > kMaxWidth || (cols == 0 && layout.shape[0] > 0)) {
    source.reject(fmt::format("its shape {} makes rows of {} values, and cpn reads 1 to {}",
                              spell_shape(layout), cols, kMaxWidth));
  }
  return layout.offset + *size;
}

void check_size(const Source& source, const Layout& layout, std::size_t size) {
  const std::size_t need = file_size_of(source, layout);
  if (need > size) {
    source.reject(fmt::format("it is truncated: its shape {} needs {} bytes, and it has {}",
                              spell_shape(layout), need - layout.offset, size - layout.offset));
  }
  if (need < size) {
    source.reject(fmt::format("more bytes follow its array of shape {}; keep one array to a file",
                              spell_shape(layout)));
  }
}

Array read_dense(const Source& source, const Layout& layout) {
  check_size(source, layout, source.bytes.size());
  Source values = source;
  values.bytes = source.bytes.subspan(layout.offset);
  const std::int64_t width = element_size(layout);
  const std::int64_t rows = layout.shape[0];
  const std::int64_t cols = columns_of(layout);

  if (!values.bytes.empty()) {
    if (layout.big_endian) to_little_endian(values, width);
    if (layout.long_double) narrow_long_doubles(values);
    if (layout.fortran_order && layout.shape.size() > 2)
      reorder_columns(values, layout.shape, cols);
    align(values, size_of(layout.dtype));
  }
  const std::int64_t row_stride = layout.fortran_order ? 1 : cols;
  const std::int64_t col_stride = layout.fortran_order ? rows : 1;
  return {InputView(values.bytes.data(), layout.dtype, rows, cols, row_stride, col_stride),
          values.owner};
}

}  // namespace cpn::detail

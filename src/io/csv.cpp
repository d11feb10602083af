#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/formats.hpp"
#include "network/storage.hpp"
#include "rules/input.hpp"

namespace cpn::detail {
namespace {

/// Room for any number and its separator.
constexpr int kCell = 32;

template <std::integral T>
char* print(char* out, T value) {
  return std::to_chars(out, out + kCell, value).ptr;
}

template <std::floating_point T>
char* print(char* out, T value) {
  if (std::isnan(value)) return std::copy_n("nan", 3, out);
  // Pixels and counts print several times faster as integers, and 100000 does not become 1e+05.
  if (std::abs(value) <= 0x1p24F) {
    const auto whole = static_cast<std::int32_t>(value);
    if (static_cast<T>(whole) == value && (whole != 0 || !std::signbit(value))) {
      return print(out, whole);
    }
  }
  return std::to_chars(out, out + kCell, value).ptr;
}

char* print(char* out, Float16 value) { return print(out, rules::to_float(value)); }
char* print(char* out, BFloat16 value) { return print(out, rules::to_float(value)); }

}  // namespace

void write_csv_rows(OutputFile& file, InputView rows) {
  Storage<char> block(kWriteBlock + kCell);
  char* out = block.data();
  const auto flush = [&] {
    file.write(std::string_view(block.data(), out - block.data()));
    out = block.data();
  };
  rules::with_element_type(rows.dtype(), rows.data(), [&](const auto* data) {
    for (std::int64_t r = 0; r < rows.rows(); ++r) {
      for (std::int64_t c = 0; c < rows.cols(); ++c) {
        out = print(out, data[r * rows.row_stride() + c * rows.col_stride()]);
        *out++ = c + 1 < rows.cols() ? ',' : '\n';
        if (out >= block.data() + kWriteBlock) flush();
      }
    }
  });
  flush();
}

}  // namespace cpn::detail

#include <cmath>
#include <utility>

#include "cpn/io.hpp"
#include "network/fail.hpp"
#include "rules/input.hpp"

namespace cpn {
namespace {

using detail::fail;

template <class T>
std::int64_t to_label(T value, std::int64_t row) {
  if constexpr (std::integral<T>) {
    if (std::in_range<std::int64_t>(value)) return static_cast<std::int64_t>(value);
    fail("labels: row {} holds {}, which is too large for int64", row, value);
  } else if constexpr (std::floating_point<T>) {
    if (std::trunc(value) == value && value >= -0x1p63 && value < 0x1p63) {
      return static_cast<std::int64_t>(value);
    }
    fail("labels: row {} holds {}, but a label is a whole number that fits int64", row, value);
  } else {
    return to_label(rules::to_float(value), row);
  }
}

}  // namespace

Matrix<float> to_floats(InputView values) {
  if (values.memory() != Memory::host) fail("to_floats: the view is not on the host");
  Matrix<float> floats(values.rows(), values.cols());
  rules::with_element_type(values.dtype(), values.data(), [&](const auto* data) {
    for (std::int64_t r = 0; r < values.rows(); ++r) {
      for (std::int64_t c = 0; c < values.cols(); ++c) {
        floats(r, c) = rules::to_float(data[r * values.row_stride() + c * values.col_stride()]);
      }
    }
  });
  return floats;
}

std::vector<std::int64_t> to_labels(InputView values) {
  if (values.memory() != Memory::host) fail("labels: the view is not on the host");
  if (values.cols() != 1) {
    fail("labels: got {} columns, but a row's label is one whole number", values.cols());
  }
  std::vector<std::int64_t> labels(values.rows());
  rules::with_element_type(values.dtype(), values.data(), [&](const auto* data) {
    for (std::int64_t r = 0; r < values.rows(); ++r) {
      labels[r] = to_label(data[r * values.row_stride()], r);
    }
  });
  return labels;
}

}  // namespace cpn

#include "table/outliers.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace cpn::detail {
namespace {

constexpr double kFar = 4;

/// The least few distinct values, ascending, and the first row of the least.
struct Least {
  static constexpr int kCount = 8;

  Least() { values.fill(std::numeric_limits<float>::infinity()); }

  void add(float value, std::int64_t at) {
    if (!(value < values.back())) return;
    auto* const place = std::ranges::lower_bound(values, value);
    if (*place == value) return;
    std::shift_right(place, values.end(), 1);
    *place = value;
    if (place == values.begin()) row = at;
  }

  /// @param top the greatest of all the values
  bool stands_apart(double top) const {
    const double next = values[1];
    return values.back() <= top && next - values[0] > kFar * (top - next);
  }

  std::array<float, kCount> values = {};
  std::int64_t row = 0;
};

}  // namespace

std::vector<Outlier> find_outliers(MatrixView<const float> values) {
  std::vector<Least> low(values.cols());
  std::vector<Least> high(values.cols());  // Of the negated values.
  for (std::int64_t r = 0; r < values.rows(); ++r) {
    for (std::int64_t c = 0; c < values.cols(); ++c) {
      low[c].add(values(r, c), r);
      high[c].add(-values(r, c), r);
    }
  }
  std::vector<Outlier> outliers;
  for (std::int64_t c = 0; c < values.cols(); ++c) {
    if (low[c].stands_apart(-high[c].values[0])) outliers.push_back({low[c].row, c});
    if (high[c].stands_apart(-low[c].values[0])) outliers.push_back({high[c].row, c});
  }
  return outliers;
}

}  // namespace cpn::detail

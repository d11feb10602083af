// A value far from the rest of its column, such as an undeclared -9999, sets that column's scale.
#pragma once

#include <vector>

#include "cpn/view.hpp"

namespace cpn::detail {

struct Outlier {
  std::int64_t row;  ///< the first that has the value
  std::int64_t col;
};

/// For each column that has one, its least or greatest value, if that lies several times as far
/// from all the others as those spread. Columns of a few distinct values have none.
std::vector<Outlier> find_outliers(MatrixView<const float> values);

}  // namespace cpn::detail

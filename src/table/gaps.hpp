// Outputs that training rows lack.
//
// A unit that has seen no value of an output would take its column's mean, whatever the inputs say.
// So each gap is first predicted from the nearest rows that have that output.
#pragma once

#include "table/cells.hpp"

namespace cpn::detail {

/// A copy of `y` in which only the columns that have no value at all still hold NaN.
/// @param x scaled, with a row for each row of `y`
Matrix<float> fill_from_neighbours(Context& context, const Cells& x, MatrixView<const float> y);

}  // namespace cpn::detail

// What the training rows say about new ones.
//
// A row lies nearer to the units than a new one would, since it has drawn one of them to itself. So
// each is judged by the network without it: each unit that it taught moves back to the mean of its
// other rows, and a unit that has no others, or that is the row itself or a replicate of it, is
// left out.
#pragma once

#include "rules/grid.hpp"
#include "table/cells.hpp"
#include "table/fitted.hpp"

namespace cpn::detail {

/// Sets the model's domain, and its k and blend to those asked for or else to those that err least.
///
/// @param x as the network learned from it
/// @param y likewise, with a class as its index; left out if there are no targets
/// @param reach the neighbourhood with which training ended
void calibrate(Context& context, const Cells& x, MatrixView<const float> y,
               const rules::Reach& reach, const TableOptions& options, Fitted& model);

/// `Predictions::distances` of a scaled row, from the score of one of its winners.
float distance_to(const Network& network, const float* row, std::int64_t observed,
                  std::int32_t unit, float score);

}  // namespace cpn::detail

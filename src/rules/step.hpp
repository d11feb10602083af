// The steps of online learning.
#pragma once

#include "rules/arithmetic.hpp"

namespace cpn::rules {

/// `weight + rate (target - weight)`, for instars and outstars alike.
///
/// A missing target moves nothing. A weight that has learned nothing yet is NaN, and takes the
/// target whole, as any weight does at rate 1.
CPN_RULE float step(float weight, float target, float rate) {
  const float gap = sub(target, weight);
  // Outputs of opposite sign near the end of the range have a gap that overflows.
  const float moved = magnitude_bits(gap) == kInfinityBits
                          ? fma(rate, target, mul(sub(1.0F, rate), weight))
                          : fma(rate, gap, weight);
  return is_nan(target) ? weight : is_nan(weight) || rate == 1 ? target : moved;
}

/// A tabulated rate that stands for 1 / wins, which only the walk itself can know.
inline constexpr float kInverseWins = 0;

/// @param wins the winner's count, this win included
CPN_RULE float rate_at(float tabulated, std::int64_t wins) {
  return tabulated == kInverseWins ? div(1.0F, static_cast<float>(wins)) : tabulated;
}

/// The conscience: a unit with more wins than this sits out the row that `seen` rows came before.
/// The unit with the fewest wins never does, since `share` is at least 1 / units.
///
/// @param share the part of all rows that a unit may win; 1 for no conscience
CPN_RULE std::int64_t allowed_wins(double share, std::int64_t seen) {
  return static_cast<std::int64_t>(mul(share, static_cast<double>(seen))) + 1;
}

}  // namespace cpn::rules

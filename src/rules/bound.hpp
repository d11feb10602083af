// How far a low-precision screen can be from the deciding cost. docs/exactness.md has the proof.
//
// Let c be any fixed centre. A unit is screened as w' = w - c, and a row as x' = x - c, or under
// `dot` as x' = x. With a and b their rounded copies,
//
//     cost = row.offset + unit_bias + product_factor * (a . b) +- error(row, unit).
//
// The bound covers the float32 subtraction of c, float32 sums for the lengths in any order with at
// most `dim` roundings, the deciding cost's own rounding, and 16 more float32 operations on numbers
// the size of these terms, with which a screen may evaluate and compare them. A screen that starts
// its accumulator from the bias adds that accumulation error itself. Rows have no missing
// component.
#pragma once

#include "rules/score.hpp"

namespace cpn::rules {

/// A vector v' and its rounded copy r, as float32 arithmetic measures them. Both must be free of
/// underflow: sum the squares after scaling, and take at least 2^-100.
struct Rounded {
  float length;    ///< |v'|
  float residual;  ///< |v' - r|
};

CPN_RULE bool centres_rows(Activation activation) { return activation != Activation::dot; }

CPN_RULE float product_factor(Activation activation) {
  return activation == Activation::euclidean ? -2.0F : -1.0F;
}

/// Between unit vectors, -x . w is |x - w|^2 / 2 - 1, so `cosine` is screened as a distance.
CPN_RULE float unit_bias(Activation activation, float length) {
  return activation == Activation::dot ? 0.0F
                                       : -0.5F * product_factor(activation) * length * length;
}

/// A row's side of the bound. It grows with both of a unit's measures, so their maxima over a group
/// of units bound the whole group.
struct RowBound {
  float offset;
  float per_length;
  float per_residual;
  float per_square;  ///< the same for every row
  float constant;

  CPN_RULE float error(Rounded unit) const {
    return (per_square * unit.length + per_length) * unit.length + per_residual * unit.residual +
           constant;
  }
};

/// The terms of the bound that all rows share.
struct Screening {
  Activation activation;
  int dim;
  float centre_length;  ///< |c|
  float accumulation;   ///< the error of summing a . b, relative to |a| |b|; 0 in integers

  /// @param row_dot_centre x . c, needed under `dot` alone
  CPN_RULE RowBound row_bound(Rounded row, float row_dot_centre) const {
    const auto width = static_cast<float>(dim);
    // Twice the first-order error of `dim` roundings and of the fixed few, relative.
    const float slack = (width + 32) * 0x1p-23F;
    const float factor = -product_factor(activation) * (1 + 4 * slack);
    const float rounded_length = row.length + row.residual;
    const float per_rounded = (accumulation + 2 * slack) * rounded_length;
    RowBound bound = {.offset = unit_bias(activation, row.length),
                      .per_length = factor * (row.residual + per_rounded),
                      .per_residual = factor * (rounded_length + per_rounded),
                      .per_square = 0,
                      .constant = (width + 32) * 0x1p-126F};  // Underflow, wherever it happens.
    if (activation == Activation::dot) {
      bound.offset = -row_dot_centre;
      bound.constant += 2 * slack * row.length * centre_length;
      return bound;
    }
    bound.per_square = factor * slack;
    bound.constant += bound.per_square * row.length * row.length;
    if (activation == Activation::cosine) {
      // The score's rounding, and both vectors' distance from length 1: sums in 16 chains.
      bound.offset -= 1;
      bound.constant += (width / kChains + 16) * 0x1p-22F;
    }
    return bound;
  }
};

/// The widest row for which the first-order analysis above holds with room to spare.
inline constexpr int kMaxScreenedDim = 1 << 16;

}  // namespace cpn::rules

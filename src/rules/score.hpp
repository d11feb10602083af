// The deciding scores, and the order of winners.
//
// A sum over components has one order: component i joins chain i mod 16 by an fma, and the chains
// are added at strides 8, 4, 2 and 1. The rules take that sum as a policy, `Sum::of(dim, step)`,
// where `step(i, chain)` returns the chain with component i in it. `SerialSum` defines it; a GPU
// gives each chain a lane.
#pragma once

#include "cpn/options.hpp"
#include "rules/arithmetic.hpp"

namespace cpn::rules {

inline constexpr int kChains = 16;

struct SerialSum {
  template <class Step>
  static CPN_RULE float of(int dim, Step step) {
    float chains[kChains] = {};
    for (int i = 0; i < dim; ++i) chains[i % kChains] = step(i, chains[i % kChains]);
    for (int stride = kChains / 2; stride > 0; stride /= 2) {
      for (int c = 0; c < stride; ++c) chains[c] = add(chains[c], chains[c + stride]);
    }
    return chains[0];
  }
};

/// `value` where the row's component `x` is observed, and 0, which changes no sum, where it is NaN.
CPN_RULE float observed(float x, float value) { return is_nan(x) ? 0.0F : value; }

template <class Sum>
CPN_RULE float squared_distance(const float* x, const float* w, int dim) {
  return Sum::of(dim, [=](int i, float chain) {
    const float difference = observed(x[i], sub(x[i], w[i]));
    return fma(difference, difference, chain);
  });
}

/// What takes the observed part of a unit-length instar back to length 1: `w * boost / length`.
struct PartialLength {
  float boost;   ///< a power of two, so that the squares of a faint part do not underflow
  float length;  ///< 1 if that part is null, which so scores 0
};

/// A sum of squares this large needs no boost.
inline constexpr float kPlainSquares = 0x1p-80F;

template <class Sum>
CPN_RULE PartialLength partial_length(const float* x, const float* w, int dim) {
  const auto squares = [=](float boost) {
    return Sum::of(dim, [=](int i, float chain) {
      const float value = observed(x[i], mul(w[i], boost));
      return fma(value, value, chain);
    });
  };
  const float plain = squares(1.0F);
  if (plain >= kPlainSquares) return {1.0F, sqrt(plain)};
  const float boosted = squares(0x1p100F);
  return {0x1p100F, boosted > 0 ? sqrt(boosted) : 1.0F};
}

/// A row's cost for a unit: its score, signed so that the lowest wins. It is never -0.
///
/// @param x       normalised already under `cosine`
/// @param partial whether `x` holds a NaN
template <class Sum>
CPN_RULE float cost(Activation activation, const float* x, const float* w, int dim, bool partial) {
  if (activation == Activation::euclidean) return squared_distance<Sum>(x, w, dim);
  const bool rescale = partial && activation == Activation::cosine;
  const PartialLength part = rescale ? partial_length<Sum>(x, w, dim) : PartialLength{1, 1};
  const float product = Sum::of(dim, [=](int i, float chain) {
    return fma(observed(x[i], x[i]), mul(w[i], part.boost), chain);
  });
  return sub(0.0F, rescale ? div(product, part.length) : product);
}

/// Turns a cost into the score that users see, and a score into its cost.
CPN_RULE float flip(Activation activation, float value) {
  return activation == Activation::euclidean ? value : sub(0.0F, value);
}

/// A cost above a unit number. The lower key wins, so equal costs go to the lower unit.
using Key = std::uint64_t;

/// A place that no unit takes: unit -1 at infinite cost, which every real key beats.
inline constexpr Key kNoWinner = 0xFF800000FFFFFFFFULL;

CPN_RULE Key make_key(float cost, std::int32_t unit) {
  const auto bits = bit_cast<std::uint32_t>(cost);
  const std::uint32_t ordered = bits ^ ((0U - (bits >> 31)) | kSignBit);
  return Key{ordered} << 32 | static_cast<std::uint32_t>(unit);
}

CPN_RULE std::int32_t unit_of(Key key) { return static_cast<std::int32_t>(key & 0xFFFFFFFFU); }

CPN_RULE float cost_of(Key key) {
  const auto ordered = static_cast<std::uint32_t>(key >> 32);
  return bit_cast<float>(ordered ^ (((ordered >> 31) - 1U) | kSignBit));
}

CPN_RULE float score_of(Activation activation, Key key) {
  return key == kNoWinner ? not_a_number() : flip(activation, cost_of(key));
}

/// A unit's entry in a row's competition. Its ceiling is the highest cost that it admits: infinity
/// without a threshold, and minus infinity once it is removed.
CPN_RULE Key entry(float cost, float ceiling, std::int32_t unit) {
  return cost <= ceiling ? make_key(cost, unit) : kNoWinner;
}

}  // namespace cpn::rules

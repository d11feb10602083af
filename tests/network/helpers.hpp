// What the tests of this folder share.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "cpn/cpn.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"

namespace cpn::test {

using Floats = Matrix<float>;
using Units = Matrix<std::int32_t>;
using Numbers = std::vector<std::int32_t>;

inline constexpr Activation kActivations[] = {Activation::euclidean, Activation::cosine,
                                              Activation::dot};
inline constexpr Search kSearches[] = {Search::automatic, Search::screen, Search::direct};
inline constexpr Rule kRules[] = {Rule::batch, Rule::minibatch, Rule::online};

inline Context reference() { return Context({.device = "reference"}); }

/// One value to a row.
template <class T = float>
Matrix<T> column(std::initializer_list<std::type_identity_t<T>> values) {
  return Matrix<T>(MatrixView<const T>(values.begin(), std::ssize(values), 1));
}

/// As outstars, this makes a recall return its shares.
inline Floats identity(std::int64_t size) {
  Floats matrix(size, size);
  for (std::int64_t i = 0; i < size; ++i) matrix(i, i) = 1;
  return matrix;
}

inline Floats scaled(Floats values, float factor) {
  for (float& value : values.values()) value *= factor;
  return values;
}

template <class T>
std::vector<T> to_vector(std::span<const T> values) {
  return {values.begin(), values.end()};
}

inline bool all_finite(MatrixView<const float> values) {
  const Floats copy(values);
  return std::ranges::all_of(copy.values(), [](float value) { return std::isfinite(value); });
}

/// Every result of one recall from x.
struct Answer {
  Winners winners;
  Floats y;
};

inline Answer answer(const Network& net, Context& context, InputView x,
                     const RecallOptions& options) {
  Answer all = {{Units(x.rows(), options.k), Floats(x.rows(), options.k)},
                Floats(x.rows(), net.outputs())};
  net.recall_into(context, {.x = x},
                  {.units = all.winners.units, .scores = all.winners.scores, .y = all.y}, options);
  return all;
}

inline ::testing::AssertionResult same_bits(const Answer& actual, const Answer& expected) {
  if (auto same = same_bits(actual.winners, expected.winners); !same) return same;
  return same_bits(actual.y, expected.y) << " in the outputs";
}

}  // namespace cpn::test

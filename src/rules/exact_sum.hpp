// Sums over rows, in integers, so that their order cannot matter.
//
// Every finite float32 is a whole multiple of 2^-149. A sum keeps that whole number as signed
// base-2^32 digits, each in 64 bits, so that 2^31 - 1 values can be added without a carry. Any way
// of splitting values into digits below 2^32 gives the same total, and so the same mean.
#pragma once

#include "rules/arithmetic.hpp"

namespace cpn::rules {

inline constexpr int kDigitBits = 32;
inline constexpr int kDigits = 9;
inline constexpr std::int64_t kMaxSummedRows = 0x7FFFFFFF;

/// A value as `low` in digit `digit` and `high` in the next.
struct Split {
  int digit;
  std::int64_t low;
  std::int64_t high;
};

/// The digit that holds the lowest bit of a finite value's significand.
CPN_RULE int lowest_digit(std::uint32_t magnitude) {
  const auto exponent = static_cast<int>(magnitude >> 23);
  return (exponent == 0 ? 0 : exponent - 1) / kDigitBits;
}

CPN_RULE Split split(float value) {
  const std::uint32_t magnitude = magnitude_bits(value);
  const std::uint32_t shift = magnitude >> 23 == 0 ? 0 : (magnitude >> 23) - 1;
  const std::uint64_t whole = std::uint64_t{magnitude - (shift << 23)} << shift % kDigitBits;
  const std::int64_t sign = value < 0 ? -1 : 1;
  return {lowest_digit(magnitude), sign * static_cast<std::int64_t>(whole & 0xFFFFFFFFU),
          sign * static_cast<std::int64_t>(whole >> kDigitBits)};
}

/// 2^(32 digit - 149), what one count in that digit is worth.
CPN_RULE double digit_weight(int digit) {
  return bit_cast<double>(static_cast<std::uint64_t>(1023 - 149 + kDigitBits * digit) << 52);
}

/// The nearest double to a sum, all of whose digits outside [first, last] are 0.
///
/// @param digits digit i is `digits[i * stride]`
CPN_RULE double rounded_sum(const std::int64_t* digits, std::int64_t stride, int first, int last) {
  // The top digits go into 128 bits until they hold more than a double does. The digits below them
  // carry into that, and beyond the carry it only matters whether anything is left of them.
  __extension__ using Wide = __int128;
  constexpr Wide kEnough = Wide{1} << 90;
  Wide top = digits[last * stride];
  int lowest = last;
  while (lowest > first && top < kEnough && top > -kEnough) {
    top = top * (Wide{1} << kDigitBits) + digits[--lowest * stride];
  }
  std::int64_t carry = 0;
  bool inexact = false;
  for (int digit = first; digit < lowest; ++digit) {
    const std::int64_t value = digits[digit * stride] + carry;
    inexact = inexact || (value & 0xFFFFFFFF) != 0;
    carry = value >> kDigitBits;
  }
  top += carry;
  // Rounding to odd on the way down to 64 bits lets the conversion round as if once.
  double weight = digit_weight(lowest);
  while (top != static_cast<std::int64_t>(top)) {
    inexact = inexact || (top & 0xFF) != 0;
    top >>= 8;
    weight = mul(weight, 256.0);
  }
  return mul(static_cast<double>(static_cast<std::int64_t>(top) | (inexact ? 1 : 0)), weight);
}

/// One sum, a value at a time.
struct ExactSum {
  std::int64_t digits[kDigits] = {};
  std::int64_t count = 0;

  /// Skips NaN.
  CPN_RULE void add(float value) {
    if (is_nan(value)) return;
    const Split parts = split(value);
    digits[parts.digit] += parts.low;
    digits[parts.digit + 1] += parts.high;
    ++count;
  }

  CPN_RULE double total() const { return rounded_sum(digits, 1, 0, kDigits - 1); }
};

/// The mean of `count` values with that sum; NaN if there were none.
CPN_RULE float mean_of(double sum, std::int64_t count) {
  return count == 0 ? not_a_number() : static_cast<float>(div(sum, static_cast<double>(count)));
}

}  // namespace cpn::rules

// The scalar rules that every backend shares, each against an oracle that shares no code with it.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "rules/exact_sum.hpp"
#include "rules/input.hpp"
#include "rules/shares.hpp"
#include "rules/step.hpp"
#include "support/data.hpp"

namespace cpn::test {
namespace {

std::uint32_t bits(float value) { return std::bit_cast<std::uint32_t>(value); }

/// A finite value with its exponent field in [low, high].
float random_float(Random& random, std::int64_t low = 0, std::int64_t high = 254) {
  const auto exponent = static_cast<std::uint32_t>(random.between(low, high));
  return std::bit_cast<float>(static_cast<std::uint32_t>(random.bits() & 0x807FFFFFU) | exponent
                                                                                            << 23);
}

/// The sum of `times` copies of `values` as a 352-bit numeral, which `strtod` rounds correctly.
double schoolbook_sum(const std::vector<float>& values, std::int64_t times) {
  std::array<std::int64_t, 352> columns = {};  // Column i counts 2^(i - 149).
  for (const float value : values) {
    double rest = std::ldexp(std::abs(double{value}), 149);
    while (rest > 0) {
      const int column = std::ilogb(rest);
      columns[column] += value < 0 ? -times : times;
      rest -= std::ldexp(1.0, column);
    }
  }
  for (const int sign : {1, -1}) {
    std::string numeral = "p-149";
    std::int64_t carry = 0;
    for (std::size_t first = 0; first < columns.size(); first += 4) {
      for (int i = 0; i < 4; ++i) carry += sign * columns[first + i] * (1 << i);
      numeral.insert(0, 1, "0123456789abcdef"[carry & 15]);
      carry >>= 4;
    }
    if (carry == 0) return sign * std::strtod(("0x" + numeral).c_str(), nullptr);
  }
  return kNaN;
}

double exact_sum(const std::vector<float>& values, std::int64_t times = 1) {
  constexpr int kStride = 2;
  std::int64_t digits[rules::kDigits * kStride] = {};
  int first = rules::kDigits;
  int last = 0;
  for (const float value : values) {
    const rules::Split split = rules::split(value);
    digits[split.digit * kStride] += times * split.low;
    digits[(split.digit + 1) * kStride] += times * split.high;
    first = std::min(first, split.digit);
    last = std::max(last, split.digit + 1);
  }
  const double sum = rules::rounded_sum(digits, kStride, first, last);
  EXPECT_EQ(sum, rules::rounded_sum(digits, kStride, 0, rules::kDigits - 1));
  return sum;
}

TEST(ExactSum, OneValueComesBack) {
  Random random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const float value = random_float(random);
    ASSERT_EQ(exact_sum({value}), value);
  }
  for (const float value : {0.0F, FLT_TRUE_MIN, -FLT_TRUE_MIN, FLT_MIN, FLT_MAX, -FLT_MAX}) {
    EXPECT_EQ(exact_sum({value}), value);
  }
}

TEST(ExactSum, IsTheNearestDouble) {
  for (int seed = 0; seed < seed_count(4000); ++seed) {
    Random random(seed);
    const std::int64_t low = random.between(0, 254);
    const std::int64_t high = random.between(low, 254);
    std::vector<float> values;
    for (std::int64_t left = random.between(1, 30); left > 0; --left) {
      values.push_back(random_float(random, low, high));
      if (random.chance(0.5)) values.push_back(-values.back());
    }
    const std::int64_t times = random.chance(0.5) ? 1 : rules::kMaxSummedRows / std::ssize(values);
    ASSERT_EQ(exact_sum(values, times), schoolbook_sum(values, times)) << "seed " << seed;
  }
}

TEST(ExactSum, TheFaintestValueBreaksATie) {
  for (int exponent = -90; exponent <= 127; ++exponent) {
    for (const float sign : {1.0F, -1.0F}) {
      const float large = std::ldexp(sign, exponent);
      const float half_step = std::ldexp(sign, exponent - 53);
      const float faint = sign * FLT_TRUE_MIN;
      ASSERT_EQ(exact_sum({large, half_step}), large);
      ASSERT_EQ(exact_sum({large, half_step, -faint}), large);
      ASSERT_EQ(exact_sum({large, half_step, faint}), large + 2.0 * half_step);
    }
  }
}

TEST(ExactSum, TheMostRowsOfOneValueHaveThatMean) {
  for (std::uint32_t exponent = 0; exponent < 255; ++exponent) {
    const auto value = std::bit_cast<float>(exponent << 23 | 0x7FFFFFU);
    for (const float signed_value : {value, -value}) {
      const double sum = exact_sum({signed_value}, rules::kMaxSummedRows);
      ASSERT_EQ(rules::mean_of(sum, rules::kMaxSummedRows), signed_value);
    }
  }
  EXPECT_TRUE(std::isnan(rules::mean_of(0, 0)));
}

TEST(Key, OrdersByCostAndThenByUnit) {
  Random random(2);
  const auto draw = [&] {
    return random.chance(0.5) ? random_float(random) + 0.0F
                              : random.pick({0.0F, FLT_TRUE_MIN, -FLT_TRUE_MIN, FLT_MAX, -FLT_MAX});
  };
  for (int trial = 0; trial < 50000; ++trial) {
    const std::pair a(draw(), random.pick({0, 1, 77, INT32_MAX}));
    const std::pair b(draw(), random.pick({0, 1, 77, INT32_MAX}));
    const rules::Key key = rules::make_key(a.first, a.second);
    ASSERT_EQ(key < rules::make_key(b.first, b.second), a < b);
    ASSERT_LT(key, rules::kNoWinner);
    ASSERT_EQ(bits(rules::cost_of(key)), bits(a.first));
    ASSERT_EQ(rules::unit_of(key), a.second);
  }
}

TEST(Key, AnEmptyPlaceIsUnitMinusOneWithNoScore) {
  EXPECT_EQ(rules::unit_of(rules::kNoWinner), -1);
  EXPECT_TRUE(std::isnan(rules::score_of(Activation::dot, rules::kNoWinner)));
}

TEST(Key, ACeilingAdmitsCostsUpToItself) {
  EXPECT_EQ(rules::entry(2, 2, 7), rules::make_key(2, 7));
  EXPECT_EQ(rules::entry(std::nextafter(2.0F, 3.0F), 2, 7), rules::kNoWinner);
  EXPECT_EQ(rules::entry(-FLT_MAX, -kInfinity, 7), rules::kNoWinner);
}

// A cost of -0 would sort before +0, and so break the tie by sign rather than by unit.
TEST(Key, NoCostIsNegativeZero) {
  const float x[] = {1e-30F, 0};
  for (const float first : {0.0F, -0.0F, 1e-30F, -1e-30F}) {
    const float w[] = {first, -1};
    EXPECT_EQ(bits(rules::cost<rules::SerialSum>(Activation::dot, x, w, 2, false)), 0U);
  }
}

TEST(Input, EveryFloat16IsReadExactly) {
  for (int pattern = 0; pattern < 0x10000; ++pattern) {
    const int exponent = pattern >> 10 & 31;
    const auto fraction = static_cast<float>(pattern & 1023);
    const float value = rules::to_float(Float16{static_cast<std::uint16_t>(pattern)});
    if (exponent == 31 && fraction != 0) {
      ASSERT_TRUE(std::isnan(value)) << pattern;
      continue;
    }
    const float magnitude = exponent == 31  ? kInfinity
                            : exponent == 0 ? std::ldexp(fraction, -24)
                                            : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(bits(value), bits(pattern < 0x8000 ? magnitude : -magnitude)) << pattern;
  }
  EXPECT_EQ(rules::to_float(BFloat16{0xC049}), -3.140625F);
}

TEST(Input, TheLargestValuesKeepEveryScoreFinite) {
  for (const int dim : {1, 3, 16, 1000, 100000}) {
    const float largest = rules::largest_value(dim);
    const std::vector<float> x(dim, largest);
    const std::vector<float> w(dim, -largest);
    EXPECT_LT(rules::squared_distance<rules::SerialSum>(x.data(), w.data(), dim), FLT_MAX / 16);
    EXPECT_EQ(rules::check_value(-largest, largest, false), rules::Fault::none);
    EXPECT_EQ(rules::check_value(-std::nextafter(largest, FLT_MAX), largest, false),
              rules::Fault::too_large);
  }
}

TEST(Input, RowsOfAnyScaleNormalise) {
  for (int exponent = -149; exponent <= 125; ++exponent) {
    const float x[] = {std::ldexp(3.0F, exponent), kNaN, std::ldexp(-4.0F, exponent)};
    const rules::Normaliser normalise = rules::normaliser<rules::SerialSum>(x, 3, -x[2]);
    ASSERT_EQ(normalise(x[0]), 0.6F) << exponent;
    ASSERT_EQ(normalise(x[2]), -0.8F) << exponent;
  }
}

/// The shares of all of `instar`'s units for a row at the origin, in order of distance.
std::vector<float> shares_at_origin(Blend blend, const Matrix<float>& instar) {
  const auto count = static_cast<int>(instar.rows());
  const auto dim = static_cast<int>(instar.cols());
  const std::vector<float> x(dim);
  std::vector<rules::Key> keys(count);
  for (int unit = 0; unit < count; ++unit) {
    keys[unit] = rules::make_key(
        rules::squared_distance<rules::SerialSum>(x.data(), instar.row(unit), dim), unit);
  }
  std::ranges::sort(keys);
  std::vector<double> scratch(rules::share_scratch(blend, count));
  std::vector<float> shares(count);
  rules::find_shares<rules::SerialTeam>(
      blend, {Activation::euclidean, x.data(), false, instar.data(), dim, keys.data(), count},
      scratch.data(), shares.data());
  return shares;
}

TEST(Shares, SumToOneAtAnyScaleAndRank) {
  for (int seed = 0; seed < seed_count(2000); ++seed) {
    Random random(seed);
    const std::int64_t count = random.between(1, 40);
    Matrix<float> instar =
        make_data(random.pick({Data::gaussian, Data::duplicates, Data::clusters, Data::lattice}),
                  count, random.pick({1, 2, 3, 50}), seed);
    const int exponent = random.pick({-80, -74, -70, -64, -20, 0, 54});
    for (float& value : instar.values()) value = std::ldexp(value, exponent);
    for (const Blend blend : {Blend::inverse_distance, Blend::barycentric}) {
      const std::vector<float> shares = shares_at_origin(blend, instar);
      double size = 0;
      for (const float share : shares) size += std::abs(share);
      ASSERT_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0), 1, count * FLT_EPSILON * size)
          << "seed " << seed;
      // The ridge bounds the system's condition number by 1001, and so the shares' size.
      ASSERT_LE(size, std::sqrt(1001.0)) << "seed " << seed;
    }
  }
}

TEST(Shares, ProportionalSurvivesScoresWhoseSumOverflows) {
  const rules::Key keys[] = {rules::make_key(-FLT_MAX, 0), rules::make_key(-FLT_MAX, 1),
                             rules::make_key(FLT_MAX, 2)};
  std::vector<float> shares(3);
  rules::proportional_shares(keys, 3, shares.data());
  EXPECT_EQ(shares, (std::vector<float>{0.5F, 0.5F, 0}));
}

TEST(Shares, AWholeShareCopiesEvenTheSignOfZero) {
  for (const float value : {0.0F, -0.0F, FLT_TRUE_MIN, -FLT_MAX}) {
    EXPECT_EQ(bits(rules::mix(rules::mix(rules::kEmptyOutput, 1, value), 0, 5)), bits(value));
  }
}

TEST(Step, StaysBetweenTheWeightAndItsTarget) {
  Random random(3);
  for (int trial = 0; trial < 100000; ++trial) {
    const int lowest = random.pick({0, 120, 253});
    const float weight = random_float(random, lowest);
    const float target = random_float(random, lowest);
    const float rate = random.pick({1e-9F, 0.1F, 0.5F, std::nextafter(1.0F, 0.0F)});
    const float moved = rules::step(weight, target, rate);
    ASSERT_GE(moved, std::min(weight, target));
    ASSERT_LE(moved, std::max(weight, target));
    ASSERT_EQ(rules::step(weight, target, 1), target);
  }
}

TEST(Step, SkipsAMissingTargetAndStartsAtTheFirst) {
  EXPECT_EQ(rules::step(2, 6, 0.25F), 3);
  EXPECT_EQ(rules::step(2, kNaN, 0.25F), 2);
  EXPECT_EQ(rules::step(kNaN, 6, 0.25F), 6);
}

TEST(Step, TheConscienceNeverBenchesEveryUnit) {
  for (std::int64_t units = 1; units < 300; ++units) {
    for (std::int64_t seen = 0; seen < 3000; ++seen) {
      ASSERT_GE(rules::allowed_wins(1.0 / static_cast<double>(units), seen), seen / units);
    }
  }
}

}  // namespace
}  // namespace cpn::test

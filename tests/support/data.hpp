// Seeded test data. A seed gives the same values with any standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <random>
#include <string_view>

#include "cpn/matrix.hpp"

namespace cpn::test {

inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  /// In [0, 1).
  double uniform();
  double normal();
  bool chance(double probability) { return uniform() < probability; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

/// Kinds of data. Every kind is valid under every activation: no row is null, huge or faint.
enum class Data : std::uint8_t {
  gaussian,
  offset,      ///< a spread of 1 around 1000, where the expanded form of a distance cancels
  clusters,    ///< five tight ones, whose members a screen cannot tell apart
  duplicates,  ///< seven distinct rows
  lattice,     ///< small whole numbers, so that distinct rows tie
  row_scales,  ///< rows from 1e-6 to 1e6 long
  col_scales,  ///< columns from 1e-6 to 1e6 wide
  outliers,    ///< one row in 50 is 1e5 times as long
  sparse,      ///< nine values in ten are 0
  denormals,   ///< half of the values are denormal
};
inline constexpr int kDataKinds = 10;

std::string_view name_of(Data kind);

/// Rows of one kind and width come from one distribution, whatever the seed.
Matrix<float> make_data(Data kind, std::int64_t rows, std::int64_t cols, std::uint64_t seed);

inline Matrix<float> gaussian(std::int64_t rows, std::int64_t cols, std::uint64_t seed) {
  return make_data(Data::gaussian, rows, cols, seed);
}

/// `values` with about that `share` of them NaN.
Matrix<float> with_gaps(Matrix<float> values, double share, std::uint64_t seed);

/// How many seeds a property test tries: `usual`, times the environment's CPN_TEST_EFFORT.
int seed_count(int usual);

}  // namespace cpn::test

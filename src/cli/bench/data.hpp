// The shapes that are timed, and their data.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "cpn/matrix.hpp"

namespace cpn::bench {

enum class Source : std::uint8_t {
  gaussian,
  uniform,
  clusters,    ///< 64 Gaussian centres, each with a spread of a tenth: hard on a screen
  fashion,     ///< Fashion-MNIST
  duplicates,  ///< Gaussian queries against 4 distinct rows, which no screen can tell apart
  outlier,     ///< Gaussian, but one stored row is a million times as long
};
inline constexpr std::array<std::string_view, 6> kSourceNames = {
    "gaussian", "uniform", "clusters", "fashion", "duplicates", "outlier"};

struct Shape {
  std::int64_t rows;
  std::int64_t units;
  std::int64_t dim;
  Source source = Source::gaussian;

  /// From "200000x1024x128". @throws InvalidArgument
  static Shape parse(std::string_view text);

  /// With `scale` times the rows and units, but 64 rows and 32 units at least if it had as many.
  Shape scaled(double scale) const;
  /// "200000x1024x128" or "8192x65536x128-clusters".
  std::string name() const;
  double scores() const { return static_cast<double>(rows) * static_cast<double>(units); }
  /// The multiplications and additions of scoring every row against every unit.
  double operations() const { return 2 * scores() * static_cast<double>(dim); }
};

/// Draws from one source that share no rows.
enum class Split : std::uint8_t { train, test };

/// [rows, dim] values that depend on the arguments alone.
Matrix<float> draw(Source source, Split split, std::int64_t rows, std::int64_t dim,
                   std::uint64_t seed = 0);

/// Turns about half of the values into NaN.
void hide_half(Matrix<float>& values);

}  // namespace cpn::bench

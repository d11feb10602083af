// A spaceplane's silhouette, as a 32 x 32 binary camera sees it.
#pragma once

#include <cmath>
#include <cpn/matrix.hpp>
#include <iterator>
#include <numbers>
#include <vector>

inline constexpr int kSide = 32;
inline constexpr int kPixels = kSide * kSide;
inline constexpr double kDegree = std::numbers::pi / 180;

/// Whether a point lies in the silhouette, which points up and fits in the unit circle.
inline bool on_spacecraft(double x, double y) {
  struct Section {
    double y, half_width;
  };
  // Nose, cabin, strake, wing, trailing edge, engines.
  constexpr Section kOutline[] = {{0.96, 0},     {0.86, 0.09},  {0.62, 0.16},
                                  {0.25, 0.18},  {-0.12, 0.30}, {-0.52, 0.74},
                                  {-0.64, 0.74}, {-0.70, 0.20}, {-0.90, 0.16}};
  for (std::size_t i = 1; i < std::size(kOutline); ++i) {
    const Section above = kOutline[i - 1], below = kOutline[i];
    if (y <= above.y && y > below.y) {
      const double along = (above.y - y) / (above.y - below.y);
      return std::abs(x) <= std::lerp(above.half_width, below.half_width, along);
    }
  }
  return false;
}

/// [angles, kPixels] images, turned clockwise by so many degrees.
/// A pixel is 1 if the spacecraft covers most of its 8 x 8 samples.
inline cpn::Matrix<float> photograph(const std::vector<double>& angles) {
  constexpr int kSamples = 8, kFine = kSide * kSamples;
  cpn::Matrix<float> images(std::ssize(angles), kPixels);
  for (int image = 0; image < images.rows(); ++image) {
    const double sin = std::sin(angles[image] * kDegree), cos = std::cos(angles[image] * kDegree);
    for (int row = 0; row < kFine; ++row) {
      for (int col = 0; col < kFine; ++col) {
        const double x = (2.0 * col + 1) / kFine - 1, y = 1 - (2.0 * row + 1) / kFine;
        if (on_spacecraft(x * cos - y * sin, x * sin + y * cos)) {
          ++images(image, row / kSamples * kSide + col / kSamples);
        }
      }
    }
  }
  for (float& pixel : images.values()) pixel = 2 * pixel > kSamples * kSamples ? 1 : 0;
  return images;
}

// Reads a spacecraft's angle from its image, having stored only 12 views.

#include <algorithm>
#include <cpn/cpn.hpp>
#include <limits>

#include "claims.hpp"
#include "spacecraft.hpp"

namespace {

using cpn::Blend;
using Images = cpn::Matrix<float>;

constexpr float kUnseen = std::numeric_limits<float>::quiet_NaN();

std::vector<double> every(int degrees) {
  std::vector<double> angles;
  for (int angle = 0; angle < 360; angle += degrees) angles.push_back(angle);
  return angles;
}

/// Sines and cosines, which unlike angles can be blended across 0 degrees.
cpn::Matrix<float> directions(const std::vector<double>& angles) {
  cpn::Matrix<float> y(std::ssize(angles), 2);
  for (int row = 0; row < y.rows(); ++row) {
    y(row, 0) = static_cast<float>(std::sin(angles[row] * kDegree));
    y(row, 1) = static_cast<float>(std::cos(angles[row] * kDegree));
  }
  return y;
}

/// Prints and returns the mean error of recalled directions, whose row r should be r degrees.
double report(const char* label, const cpn::Matrix<float>& y) {
  double mean = 0, worst = 0;
  for (int row = 0; row < y.rows(); ++row) {
    const double angle = std::atan2(y(row, 0), y(row, 1)) / kDegree;
    const double error = std::abs(std::remainder(angle - row, 360));
    mean += error / static_cast<double>(y.rows());
    worst = std::max(worst, error);
  }
  std::printf("  %-34s %5.2f  %5.2f\n", label, mean, worst);
  return mean;
}

/// `images` with their top `rows` set to `value`.
Images obscure(Images images, int rows, float value) {
  for (int image = 0; image < images.rows(); ++image)
    std::fill_n(images.row(image), rows * kSide, value);
  return images;
}

/// Draws images side by side, two rows of pixels to a line.
void draw(std::initializer_list<const float*> images) {
  for (int pixel = 0; pixel < kPixels; pixel += 2 * kSide) {
    for (const float* image : images) {
      std::printf(" ");
      for (const float* top = image + pixel; top < image + pixel + kSide; ++top) {
        constexpr const char* kBlocks[] = {" ", "▀", "▄", "█"};
        const int block = (*top > 0.5F ? 1 : 0) + (top[kSide] > 0.5F ? 2 : 0);
        std::printf("%s", std::isnan(*top) ? "░" : kBlocks[block]);
      }
    }
    std::printf("\n");
  }
}

int wrong_pixels(const float* recalled, const float* truth) {
  int wrong = 0;
  for (int i = 0; i < kPixels; ++i) wrong += (recalled[i] > 0.5F) != (truth[i] > 0.5F) ? 1 : 0;
  return wrong;
}

void orientation() {
  cpn::Context context;
  const auto net = cpn::Network::store(context, photograph(every(30)), directions(every(30)),
                                       {.activation = cpn::Activation::cosine, .full = true});
  const Images images = photograph(every(1));
  const auto test = [&](const char* label, const Images& x, const cpn::RecallOptions& options) {
    return report(label, net.recall(context, x, options));
  };

  std::printf("Error in degrees, over 360 angles      mean  worst\n");
  test("k = 1", images, {});
  const double proportional =
      test("k = 2, proportional", images, {.k = 2, .blend = Blend::proportional});
  std::printf("    (the textbook's camera images:    3     10)\n");
  const double inverse = test("k = 2, inverse_distance", images, {.k = 2});
  const double barycentric =
      test("k = 2, barycentric", images, {.k = 2, .blend = Blend::barycentric});
  test("k = 3, proportional", images, {.k = 3, .blend = Blend::proportional});
  test("k = 3, barycentric", images, {.k = 3, .blend = Blend::barycentric});
  claim(proportional < 7.5, "two proportional winners do better than one");
  claim(inverse < proportional, "inverse_distance does better than proportional");
  claim(barycentric <= proportional / 2 && barycentric < 1,
        "barycentric halves the error of proportional, and is within a degree");

  for (const int rows : {8, 12}) {
    std::printf("With the top %d rows hidden, k = 2, barycentric\n", rows);
    const cpn::RecallOptions options = {
        .k = 2, .blend = Blend::barycentric, .missing = cpn::Missing::mask};
    const double zeroed = test("as zeros", obscure(images, rows, 0), options);
    const double masked = test("as NaN, masked", obscure(images, rows, kUnseen), options);
    claim(masked < zeroed / 2, "masking halves the error of zeroing");
    claim(rows > 8 || masked < 1, "with a quarter masked, the mean error stays within a degree");
  }

  const Images recalled = net.recall_reverse(context, directions(every(1)), {.k = 2});
  for (int angle = 0; angle < 360; angle += 30) {
    claim(std::equal(images.row(angle), images.row(angle + 1), recalled.row(angle)),
          "a stored angle gives back its image exactly");
  }
  constexpr int kAngle = 35;
  const int wrong = wrong_pixels(recalled.row(kAngle), images.row(kAngle));
  std::printf("\n %-32s %-32s %s\n", "35 degrees", "obscured", "recalled from the angle alone");
  draw({images.row(kAngle), obscure(images, 8, kUnseen).row(kAngle), recalled.row(kAngle)});
  std::printf(
      "Reverse recall gives all 12 stored views exactly, and at %d degrees gets %d of %d "
      "pixels wrong.\n",
      kAngle, wrong, kPixels);
  claim(wrong_pixels(recalled.row(kAngle), images.row(30)) == 0,
        "between two views it cross-fades, so that rounding gives the nearer one");
}

}  // namespace

int main() { return run(orientation); }

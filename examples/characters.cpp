// Recalls characters' ASCII codes from their pixels, clean and noisy.

#include <bitset>
#include <cmath>
#include <cpn/cpn.hpp>
#include <random>
#include <string>

#include "claims.hpp"
#include "font.hpp"

namespace {

constexpr std::string_view kCapitalsAndDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
constexpr std::string_view kBothCases = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

cpn::Network learn(cpn::Context& context, std::string_view text, int units,
                   cpn::Activation activation = cpn::Activation::euclidean) {
  const cpn::MatrixView<const char> codes(text.data(), std::ssize(text), 1);
  return cpn::Network::train(context, glyphs(text), codes,
                             {.units = units, .activation = activation});
}

/// How many of the recalled codes are exactly those of `text`.
int count_exact(const cpn::Matrix<float>& codes, std::string_view text) {
  int exact = 0;
  for (int i = 0; i < codes.rows(); ++i)
    exact += codes(i, 0) == static_cast<float>(text[i]) ? 1 : 0;
  return exact;
}

/// The characters with the nearest codes.
std::string spell(const cpn::Matrix<float>& codes) {
  std::string text;
  for (const float code : codes.values()) text += static_cast<char>(std::lround(code));
  return text;
}

/// Flips `flips` different pixels of each image.
cpn::Matrix<float> add_noise(cpn::Matrix<float> images, std::size_t flips) {
  std::mt19937 engine(flips);
  for (int image = 0; image < images.rows(); ++image) {
    std::bitset<kGlyphPixels> chosen;
    while (chosen.count() < flips) chosen.set(engine() % kGlyphPixels);
    for (int i = 0; i < kGlyphPixels; ++i) {
      if (chosen[i]) images(image, i) = 1 - images(image, i);
    }
  }
  return images;
}

void draw(const cpn::Matrix<float>& images) {
  for (int row = 0; row < kGlyphHeight; ++row) {
    for (int image = 0; image < images.rows(); ++image) {
      std::printf("  ");
      for (int col = 0; col < kGlyphWidth; ++col) {
        std::putchar(images(image, row * kGlyphWidth + col) > 0 ? '#' : '.');
      }
    }
    std::printf("\n");
  }
}

void vary_the_size(cpn::Context& context) {
  const auto test = [&](std::string_view text, int units) {
    const auto codes = learn(context, text, units).recall(context, glyphs(text));
    const int exact = count_exact(codes, text);
    std::printf("  %d units: %2d of %zu exact  %s\n", units, exact, text.size(),
                spell(codes).c_str());
    return exact;
  };
  std::printf("A unit that serves several characters answers with the mean of their codes.\n");
  claim(test(kCapitalsAndDigits, 36) == 36, "36 units recall all 36 characters exactly");
  claim(test(kCapitalsAndDigits, 35) == 34, "with 35 units, two characters share one");
  claim(test(kBothCases, 36) <= 36, "36 units recall 36 letters at most");
  claim(test(kBothCases, 52) == 52, "52 units recall all 52 letters exactly");
}

void let_two_win(cpn::Context& context) {
  const cpn::Network net = learn(context, kCapitalsAndDigits, 36, cpn::Activation::cosine);
  const auto test = [&](cpn::Blend blend) {
    const auto codes = net.recall(context, glyphs(kCapitalsAndDigits), {.k = 2, .blend = blend});
    const int exact = count_exact(codes, kCapitalsAndDigits);
    std::printf("  %-16s %2d of 36 exact  %s\n", std::string(cpn::name_of(blend)).c_str(), exact,
                spell(codes).c_str());
    return exact;
  };
  std::printf("\nTwo winners mix their codes, unless an exact match takes the whole share.\n");
  claim(test(cpn::Blend::proportional) == 0, "the runner-up spoils every proportional blend");
  claim(test(cpn::Blend::inverse_distance) == 36, "an exact match takes the whole share");
}

void read_through_noise(cpn::Context& context) {
  const cpn::Network net = learn(context, kCapitalsAndDigits, 36);
  std::string text;
  for (int copy = 0; copy < 100; ++copy) text += kCapitalsAndDigits;

  std::printf("\nOne winner reads through noise.\n");
  struct Level {
    std::size_t flips;
    double least_percent;
  };
  for (const Level level : {Level{1, 100}, {2, 99}, {4, 95}, {6, 85}, {8, 70}}) {
    const int exact = count_exact(net.recall(context, add_noise(glyphs(text), level.flips)), text);
    const double percent = 100.0 * exact / static_cast<double>(text.size());
    std::printf("  %zu of 35 pixels flipped: %5.1f%% exact\n", level.flips, percent);
    claim(percent >= level.least_percent, "most noisy characters are recalled exactly");
  }

  const cpn::Matrix<float> noisy = add_noise(glyphs("OUTSTAR36"), 4);
  std::printf("\n");
  draw(noisy);
  for (const char character : spell(net.recall(context, noisy))) std::printf("    %c  ", character);
  std::printf("\n");
}

void characters() {
  cpn::Context context;
  vary_the_size(context);
  let_two_win(context);
  read_through_noise(context);
}

}  // namespace

int main() { return run(characters); }

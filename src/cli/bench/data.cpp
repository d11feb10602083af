#include "cli/bench/data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <vector>

#include "cpn/io.hpp"

namespace cpn::bench {
namespace {

/// The SplitMix64 output for a counter.
std::uint64_t mix(std::uint64_t counter) {
  std::uint64_t bits = (counter + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Looks values up among 65536 draws of `distribution`, since the largest batch has a billion.
template <class Distribution>
Matrix<float> sample(Distribution distribution, std::uint64_t seed, std::int64_t rows,
                     std::int64_t dim) {
  std::mt19937_64 engine(seed);
  std::vector<float> table(std::size_t{1} << 16);
  for (float& value : table) value = distribution(engine);
  Matrix<float> result(rows, dim);
  std::uint64_t counter = engine();
  for (float& value : result.values()) value = table[mix(counter++) >> 48];
  return result;
}

Matrix<float> clusters(std::uint64_t seed, std::int64_t rows, std::int64_t dim) {
  constexpr std::int64_t kClusters = 64;
  const Matrix<float> centres = sample(std::normal_distribution<float>(), 0, kClusters, dim);
  Matrix<float> result = sample(std::normal_distribution<float>(0, 0.1F), seed, rows, dim);
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* centre = centres.row(static_cast<std::int64_t>(mix(row) % kClusters));
    for (std::int64_t col = 0; col < dim; ++col) result(row, col) += centre[col];
  }
  return result;
}

Matrix<float> fashion(Split split, std::int64_t rows, std::int64_t dim) {
  const char* folder = std::getenv("FASHION_MNIST");
  const auto path =
      std::filesystem::path(folder ? folder : "/usr/share/datasets/fashion-mnist") /
      (split == Split::train ? "train-images-idx3-ubyte.gz" : "t10k-images-idx3-ubyte.gz");
  if (!std::filesystem::exists(path)) {
    throw FileError(fmt::format(
        "{} is missing; install dataset-fashion-mnist, or set FASHION_MNIST to its folder",
        path.string()));
  }
  const Array images = read_array(path);
  if (images.dtype() != DType::uint8 || images.rows() < rows || images.cols() != dim) {
    throw FileError(fmt::format("{} holds {} rows of {} values, but the shape needs {} of {} bytes",
                                path.string(), images.rows(), images.cols(), rows, dim));
  }
  Matrix<float> result(rows, dim);
  std::copy_n(static_cast<const std::uint8_t*>(images.view().data()), rows * dim, result.data());
  return result;
}

}  // namespace

Shape Shape::parse(std::string_view text) {
  constexpr std::int64_t kLargest = INT32_MAX;
  std::int64_t sizes[3] = {};
  std::string_view rest = text;
  for (std::int64_t& size : sizes) {
    const std::string_view word = rest.substr(0, &size == &sizes[2] ? rest.size() : rest.find('x'));
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data(), end, size).ptr != end || size < 1 || size > kLargest) {
      throw InvalidArgument(
          fmt::format("'{}' is not ROWSxUNITSxDIM, such as 200000x1024x128, with each from 1 to {}",
                      text, kLargest));
    }
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return {sizes[0], sizes[1], sizes[2]};
}

Shape Shape::scaled(double scale) const {
  const auto shrink = [scale](std::int64_t size, std::int64_t least) {
    return std::max<std::int64_t>(std::llround(scale * size), std::min(size, least));
  };
  return {shrink(rows, 64), shrink(units, 32), dim, source};
}

std::string Shape::name() const {
  std::string sizes = fmt::format("{}x{}x{}", rows, units, dim);
  if (source == Source::gaussian) return sizes;
  return fmt::format("{}-{}", sizes, kSourceNames[static_cast<std::size_t>(source)]);
}

Matrix<float> draw(Source source, Split split, std::int64_t rows, std::int64_t dim,
                   std::uint64_t seed) {
  seed = 2 * seed + (split == Split::train ? 1 : 2);
  switch (source) {
    case Source::uniform: return sample(std::uniform_real_distribution<float>(), seed, rows, dim);
    case Source::clusters: return clusters(seed, rows, dim);
    case Source::fashion: return fashion(split, rows, dim);
    default: break;
  }
  Matrix<float> result = sample(std::normal_distribution<float>(), seed, rows, dim);
  if (split == Split::train && source == Source::duplicates) {
    for (std::int64_t row = 4; row < rows; ++row)
      std::copy_n(result.row(row % 4), dim, result.row(row));
  }
  if (split == Split::train && source == Source::outlier) {
    for (std::int64_t col = 0; col < dim; ++col) result(rows / 2, col) *= 1e6F;
  }
  return result;
}

void hide_half(Matrix<float>& values) {
  std::uint64_t counter = 0;
  for (float& value : values.values()) {
    if (mix(counter++) % 2 == 0) value = NAN;
  }
}

}  // namespace cpn::bench

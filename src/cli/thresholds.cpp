#include "cli/thresholds.hpp"

#include <fmt/core.h>

#include <numbers>

#include "cpn/io.hpp"

namespace cpn::cli {
namespace {

void require(std::string_view option, Activation needed, Activation activation) {
  if (activation == needed) return;
  throw InvalidArgument(fmt::format("{} is for {} networks, and this one is {}; use --threshold",
                                    option, name_of(needed), name_of(activation)));
}

}  // namespace

std::vector<float> read_thresholds(const ThresholdArguments& arguments, Activation activation) {
  if (arguments.score) {
    // The library would say so too, but only after training.
    if (*arguments.score < 0 && activation == Activation::euclidean) {
      throw InvalidArgument("--threshold is negative, but a euclidean score is a squared distance");
    }
    return {*arguments.score};
  }
  if (arguments.distance) {
    require("--max-distance", Activation::euclidean, activation);
    return {threshold_for_distance(*arguments.distance)};
  }
  if (arguments.degrees) {
    require("--max-angle", Activation::cosine, activation);
    return {threshold_for_angle(*arguments.degrees / 180 * std::numbers::pi)};
  }
  if (arguments.file.empty()) return {};
  const Matrix<float> values = to_floats(read_array(arguments.file));
  if (values.cols() != 1 || values.rows() == 0) {
    throw InvalidArgument(fmt::format(
        "--thresholds: '{}' has shape [{}, {}]; give one column, with a row for each unit",
        arguments.file.string(), values.rows(), values.cols()));
  }
  return {values.values().begin(), values.values().end()};
}

}  // namespace cpn::cli

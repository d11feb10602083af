#pragma once

#include <vector>

#include "cli/commands.hpp"

namespace cpn::cli {

/// What to give `Network::set_thresholds`; empty if no threshold was asked for.
std::vector<float> read_thresholds(const ThresholdArguments& arguments, Activation activation);

}  // namespace cpn::cli

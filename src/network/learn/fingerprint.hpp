// Texts by which a checkpoint, or another rank, knows the same options and data again.
#pragma once

#include <string>

#include "cpn/ranks.hpp"
#include "network/backend.hpp"

namespace cpn::detail {

/// Every option that bears on the bits, but for the given weights.
std::string fingerprint(const TrainOptions& options);

/// The shape and a hash of the rows of all `ranks`, as float32, so that their type, strides, memory
/// and split do not matter.
std::string fingerprint(Backend& backend, InputView values, Ranks& ranks = Ranks::alone());

}  // namespace cpn::detail

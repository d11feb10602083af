// What ranks compare before they recall, as words for `Ranks::require_same`.
#pragma once

#include <fmt/format.h>

#include "cpn/network.hpp"

namespace cpn::detail {

/// All that the parts of one network have in common.
inline std::string kind_of(const Network& network) {
  return fmt::format("inputs={} outputs={} activation={} full={} autoassociative={} classes={}",
                     network.inputs(), network.outputs(), name_of(network.activation()),
                     network.full(), network.autoassociative(), fmt::join(network.classes(), ","));
}

inline std::string fingerprint(const RecallOptions& options) {
  return fmt::format("k={} blend={} missing={}", options.k, name_of(options.blend),
                     name_of(options.missing));
}

}  // namespace cpn::detail

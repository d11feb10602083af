#pragma once

#include "cpn/map.hpp"
#include "rules/grid.hpp"

namespace cpn::detail {

inline constexpr std::int64_t kMaxMapUnits = 1 << 28;

/// @throws InvalidArgument if there can be no such map
rules::Grid grid_of(const Map& map);

}  // namespace cpn::detail

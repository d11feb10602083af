#pragma once

#include "cpn/map.hpp"
#include "network/table.hpp"

namespace cpn::detail {

/// Seats a start on a map, in order along its two principal axes, since the batch rule seldom
/// undoes a twist. If there are too few instars, some are seated twice, and their neighbours part
/// them.
Table arranged_on(const Map& map, const Table& instars);

}  // namespace cpn::detail

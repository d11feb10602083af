// Calls on weights that a backend's memory cannot hold at once.
//
// Each function makes smaller calls on the same backend. Where one of those does not fit either,
// the backend comes back here with fewer units, down to `kFewestStreamedUnits`.
#pragma once

#include "network/backend.hpp"

namespace cpn::detail {

/// No shard is cut smaller. If this many units do not fit, the backend is out of memory.
inline constexpr std::int64_t kFewestStreamedUnits = 128;

/// Whether a query should go to `recall_streamed`.
inline bool needs_streaming(const Backend& backend, const Query& query) {
  return (query.blends() || query.layer->units() > kFewestStreamedUnits) && !backend.fits(query);
}

/// `Backend::recall`, but it always waits. The outstars stay on the host. Of a layer that does not
/// fit, the first units stay with the backend from call to call, and the rest pass by in shards.
void recall_streamed(Backend& backend, const Query& query);

/// What has to meet in a backend's memory.
struct Traffic {
  std::int64_t rows;
  std::int64_t row_bytes;   ///< 0 if the rows are there already
  std::int64_t list_bytes;  ///< that come back for a row, from each shard
  std::int64_t units;       ///< those that pass by
  std::int64_t unit_bytes;  ///< that travel
  std::int64_t unit_room;   ///< that a unit takes once it is there
  std::int64_t room;
};

/// The order that moves the fewest bytes: how many rows to hold there while all the shards pass, or
/// 0 if the shards should travel once, and all the rows pass each of them.
std::int64_t rows_to_hold(const Traffic& traffic);

/// `Backend::distance_to_winner`, for which only each row's winner travels.
void distance_to_gathered_winner(Backend& backend, const Rows& rows, const std::int32_t* winners,
                                 const Table& table, float* distances);

}  // namespace cpn::detail

// Several backends as one: the GPUs of a device list, working at the same time.
#pragma once

#include <vector>

#include "network/backend.hpp"

namespace cpn::detail {

/// When a call is worth splitting. It changes the time, never the answer. Unmeasured.
struct SplitPolicy {
  /// In multiply-adds. Below it, waking the other members takes as long as the call.
  double least_work = 1e9;
  /// For each member. With fewer rows, a search takes as long as reading the units does.
  std::int64_t least_rows = 256;
};

/// A backend whose `memory()` is the host's. Views in device memory must be the first member's.
///
/// @param options with the name that `device()` is to give
/// @param members at least one; they need no progress callback
std::unique_ptr<Backend> make_team(const ContextOptions& options,
                                   std::vector<std::unique_ptr<Backend>> members,
                                   SplitPolicy policy = {});

}  // namespace cpn::detail

// Teams that split even the smallest call.
#pragma once

#include <functional>

#include "network/split/team.hpp"

namespace cpn::test {

/// With three members, 24 rows or more are split by rows, and fewer by units.
inline Context team_of(int size, const ContextOptions& options,
                       const std::function<std::unique_ptr<detail::Backend>(int)>& make_member) {
  if (size == 1) return Context::over(make_member(0));
  std::vector<std::unique_ptr<detail::Backend>> members;
  members.reserve(size);
  for (int index = 0; index < size; ++index) members.push_back(make_member(index));
  return Context::over(
      detail::make_team(options, std::move(members), {.least_work = 0, .least_rows = 8}));
}

/// Members share a GPU where there are too few.
inline Context gpu_team_of(int size, Search search = Search::automatic) {
  const ContextOptions options = {.device = "cuda", .threads = 1, .search = search};
  return team_of(size, options, [&](int index) {
    return detail::make_cuda_backend(options, index % cuda_device_count());
  });
}

}  // namespace cpn::test

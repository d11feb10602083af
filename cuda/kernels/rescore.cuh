// What both passes need to decide exactly among the units that they let through for a whole row.
#pragma once

#include "row_bound.cuh"
#include "steps.cuh"

namespace cpn::gpu {

/// The candidates that a team rescores at once.
inline constexpr int kTeamQuartets = Team::kLanes / Quartet::kLanes;

/// A team rescores the first few of `count` candidates, which must be at least 1. The first lane of
/// quartet q gets the key of candidate q, and every other lane gets `kNoWinner`.
__device__ __forceinline__ Key rescore(const Contest& contest, std::int64_t row,
                                       const std::int32_t* candidates, int count) {
  const DeviceLayer& layer = contest.layer;
  const int quartet = Team::lane() / Quartet::kLanes;
  const std::int32_t unit = candidates[min(quartet, count - 1)];
  const float ceiling = layer.ceilings[unit];
  const float cost = Quartet::cost(layer.activation, contest.rows.row(row), layer.row(unit),
                                   layer.dim, Team::mask());
  const bool speaks = Team::lane() % Quartet::kLanes == 0 && quartet < count;
  return speaks ? rules::entry(cost, ceiling, unit) : rules::kNoWinner;
}

/// Winners that end with `last` are final if every unit that reaches this score has been rescored.
__device__ inline float final_bar(const Contest& contest, const RowBound& bound, Key last) {
  return bound.bar(fminf(rules::cost_of(last), contest.layer.top_ceiling));
}

__device__ inline void leave_to_direct_search(const ScreenArgs& args, std::int32_t row) {
  if (Team::lane() != 0) return;
  args.leftover_rows[atomicAdd(&args.contest.ledger->leftover_count, 1)] = row;
}

}  // namespace cpn::gpu

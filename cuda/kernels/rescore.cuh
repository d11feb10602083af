// A team's exact decision among the units that a screen lets through for one whole row.
#pragma once

#include "row_bound.cuh"

namespace cpn::gpu {

class Rescoring {
 public:
  __device__ Rescoring(const Contest& contest, std::int64_t row) : contest_(contest), row_(row) {}

  __device__ void consider(std::int32_t unit) {
    const DeviceLayer& layer = contest_.layer;
    const float ceiling = layer.ceilings[unit];
    const float cost = rules::cost<Team>(layer.activation, contest_.rows.row(row_), layer.row(unit),
                                         layer.dim, false);
    winners_.insert(rules::entry(cost, ceiling, unit), contest_.k);
  }

  /// The winners so far are final if every unit that reaches this score has been considered.
  __device__ float bar(const RowBound& bound) const {
    return bound.bar(fminf(rules::cost_of(winners_.last()), contest_.layer.top_ceiling));
  }

  /// Takes in keys that other teams have found.
  __device__ void merge(const Key* keys, int count) {
    for (int first = 0; first < count; first += Team::kLanes) {
      const int index = first + Team::lane();
      winners_.offer(index < count ? keys[index] : rules::kNoWinner, contest_.k);
    }
  }

  __device__ void store(Key* keys) const { winners_.store(keys, contest_.k); }
  __device__ void store() const { store(contest_.keys + row_ * contest_.k); }

 private:
  const Contest& contest_;
  std::int64_t row_;
  TeamList winners_;
};

__device__ inline void leave_to_direct_search(const ScreenArgs& args, std::int32_t row) {
  if (Team::lane() != 0) return;
  args.leftover_rows[atomicAdd(&args.contest.ledger->leftover_count, 1)] = row;
}

}  // namespace cpn::gpu

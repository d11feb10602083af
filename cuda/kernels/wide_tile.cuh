// The tile of the kernels that score wide rows: each team of a warp takes 4 rows and 16 units, and
// lane c holds chain c of all 64 sums in registers.
#pragma once

#include "steps.cuh"

namespace cpn::gpu {

inline constexpr int kTeamRows = 4;
inline constexpr int kTeamUnits = Team::kLanes;
static_assert(kTeamUnits <= kSpareUnits);

/// The whole warp calls this. The chains are added at strides 8, 4, 2 and 1, with each exchange
/// halving the units that a lane keeps. Lane u so ends with the sums of unit u, for 15 shuffles to
/// a row.
__device__ __forceinline__ void add_chains(float (&chains)[kTeamRows][kTeamUnits],
                                           float (&sums)[kTeamRows]) {
#pragma unroll
  for (int r = 0; r < kTeamRows; ++r) {
#pragma unroll
    for (int stride = kTeamUnits / 2; stride > 0; stride /= 2) {
      const bool upper = (Team::lane() & stride) != 0;
#pragma unroll
      for (int u = 0; u < kTeamUnits / 2; ++u) {
        if (u >= stride) continue;
        const float low = chains[r][u];
        const float high = chains[r][u + stride];
        chains[r][u] =
            rules::add(upper ? high : low, __shfl_xor_sync(kWholeWarp, upper ? low : high, stride));
      }
    }
    sums[r] = chains[r][0];
  }
}

}  // namespace cpn::gpu

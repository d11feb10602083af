// A whole recall in one kernel, for a layer that fits in shared memory.
#pragma once

#include "prepare.hpp"
#include "search.hpp"

namespace cpn::gpu {

// Both need the layer, k and ledger of `blend.contest`, and none of the scratch.

/// Whether the kernel can serve `blend.rows`, and `kFusedTunings` wants it to.
bool fusing_suits(const Queue& queue, const BlendArgs& blend);

/// Queues what `stage_rows`, a direct search and `blend_rows` would do.
void recall_fused(const Queue& queue, const DeviceRows& rows, float faint_limit,
                  const BlendArgs& blend);

}  // namespace cpn::gpu

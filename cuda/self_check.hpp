// NVIDIA does not specify how tensor cores round, so each GPU has to show that the screen is sound.
#pragma once

#include "workspace.hpp"

namespace cpn::gpu {

/// Whether the screen agrees with the direct search on this GPU. The first call in a process finds
/// out.
bool screen_is_sound(const Workspace& workspace);

/// Whether that check has been made, and has failed. It uses no CUDA.
bool screen_has_failed(int device);

/// The same for the `wgmma` loop alone, without which the screen uses `mma.sync`.
bool wgmma_has_failed(int device);

// These record a verdict in place of the check's, so that tests can reach the fallbacks.
void set_screen_verdict(int device, bool sound);
void set_wgmma_verdict(int device, bool sound);

}  // namespace cpn::gpu

// The screen's own main loop and bound, with an epilogue that keeps every score.
#pragma once

#include "kernels/search.hpp"

namespace cpn::test {

/// For up to one tile of rows, writes [rows, units] ratios of an estimate's error to its bound.
/// @param wgmma null takes the `mma.sync` loop
void measure_screen_errors(const gpu::Queue& queue, const gpu::ScreenArgs& args,
                           const gpu::WgmmaTuning* wgmma, float* ratios);

}  // namespace cpn::test

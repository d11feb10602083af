// The first pass on Hopper. It fills the same shortlists as screen.cu.
//
// Work split  A block to a multiprocessor. The blocks take the pairs of a tile of rows and a split
//             in rotation, so that those which run together share both rows and units in L2.
#include "epilogues.cuh"
#include "wgmma_loop.cuh"

namespace cpn::gpu {
namespace {

struct WgmmaArgs {
  ScreenArgs screen;
  WgmmaTuning tuning;
  int sweeps;
};

__global__ void __launch_bounds__(WgmmaLoop::kThreads, 1)
    screen_wgmma_kernel(const __grid_constant__ WgmmaArgs args) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  const ScreenArgs& screen = args.screen;
  WgmmaLoop::run(
      screen, args.tuning,
      [&](auto visit) {
#pragma unroll 1
        for (int index = blockIdx.x; index < args.sweeps; index += gridDim.x) {
          visit(first_pass_sweep(screen, index / screen.splits * WgmmaTuning::kBlockRows,
                                 index % screen.splits));
        }
      },
      [&](const Sweep& sweep, auto score) {
        SelectEpilogue select(screen.group_mask);
        score(select);
        select.store(screen, sweep, sweep.first_tile / screen.split_tiles);
      });
#else
  __trap();
#endif
}

}  // namespace

bool runs_wgmma() { return WgmmaLoop::can_start(screen_wgmma_kernel); }

void screen_rows(const Queue& queue, const ScreenArgs& args, const WgmmaTuning& tuning) {
  const auto sweeps =
      static_cast<int>(args.splits * ceil_div(args.contest.rows.count, WgmmaTuning::kBlockRows));
  launch(queue, screen_wgmma_kernel, std::min(sweeps, queue.multiprocessors), WgmmaLoop::kThreads,
         {args, tuning, sweeps}, tuning.shared_bytes());
}

}  // namespace cpn::gpu

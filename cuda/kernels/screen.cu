// The first pass: fp16 products on the tensor cores, fused with the choice of each row's best.
//
// Work split  A block to a tile of rows and a split of the units. Neighbouring blocks differ in the
//             split, so that those which run together share both rows and units in L2.
#include "epilogues.cuh"

namespace cpn::gpu {
namespace {

template <class Loop>
__global__ void __launch_bounds__(Loop::kThreads, Loop::kBlocks)
    screen_kernel(const __grid_constant__ ScreenArgs args) {
  const Sweep sweep = first_pass_sweep(args, blockIdx.y * Loop::kThreads, blockIdx.x);
  SelectEpilogue select(args.group_mask);
  Loop::run(args, sweep, select);
  select.store(args, sweep, blockIdx.x);
}

}  // namespace

void screen_rows(const Queue& queue, const ScreenArgs& args) {
  const int block_rows = kScreenTunings[args.tuning].block_rows;
  launch_screen(queue, {screen_kernel<MmaLoop<0>>, screen_kernel<MmaLoop<1>>},
                {args.splits, ceil_div(args.contest.rows.count, block_rows)}, args);
}

}  // namespace cpn::gpu

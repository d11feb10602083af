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
  const int split = blockIdx.x;
  const int first_row = blockIdx.y * Loop::kThreads;
  const int first_tile = split * args.split_tiles;
  const auto tiles = static_cast<int>(ceil_div(args.contest.layer.units, kTile));
  const Sweep sweep = {.first_row = first_row,
                       .rows = args.contest.rows.count - first_row,
                       .first_tile = first_tile,
                       .tiles = min(args.split_tiles, tiles - first_tile)};
  SelectEpilogue select(args.group_mask);
  Loop::run(args, sweep, select);
#pragma unroll
  for (int r = 0; r < TileScores::kRows; ++r) {
    if (TileScores::row(r) >= sweep.rows) continue;
    const std::int64_t row = first_row + TileScores::row(r);
    args.lists[(row * args.splits + split) * kListsPerSplit + TileScores::list()] = select.list(r);
  }
}

}  // namespace

void screen_rows(const Queue& queue, const ScreenArgs& args) {
  const int block_rows = kScreenTunings[args.tuning].block_rows;
  launch_screen(queue, {screen_kernel<MmaLoop<0>>, screen_kernel<MmaLoop<1>>},
                {args.splits, ceil_div(args.contest.rows.count, block_rows)}, args);
}

}  // namespace cpn::gpu

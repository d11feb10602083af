// The second pass: the same products for the close rows alone, each of which now knows its bar.
//
// Work split  Only the device knows how many rows there are. So the grid just fills the GPU, and
// its
//             blocks agree on splits that give each of them a few pieces of work.
#include "epilogues.cuh"

namespace cpn::gpu {
namespace {

constexpr int kPiecesPerBlock = 4;

template <class Loop>
__global__ void __launch_bounds__(Loop::kThreads, Loop::kBlocks)
    screen_close_kernel(const __grid_constant__ ScreenArgs args) {
  const int count = args.contest.ledger->close_count;
  if (count == 0) return;
  const int row_tiles = (count - 1) / Loop::kThreads + 1;
  const auto tiles = static_cast<int>(ceil_div(args.contest.layer.units, kTile));
  const int split_tiles = (tiles - 1) / max(kPiecesPerBlock * gridDim.x / row_tiles, 1U) + 1;
  const int splits = (tiles - 1) / split_tiles + 1;
  const int room = args.candidate_room(count);
  for (int piece = blockIdx.x; piece < row_tiles * splits; piece += gridDim.x) {
    const int first_row = piece / splits * Loop::kThreads;
    const int first_tile = piece % splits * split_tiles;
    const Sweep sweep = {.first_row = first_row,
                         .rows = count - first_row,
                         .picks = args.close_rows,
                         .first_tile = first_tile,
                         .tiles = min(split_tiles, tiles - first_tile)};
    CollectEpilogue collect(args, sweep, room);
    Loop::run(args, sweep, collect);
    __syncthreads();
  }
}

}  // namespace

void screen_close_rows(const Queue& queue, const ScreenArgs& args) {
  launch_screen(queue, {screen_close_kernel<MmaLoop<0>>, screen_close_kernel<MmaLoop<1>>},
                queue.multiprocessors * kScreenTunings[args.tuning].blocks_per_multiprocessor,
                args);
}

}  // namespace cpn::gpu

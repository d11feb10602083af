// Merges the sorted lists that the splits of a direct search leave for a row.
//
// Work split  A block to a row. Each thread stands for the best key left in its share of the lists,
//             and one reduction fills each place. Keys are totally ordered, so the split cannot
//             matter.
#include <cub/block/block_reduce.cuh>

#include "direct.cuh"

namespace cpn::gpu {
namespace {

__global__ void __launch_bounds__(kDirectThreads)
    merge_kernel(const __grid_constant__ DirectArgs args) {
  using Reduce = cub::BlockReduce<Key, kDirectThreads>;
  __shared__ Reduce::TempStorage storage;
  __shared__ Key placed;
  const DirectPlan plan(args);
  if (plan.splits() == 1) return;
  for (int index = blockIdx.x; index < plan.rows(); index += gridDim.x) {
    const auto best_after = [&](Key taken) {
      Key best = rules::kNoWinner;
      for (int split = threadIdx.x; split < plan.splits(); split += kDirectThreads) {
        const Key* list = plan.partial(index, split);
        int place = 0;
        while (place < args.places && list[place] <= taken) ++place;
        if (place < args.places) best = min(best, list[place]);
      }
      return best;
    };
    Key own = best_after(0);
    for (int place = 0; place < args.places; ++place) {
      const Key best = Reduce(storage).Reduce(own, [](Key a, Key b) { return min(a, b); });
      if (threadIdx.x == 0) plan.winners(index)[place] = placed = best;
      __syncthreads();
      if (own == placed && own != rules::kNoWinner) own = best_after(own);
    }
  }
}

}  // namespace

void merge_splits(const Queue& queue, const DirectArgs& args) {
  const bool may_split =
      args.leftover_rows != nullptr ||
      2 * ceil_div(args.contest.rows.count, args.rows_per_worker) <= args.workers;
  if (!may_split || args.contest.layer.units <= kSpareUnits) return;
  launch(queue, merge_kernel,
         min(args.contest.rows.count, queue.multiprocessors * kDirectBlocksPerMultiprocessor),
         kDirectThreads, args);
}

}  // namespace cpn::gpu

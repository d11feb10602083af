// Recall from a CCN memory through its index.
//
// Work split  A warp owns a cue. Its lanes share the zones while sizing them up, and then the
//             neurons of each bucket that ccn::walk visits.
// Memory      Global only: the index, the centres, and a turn for each zone of each cue.
// Invariant   The lanes' tallies cover each reported neuron once, and join in any order.
#include <cub/warp/warp_reduce.cuh>

#include "answer.hpp"

namespace cpn::gpu {
namespace {

constexpr int kWarpsPerBlock = 4;

struct Warp {
  static constexpr int kSize = 32;
  __device__ static int lane() { return threadIdx.x % kSize; }
  __device__ static void sync() { __syncwarp(); }
};

__global__ void __launch_bounds__(kWarpsPerBlock* Warp::kSize)
    answer_kernel(const AnswerArgs args) {
  using Reduce = cub::WarpReduce<ccn::Tally>;
  __shared__ Reduce::TempStorage storage[kWarpsPerBlock];
  const int warp = threadIdx.x / Warp::kSize;
  const std::int64_t row = std::int64_t{blockIdx.x} * kWarpsPerBlock + warp;
  if (row >= args.rows) return;

  const bool by_index = args.rule.by_index;
  ccn::Tally tally;
  const auto report = [&](std::int32_t neuron, float sum) {
    if (args.lists == nullptr) return tally.join({neuron, 1, sum}, by_index);
    args.lists[atomicAdd(reinterpret_cast<unsigned long long*>(args.cursors + row), 1)] = neuron;
  };
  // Sums are not negative, so their bits order as they do.
  const auto floor = [&] {
    return by_index ? 0 : __uint_as_float(__reduce_max_sync(~0U, __float_as_uint(tally.sum)));
  };
  ccn::walk<Warp>(args.bands, args.cues + row, args.rule.every_zone,
                  args.turns + row * args.cues.zones, report, floor);
  if (args.tallies == nullptr) return;

  tally = Reduce(storage[warp]).Reduce(tally, [=](ccn::Tally one, const ccn::Tally& other) {
    one.join(other, by_index);
    return one;
  });
  if (Warp::lane() == 0) args.tallies[row] = tally;
}

}  // namespace

void answer_cues(const Queue& queue, const AnswerArgs& args) {
  launch(queue, answer_kernel, ceil_div(args.rows, kWarpsPerBlock), kWarpsPerBlock * Warp::kSize,
         args);
}

}  // namespace cpn::gpu

#include <stdexcept>

#include "kernels/row_bound.cuh"
#include "kernels/wgmma_loop.cuh"
#include "probe.hpp"

namespace cpn::test {
namespace {

using namespace gpu;

struct ProbeArgs {
  ScreenArgs screen;
  float* values;
  WgmmaTuning wgmma;
};

/// The epilogue.
struct Keep {
  const ProbeArgs& args;

  __device__ Sweep sweep() const {
    const Contest& contest = args.screen.contest;
    return {.rows = contest.rows.count, .tiles = int(ceil_div(contest.layer.units, kTile))};
  }

  __device__ __forceinline__ void operator()(const TileScores& scores, int tile) const {
    const Contest& contest = args.screen.contest;
    const std::int64_t units = contest.layer.units;
#pragma unroll
    for (int r = 0; r < TileScores::kRows; ++r) {
#pragma unroll
      for (int cell = 0; cell < TileScores::kGroups * kGroupColumns; ++cell) {
        const int unit = tile * kTile + cell / kGroupColumns * kGroupUnits +
                         TileScores::unit(TileScores::list(), cell % kGroupColumns);
        if (TileScores::row(r) >= contest.rows.count || unit >= units) continue;
        args.values[TileScores::row(r) * units + unit] =
            scores.at(r, cell / kGroupColumns, cell % kGroupColumns);
      }
    }
  }
};

template <class Loop>
__global__ void __launch_bounds__(Loop::kThreads)
    scores_kernel(const __grid_constant__ ProbeArgs args) {
  const Keep keep = {args};
  Loop::run(args.screen, keep.sweep(), keep);
}

__global__ void __launch_bounds__(WgmmaLoop::kThreads, 1)
    wgmma_scores_kernel(const __grid_constant__ ProbeArgs args) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  const Keep keep = {args};
  WgmmaLoop::run(
      args.screen, args.wgmma, [&](auto visit) { visit(keep.sweep()); },
      [&](const Sweep&, auto score) { score(keep); });
#endif
}

/// A thread to a score. A row that fp16 cannot hold is not screened, and gets 0.
__global__ void ratios_kernel(const __grid_constant__ ProbeArgs args) {
  const Contest& contest = args.screen.contest;
  const DeviceLayer& layer = contest.layer;
  const std::int64_t row = thread_in_grid() / layer.units;
  if (row >= contest.rows.count) return;
  const float cost =
      rules::cost<rules::SerialSum>(layer.activation, contest.rows.row(row),
                                    layer.row(thread_in_grid() % layer.units), layer.dim, false);
  const RowBound bound(args.screen, row);
  float& value = args.values[thread_in_grid()];
  value = !bound.holds()            ? 0
          : value < bound.bar(cost) ? rules::infinity()
                                    : fabsf(bound.estimate(value) - cost) / bound.error(cost);
}

}  // namespace

void measure_screen_errors(const Queue& queue, const ScreenArgs& args, const WgmmaTuning* wgmma,
                           float* ratios) {
  const ScreenTuning& tuning = kScreenTunings[args.tuning];
  const ProbeArgs probe = {args, ratios, wgmma != nullptr ? *wgmma : WgmmaTuning{}};
  if (wgmma != nullptr) {
    if (!WgmmaLoop::can_start(wgmma_scores_kernel))
      throw std::logic_error("the probe lacks registers");
    launch(queue, wgmma_scores_kernel, 1, WgmmaLoop::kThreads, probe, wgmma->shared_bytes());
  } else {
    launch(queue, args.tuning == 0 ? scores_kernel<MmaLoop<0>> : scores_kernel<MmaLoop<1>>, 1,
           tuning.block_rows, probe, int(tuning.shared_bytes(slices_of(args.contest.layer.dim))));
  }
  launch(queue, ratios_kernel, ceil_div(args.contest.rows.count * args.contest.layer.units, 128),
         128, probe);
}

}  // namespace cpn::test

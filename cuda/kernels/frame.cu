// Sets a layer's frame: its centre, and then the peak of the centred units.
//
// Any centre gives right answers, so it is the mean of an evenly spaced sample of the live units.
#include "prepare.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

constexpr int kSampledUnits = 2048;
constexpr int kCentreWarps = 16;

struct FrameArgs {
  DeviceLayer layer;
  RoundedUnits rounded;
};

/// A block to 32 columns, whose warps share the sample.
__global__ void __launch_bounds__(32 * kCentreWarps) centre_kernel(const FrameArgs args) {
  __shared__ double sums[kCentreWarps][32];
  __shared__ int counts[kCentreWarps];
  const DeviceLayer& layer = args.layer;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int col = blockIdx.x * 32 + lane;
  const std::int64_t spacing = ceil_div(layer.units, kSampledUnits);
  double sum = 0;
  int count = 0;
  for (std::int64_t unit = warp * spacing; unit < layer.units; unit += kCentreWarps * spacing) {
    if (layer.ceilings[unit] == -rules::infinity()) continue;
    if (col < layer.dim) sum += layer.row(unit)[col];
    ++count;
  }
  sums[warp][lane] = sum;
  if (lane == 0) counts[warp] = count;
  __syncthreads();
  if (warp != 0 || col >= layer.dim) return;
  for (int other = 1; other < kCentreWarps; ++other)
    sum += sums[other][lane], count += counts[other];
  args.rounded.centre[col] = static_cast<float>(sum / max(count, 1));
  if (col == 0) *args.rounded.frame = {};
}

__global__ void __launch_bounds__(kTeamBlockThreads) peak_kernel(const FrameArgs args) {
  const DeviceLayer& layer = args.layer;
  const float* centre = args.rounded.centre;
  unsigned peak = 0;
  for (std::int64_t unit = Team::index(); unit < layer.units; unit += Team::count()) {
    if (layer.ceilings[unit] == -rules::infinity()) continue;
    for (int i = Team::lane(); i < layer.dim; i += Team::kLanes) {
      peak = max(peak, rules::magnitude_bits(layer.row(unit)[i] - centre[i]));
    }
  }
  peak = Team::highest(peak);
  if (Team::lane() == 0) atomicMax(&args.rounded.frame->peak, peak);
  if (Team::index() != 0) return;

  double squares = 0;  // A double cannot underflow here.
  for (int i = Team::lane(); i < layer.dim; i += Team::kLanes) {
    squares += static_cast<double>(centre[i]) * centre[i];
  }
  squares = Team::reduce(squares, [](double a, double b) { return a + b; });
  if (Team::lane() == 0) args.rounded.frame->centre_length = __double2float_ru(sqrt(squares));
}

}  // namespace

void set_frame(const Queue& queue, const DeviceLayer& layer, const RoundedUnits& rounded) {
  const FrameArgs args = {layer, rounded};
  launch(queue, centre_kernel, ceil_div(layer.dim, 32), 32 * kCentreWarps, args);
  launch(queue, peak_kernel,
         min(Team::blocks_for(layer.units), std::int64_t{16} * queue.multiprocessors),
         kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

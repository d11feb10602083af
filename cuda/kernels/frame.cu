// Sets a layer's frame: its centre, and then the peak of the centred units.
//
// Any centre gives right answers, but one far from most units makes every row a close call. So it
// is a mean that outliers cannot drag away, over an evenly spaced sample of the live units.
#include "prepare.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

constexpr int kCentreWarps = 16;
constexpr int kSamplesPerWarp = 32;
// Each round leaves out the values that lie this many mean deviations from the last round's mean.
constexpr int kRounds = 4;
constexpr float kFarOut = 8;

struct FrameArgs {
  DeviceLayer layer;
  RoundedUnits rounded;
};

/// For each of a block's 32 columns, the mean of `term(value)` over the values that are not NaN.
template <class Term>
__device__ float column_mean(const float (&values)[kSamplesPerWarp], Term term) {
  __shared__ float2 totals[kCentreWarps][32];
  float2 total = {0, 0};
#pragma unroll
  for (const float value : values) {
    if (!rules::is_nan(value)) total = {total.x + term(value), total.y + 1};
  }
  __syncthreads();
  totals[threadIdx.x / 32][threadIdx.x % 32] = total;
  __syncthreads();
  total = {0, 0};
  for (const auto& warp : totals) {
    total = {total.x + warp[threadIdx.x % 32].x, total.y + warp[threadIdx.x % 32].y};
  }
  return total.x / fmaxf(total.y, 1);
}

/// A block to 32 columns, whose warps share the sample.
__global__ void __launch_bounds__(32 * kCentreWarps) centre_kernel(const FrameArgs args) {
  const DeviceLayer& layer = args.layer;
  const int col = blockIdx.x * 32 + threadIdx.x % 32;
  // An odd spacing is less likely to keep step with a period in the data.
  const std::int64_t spacing = ceil_div(layer.units, kCentreWarps * kSamplesPerWarp) | 1;
  float values[kSamplesPerWarp];
#pragma unroll
  for (int i = 0; i < kSamplesPerWarp; ++i) {
    const std::int64_t unit = (i * kCentreWarps + threadIdx.x / 32) * spacing;
    const bool live = unit < layer.units && layer.ceilings[unit] > -rules::infinity();
    values[i] = live && col < layer.dim ? layer.row(unit)[col] : rules::not_a_number();
  }
  const auto itself = [](float value) { return value; };
  float mean = column_mean(values, itself);
#pragma unroll 1
  for (int round = 0; round < kRounds; ++round) {
    const auto deviation = [=](float value) { return fabsf(value - mean); };
    const float limit = kFarOut * column_mean(values, deviation);
#pragma unroll
    for (float& value : values) value = deviation(value) <= limit ? value : rules::not_a_number();
    mean = column_mean(values, itself);
  }
  if (threadIdx.x < 32 && col < layer.dim) args.rounded.centre[col] = mean;
  if (thread_in_grid() == 0) *args.rounded.frame = {};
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

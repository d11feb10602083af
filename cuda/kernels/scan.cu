// Bounds every unit's cost for a few rows, from int8 products by `dp4a`.
//
// Work split  A thread to a unit, in warps that fill the GPU and stride over the tiles. The rows
//             stay in L1. A team belongs to one set, to which it offers its lowest upper end.
// Range       127^2 times `rules::kMaxScreenedDim` is below 2^31, so the sums are exact.
#include "scan.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

__device__ int add_products(Sixteen a, Sixteen b, int sum) {
  return __dp4a(a.w, b.w, __dp4a(a.z, b.z, __dp4a(a.y, b.y, __dp4a(a.x, b.x, sum))));
}

__device__ float from_high_half(std::uint16_t half) {
  return __uint_as_float(unsigned{half} << 16);
}

template <int kRows>
__global__ void __launch_bounds__(kTeamBlockThreads, kScanBlocksPerMultiprocessor)
    scan_kernel(const __grid_constant__ ScanArgs args) {
  const DeviceLayer& layer = args.direct.contest.layer;
  const int sixteens = sixteens_of(layer.dim);
  const std::int64_t padded = round_up(layer.units, kScanTile);
  float upper_ends[kRows];
#pragma unroll
  for (float& end : upper_ends) end = rules::infinity();

  for (std::int64_t unit = thread_in_grid(); unit < padded; unit += gridDim.x * blockDim.x) {
    const UnitMeasure measure = args.units.measures[unit];
    const float ceiling = unit >= layer.units    ? -rules::infinity()
                          : layer.has_thresholds ? layer.ceilings[unit]
                                                 : rules::infinity();
    const Sixteen* values = args.units.values + sixteen_offset(unit, sixteens);
    int sums[kRows] = {};
#pragma unroll 4
    for (int i = 0; i < sixteens; ++i) {
      const Sixteen w = __ldg(values + i * kScanTile);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        sums[r] = add_products(__ldg(args.row_values + r * sixteens + i), w, sums[r]);
      }
    }
    const float bias = rules::unit_bias(layer.activation, measure.length);
    const float factor = rules::product_factor(layer.activation) * from_high_half(measure.step);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const ScannedRow& row = args.rows[r];
      const float cost = row.bound.offset + bias + static_cast<float>(sums[r]) * row.step * factor;
      // NaN for a removed unit, which so fails both comparisons.
      const float error = row.bound.error({measure.length, from_high_half(measure.residual)});
      args.lowest_costs[r * padded + unit] =
          cost - error <= ceiling ? cost - error : rules::not_a_number();
      if (cost + error <= ceiling) upper_ends[r] = fminf(upper_ends[r], cost + error);
    }
  }

  const int set = thread_in_grid() / Team::kLanes % kScanSets;
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const float end = Team::reduce(upper_ends[r], [](float a, float b) { return fminf(a, b); });
    if (Team::lane() != 0) continue;
    atomicMin(reinterpret_cast<unsigned long long*>(&args.rows[r].upper_ends[set]),
              rules::make_key(end, set));
  }
}

}  // namespace

void scan_units(const Queue& queue, const ScanArgs& args) {
  void (*const kernels[kMaxScanRows])(ScanArgs) = {scan_kernel<1>, scan_kernel<2>, scan_kernel<3>,
                                                   scan_kernel<4>};
  const Contest& contest = args.direct.contest;
  launch(queue, kernels[contest.rows.count - 1],
         std::min<std::int64_t>(ceil_div(contest.layer.units, kTeamBlockThreads),
                                queue.multiprocessors * kScanBlocksPerMultiprocessor),
         kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

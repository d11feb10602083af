// The direct search of rows with at most 16 columns, where each chain has one component.
//
// Work split  A block takes 128 rows through a split of the units, and a thread keeps one row and
// its
//             best four in registers.
// Memory      Shared: a tile of units, padded with zeros, which all threads read at one address.
#include "direct.cuh"

namespace cpn::gpu {
namespace {

constexpr int kTileUnits = 256;
/// Units whose lowest cost is compared with the list, before any one of them is.
constexpr int kBatch = 4;

template <class Step, int kDim>
__device__ __forceinline__ float narrow_cost(const Component (&x)[kDim], const float4* unit) {
  float chains[kDim];
#pragma unroll
  for (int i = 0; i < kDim; i += 4) {
    const float4 quad = unit[i / 4];
    const float w[4] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
    for (int j = 0; j < 4; ++j) chains[i + j] = Step::step(x[i + j], w[j], 0.0F);
  }
  // The chains from kDim on are 0, and adding them would change no cost.
#pragma unroll
  for (int stride = kDim / 2; stride > 0; stride /= 2) {
#pragma unroll
    for (int c = 0; c < kDim / 2; ++c) {
      if (c < stride) chains[c] = rules::add(chains[c], chains[c + stride]);
    }
  }
  return Step::cost(chains[0]);
}

/// The lowest keys that one thread has seen, in order.
struct ThreadList {
  Key keys[kNarrowPlaces];
  float last_cost = rules::infinity();  ///< in the last place that is wanted

  __device__ ThreadList() {
#pragma unroll
    for (Key& key : keys) key = rules::kNoWinner;
  }

  __device__ void insert(Key sinking, int places) {
#pragma unroll
    for (int place = 0; place < kNarrowPlaces; ++place) {
      const Key higher = max(keys[place], sinking);
      keys[place] = min(keys[place], sinking);
      sinking = higher;
      if (place < places) last_cost = rules::cost_of(keys[place]);
    }
  }
};

template <class Step, int kDim>
__global__ void __launch_bounds__(kDirectThreads)
    direct_narrow_kernel(const __grid_constant__ DirectArgs args) {
  __shared__ float4 tile[kTileUnits][kDim / 4];
  const DeviceLayer& layer = args.contest.layer;
  const DirectPlan plan(args);
  plan.enter_statistics();
  for (int piece = blockIdx.x; piece < plan.pieces(); piece += gridDim.x) {
    const int index = plan.first_row(piece) + threadIdx.x;
    const float* row = args.contest.rows.row(plan.row(index));
    Component x[kDim];
#pragma unroll
    for (int i = 0; i < kDim; ++i) x[i] = i < layer.dim ? Component::of(row[i]) : Component();

    ThreadList list;
    const std::int64_t end = plan.end_unit(piece);
    for (std::int64_t first = plan.first_unit(piece); first < end; first += kTileUnits) {
      const auto count = static_cast<int>(min(end - first, std::int64_t{kTileUnits}));
      __syncthreads();
      for (int cell = threadIdx.x; cell < round_up(count, kBatch) * kDim; cell += kDirectThreads) {
        reinterpret_cast<float*>(tile)[cell] =
            cell % kDim < layer.dim ? layer.row(first + cell / kDim)[cell % kDim] : 0.0F;
      }
      __syncthreads();
      for (int batch = 0; batch < count; batch += kBatch) {
        float costs[kBatch];
        float lowest = rules::infinity();
#pragma unroll
        for (int u = 0; u < kBatch; ++u) {
          costs[u] = narrow_cost<Step>(x, tile[batch + u]);
          lowest = fminf(lowest, costs[u]);
        }
        // Units come in order, so an equal cost has lost.
        if (!(lowest < list.last_cost)) continue;
#pragma unroll
        for (int u = 0; u < kBatch; ++u) {
          if (!(costs[u] < list.last_cost) || batch + u >= count) continue;
          const auto unit = static_cast<std::int32_t>(first + batch + u);
          list.insert(rules::entry(costs[u], layer.ceilings[unit], unit), args.places);
        }
      }
    }
#pragma unroll
    for (int place = 0; place < kNarrowPlaces; ++place) {
      if (index < plan.rows() && place < args.places)
        plan.list(index, piece)[place] = list.keys[place];
    }
  }
}

template <class Step>
auto kernel_for(int dim) {
  return dim <= 4   ? direct_narrow_kernel<Step, 4>
         : dim <= 8 ? direct_narrow_kernel<Step, 8>
                    : direct_narrow_kernel<Step, kNarrowDim>;
}

}  // namespace

void search_narrow_rows(const Queue& queue, DirectArgs& args) {
  args.workers = queue.multiprocessors * kDirectBlocksPerMultiprocessor;
  args.rows_per_worker = kDirectThreads;
  const DeviceLayer& layer = args.contest.layer;
  launch(queue,
         layer.activation == Activation::euclidean ? kernel_for<DistanceStep>(layer.dim)
                                                   : kernel_for<ProductStep>(layer.dim),
         direct_blocks(args, 1), kDirectThreads, args);
}

}  // namespace cpn::gpu

// Stages, scores and blends in one kernel. A row is read from global memory once, and only its
// results are written.
//
// Work split  A block to a multiprocessor. Each warp takes 8 rows at a time through all three steps
//             and waits for no other, so that some warps load while the rest score.
// Memory      Shared: the units, interleaved in fours so that one load serves four; and for each
//             team its rows as float32, their keys and the scratch for their shares. Aligned
//             float32 rows arrive by `cp.async`, all of a warp's in flight at once.
#include <algorithm>

#include "blend_row.cuh"
#include "fused.hpp"
#include "ptx.cuh"
#include "stage_row.cuh"
#include "wide_tile.cuh"

namespace cpn::gpu {
namespace {

constexpr int kWarpRows = 2 * kTeamRows;
constexpr int kQuadUnits = 4;
constexpr int kLineBytes = 128;

/// Shared memory, in floats: the units, and then a desk for each team.
struct Floor {
  int unit_floats;
  int row_stride;
  int keys_at;  ///< within a desk, which starts with the rows
  int gram_at;
  int shares_at;
  int desk_floats;

  /// Only for a layer of at most `kMaxFusedValues`.
  explicit Floor(const BlendArgs& blend) {
    const DeviceLayer& layer = blend.contest.layer;
    const int k = blend.contest.k;
    unit_floats = static_cast<int>(round_up(layer.units, kQuadUnits) * layer.dim);
    row_stride = static_cast<int>(round_up(layer.dim, 4));
    keys_at = kTeamRows * row_stride;
    gram_at = keys_at + 2 * kTeamRows * k;
    shares_at = gram_at + 2 * static_cast<int>(rules::share_scratch(blend.blend, k));
    // The two teams of a warp then read from opposite halves of the banks.
    desk_floats = static_cast<int>(round_up(shares_at + kTeamRows * k, 32)) + Team::kLanes;
  }

  int bytes(int warps) const {
    return (unit_floats + 2 * warps * desk_floats) * static_cast<int>(sizeof(float));
  }
  /// CUDA keeps 1 KiB of shared memory for each block.
  int most_warps(const Queue& queue) const {
    return std::min((queue.shared_bytes - 1024 - bytes(0)) / (bytes(1) - bytes(0)), kMaxFusedWarps);
  }
};

/// More than any shared memory holds. It keeps a `Floor` within 32 bits.
constexpr std::int64_t kMaxFusedValues = 1 << 18;

struct FusedArgs {
  StageArgs stage;
  BlendArgs blend;
  Floor floor;
  bool copies_async;  ///< whether the rows are float32 as they should be staged, in aligned quads
  bool blends_solo;
};

/// A team copies its rows as they lie, and waits for them.
__device__ void load_rows(const InputView& view, std::int64_t first, int count, float* desk,
                          int stride) {
  for (int r = 0; r < count; ++r) {
    const float* from = static_cast<const float*>(view.data()) + (first + r) * view.row_stride();
    const unsigned to = ptx::shared_address(desk + r * stride);
#pragma unroll 4
    for (int i = 4 * Team::lane(); i < stride; i += 4 * Team::kLanes) {
      ptx::copy_async(to + i * sizeof(float), from + i);
    }
  }
  ptx::commit_copies();
  ptx::wait_for_copies<0>();
  Team::sync();
}

/// Rows that have to be converted are loaded a few values at a time, so they are asked for early.
__device__ void prefetch_rows(const InputView& view, std::int64_t first, std::int64_t end) {
  if (view.col_stride() != 1) return;
  const int size = rules::with_element_type(view.dtype(), view.data(),
                                            [](const auto* cells) { return int{sizeof(*cells)}; });
  for (std::int64_t row = first; row < end; ++row) {
    const auto* bytes = static_cast<const std::byte*>(view.data()) + row * view.row_stride() * size;
    for (int i = Team::lane() * kLineBytes; i < view.cols() * size;
         i += Team::kLanes * kLineBytes) {
      ptx::prefetch(bytes + i);
    }
  }
}

using Chains = float[kTeamRows][kTeamUnits];

/// Takes this lane's chains through the first `kQuads` quads of a tile.
template <class Step, bool kMasked, int kQuads>
__device__ __forceinline__ void add_steps(Chains& chains, const float* desk, int stride,
                                          const float4* tile, int dim) {
#pragma unroll(kMasked ? 1 : 2)
  for (int i = Team::lane(); i < dim; i += Team::kLanes) {
    Component x[kTeamRows];
#pragma unroll
    for (int r = 0; r < kTeamRows; ++r) {
      const float value = desk[r * stride + i];
      x[r] = kMasked ? Component::of(value) : Component::of_whole_row(value);
    }
#pragma unroll
    for (int q = 0; q < kQuads; ++q) {
      const float4 quad = tile[q * dim + i];
      const float w[kQuadUnits] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
      for (int cell = 0; cell < kTeamRows * kQuadUnits; ++cell) {
        float& chain = chains[cell / kQuadUnits][q * kQuadUnits + cell % kQuadUnits];
        chain = Step::step(x[cell / kQuadUnits], w[cell % kQuadUnits], chain);
      }
    }
  }
}

/// Likewise, through as many quads as hold `units`, up to a whole tile.
template <class Step, bool kMasked>
__device__ __forceinline__ void add_steps(Chains& chains, const float* desk, int stride,
                                          const float4* tile, int dim, int units) {
  switch ((units - 1) / kQuadUnits) {
    case 0: return add_steps<Step, kMasked, 1>(chains, desk, stride, tile, dim);
    case 1: return add_steps<Step, kMasked, 2>(chains, desk, stride, tile, dim);
    case 2: return add_steps<Step, kMasked, 3>(chains, desk, stride, tile, dim);
    default: return add_steps<Step, kMasked, 4>(chains, desk, stride, tile, dim);
  }
}

/// The whole warp calls this, and leaves the keys of each team's rows on its desk.
__device__ __forceinline__ void find_winners(const Contest& contest, bool masked,
                                             const float4* units, const float* desk, int stride,
                                             Key* keys) {
  const DeviceLayer& layer = contest.layer;
  const auto count = static_cast<int>(layer.units);
  const bool distance = layer.activation == Activation::euclidean;
  TeamList lists[kTeamRows];
  for (int first = 0; first < count; first += kTeamUnits) {
    const int unit = first + Team::lane();
    const float ceiling = unit < count ? layer.ceilings[unit] : -rules::infinity();
    const float4* tile = units + first / kQuadUnits * layer.dim;
    Chains chains = {};
    if (distance) {
      masked ? add_steps<DistanceStep, true>(chains, desk, stride, tile, layer.dim, count - first)
             : add_steps<DistanceStep, false>(chains, desk, stride, tile, layer.dim, count - first);
    } else {
      masked ? add_steps<ProductStep, true>(chains, desk, stride, tile, layer.dim, count - first)
             : add_steps<ProductStep, false>(chains, desk, stride, tile, layer.dim, count - first);
    }
    float sums[kTeamRows];
    add_chains(chains, sums);
#pragma unroll
    for (int r = 0; r < kTeamRows; ++r) {
      const float cost = distance ? DistanceStep::cost(sums[r]) : ProductStep::cost(sums[r]);
      lists[r].offer(unit < count ? rules::entry(cost, ceiling, unit) : rules::kNoWinner,
                     contest.k);
    }
  }
#pragma unroll
  for (int r = 0; r < kTeamRows; ++r) lists[r].store(keys + r * contest.k, contest.k);
}

__global__ void __launch_bounds__(32 * kMaxFusedWarps, 1)
    fused_kernel(const __grid_constant__ FusedArgs args) {
  extern __shared__ float4 units[];
  const Contest& contest = args.blend.contest;
  const Floor& floor = args.floor;
  const int dim = contest.layer.dim;
#pragma unroll 4
  for (int i = threadIdx.x; i < floor.unit_floats / kQuadUnits; i += blockDim.x) {
    const float* column = contest.layer.row(i / dim * kQuadUnits) + i % dim;
    units[i] = {column[0], column[dim], column[2 * dim], column[3 * dim]};
  }
  __syncthreads();

  const int rows = args.stage.from.count;
  if (thread_in_grid() == 0) contest.ledger->direct_rows += rows;
  const InputView& view = args.stage.from.rows.first.values;
  float* desk = reinterpret_cast<float*>(units) + floor.unit_floats +
                threadIdx.x / Team::kLanes * floor.desk_floats;
  auto* keys = reinterpret_cast<Key*>(desk + floor.keys_at);
  const int sweep = gridDim.x * (blockDim.x / 32) * kWarpRows;
  for (int group = (threadIdx.x / 32 * gridDim.x + blockIdx.x) * kWarpRows; group < rows;
       group += sweep) {
    const int first = group + threadIdx.x / Team::kLanes % 2 * kTeamRows;
    // Past the last row, a desk holds anything at all, and its keys are not used.
    const int count = min(rows - first, kTeamRows);
    if (args.copies_async) {
      load_rows(view, first, count, desk, floor.row_stride);
    } else {
      prefetch_rows(view, first + sweep, min(first + sweep + kTeamRows, rows));
    }
    unsigned states = 0;  // A byte for each row.
#pragma unroll 1
    for (int r = 0; r < count; ++r) {
      const StagedRow staged =
          stage_row(args.stage, first + r, desk + r * floor.row_stride, args.copies_async);
      states |= static_cast<unsigned>(staged.state) << 8 * r;
    }
    __syncwarp();
    find_winners(contest, args.stage.from.rows.masked, units, desk, floor.row_stride, keys);
    __syncwarp();
    const auto decided = [&](int r) {
      return DecidedRow{.x = desk + r * floor.row_stride,
                        .state = static_cast<RowState>(states >> 8 * r),
                        .winners = keys + r * contest.k,
                        .shares = desk + floor.shares_at + r * contest.k,
                        .gram = reinterpret_cast<double*>(desk + floor.gram_at)};
    };
    if (!args.blends_solo) {
#pragma unroll 1
      for (int r = 0; r < count; ++r) blend_row<Team>(args.blend, first + r, decided(r));
    } else if (Team::lane() < count) {
      blend_row<Solo>(args.blend, first + Team::lane(), decided(Team::lane()));
    }
    __syncwarp();
  }
}

/// A kernel of its own, since it must follow the checks of every block.
__global__ void defer_fault_kernel(const __grid_constant__ BlendArgs args) {
  defer_fault(*args.contest.ledger, args.rows);
}

bool lies_in_quads(const detail::Rows& rows) {
  const InputView& view = rows.first.values;
  return rows.part_count() == 1 && rows.first.scale == 1 && view.dtype() == DType::float32 &&
         view.col_stride() == 1 && view.cols() % 4 == 0 && view.row_stride() % 4 == 0 &&
         reinterpret_cast<std::uintptr_t>(view.data()) % sizeof(float4) == 0;
}

}  // namespace

bool fusing_suits(const Queue& queue, const BlendArgs& blend) {
  const DeviceLayer& layer = blend.contest.layer;
  if (layer.dim <= kNarrowDim || layer.units * layer.dim > kMaxFusedValues ||
      blend.contest.k > kMaxPlaces ||
      (blend.rows.masked && layer.activation == Activation::cosine)) {
    return false;
  }
  const int warps = Floor(blend).most_warps(queue);
  const std::int64_t rows = blend.rows.count() / queue.multiprocessors;
  return std::ranges::any_of(kFusedTunings, [&](const FusedTuning& tuning) {
    return layer.units <= tuning.max_units && layer.dim >= tuning.min_dim &&
           rows >= tuning.min_rows && rows <= tuning.max_rows && warps >= tuning.min_warps &&
           (tuning.may_read_instars || !reads_instars(blend));
  });
}

void recall_fused(const Queue& queue, const DeviceRows& rows, float faint_limit,
                  const BlendArgs& blend) {
  const FusedArgs args = {.stage = {.from = rows,
                                    .ledger = blend.contest.ledger,
                                    .activation = blend.contest.layer.activation,
                                    .faint_limit = faint_limit},
                          .blend = blend,
                          .floor = Floor(blend),
                          .copies_async = lies_in_quads(rows.rows),
                          .blends_solo = suits_solo(blend)};
  const int warps = args.floor.most_warps(queue);
  launch(queue, fused_kernel,
         std::min<std::int64_t>(ceil_div(rows.count, kWarpRows), queue.multiprocessors), 32 * warps,
         args, args.floor.bytes(warps));
  if (blend.defers) launch(queue, defer_fault_kernel, 1, 1, blend);
}

}  // namespace cpn::gpu

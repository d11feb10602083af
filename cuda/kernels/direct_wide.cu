// The direct search at any width: every unit in float32, in the deciding order.
//
// Work split  A warp takes 8 rows through a split of the units, 16 units at a time. Each of its
// teams
//             has 4 of the rows, and lane c holds chain c of all 64 sums in registers.
// Memory      None shared: the two teams read the same units, and a block's warps meet in L1.
#include "direct.cuh"
#include "wide_tile.cuh"

namespace cpn::gpu {
namespace {

struct SquareStep {
  static __device__ float step(Component x, float w, float chain) {
    return rules::fma(rules::mul(x.observed, w), w, chain);
  }
};

/// The whole warp calls this. `sums[r]` is then row r's with unit `Team::lane()` of `units`.
/// @param peaks raised to the bits of this lane's largest magnitudes, above which NaN ranks
template <class Step>
__device__ __forceinline__ void sum_tile(const float* const (&rows)[kTeamRows], const float* units,
                                         int dim, float (&sums)[kTeamRows],
                                         unsigned (&peaks)[kTeamRows]) {
  float chains[kTeamRows][kTeamUnits] = {};
#pragma unroll 2
  for (int i = Team::lane(); i < dim; i += Team::kLanes) {
    Component x[kTeamRows];
#pragma unroll
    for (int r = 0; r < kTeamRows; ++r) {
      const float value = __ldg(rows[r] + i);
      x[r] = Component::of(value);
      peaks[r] = max(peaks[r], rules::magnitude_bits(value));
    }
    const float* column = units + i;
#pragma unroll
    for (int u = 0; u < kTeamUnits; ++u, column += dim) {
      const float w = __ldg(column);
#pragma unroll
      for (int r = 0; r < kTeamRows; ++r) chains[r][u] = Step::step(x[r], w, chains[r][u]);
    }
  }
  add_chains(chains, sums);
}

__device__ __forceinline__ void vet(const Vetting& vetting, int first_row, int rows,
                                    const unsigned (&peaks)[kTeamRows]) {
#pragma unroll
  for (int r = 0; r < kTeamRows; ++r) {
    const float peak = __uint_as_float(Team::highest(peaks[r]));
    if (Team::lane() != 0 || first_row + r >= rows) continue;
    const bool ordinary = peak >= vetting.lowest_peak && peak <= vetting.highest_peak;
    vetting.states[first_row + r] = ordinary ? RowState::whole : RowState::partial;
  }
}

/// For a unit whose observed part is so faint that it has to be boosted.
__device__ __noinline__ float faint_cosine_cost(const float* x, const float* w, int dim) {
  return rules::cost<rules::SerialSum>(Activation::cosine, x, w, dim, true);
}

/// @tparam kRescales whether the rows may be partial ones under `cosine`
template <class Step, bool kRescales>
__global__ void __launch_bounds__(kDirectThreads, kDirectBlocksPerMultiprocessor / 2)
    direct_wide_kernel(const __grid_constant__ DirectArgs args) {
  const DeviceLayer& layer = args.contest.layer;
  const DirectPlan plan(args);
  plan.enter_statistics();
  for (int piece = thread_in_grid() / 32; piece < plan.pieces();
       piece += gridDim.x * (kDirectThreads / 32)) {
    const int first_row = plan.first_row(piece) + threadIdx.x / Team::kLanes % 2 * kTeamRows;
    const float* rows[kTeamRows];
    unsigned partial = 0;
    TeamList lists[kTeamRows];
#pragma unroll
    for (int r = 0; r < kTeamRows; ++r) {
      const std::int64_t row = plan.row(first_row + r);
      rows[r] = args.contest.rows.row(row);
      if (kRescales && args.contest.rows.states[row] == RowState::partial) partial |= 1 << r;
    }

    const auto end = static_cast<unsigned>(plan.end_unit(piece));
    for (auto first = static_cast<unsigned>(plan.first_unit(piece)); first < end;
         first += kTeamUnits) {
      const unsigned unit = first + Team::lane();
      const float ceiling = unit < end ? layer.ceilings[unit] : -rules::infinity();
      float sums[kTeamRows];
      float squares[kTeamRows];
      unsigned peaks[kTeamRows] = {};
      sum_tile<Step>(rows, layer.row(first), layer.dim, sums, peaks);
      if (!kRescales && first == 0 && args.vetting.states != nullptr) {
        vet(args.vetting, first_row, plan.rows(), peaks);
      }
      if (kRescales && __any_sync(kWholeWarp, partial != 0)) {
        sum_tile<SquareStep>(rows, layer.row(first), layer.dim, squares, peaks);
      }
#pragma unroll
      for (int r = 0; r < kTeamRows; ++r) {
        float cost = Step::cost(sums[r]);
        if (kRescales && (partial >> r & 1) != 0 && unit < end) {
          cost = squares[r] >= 0x1p-80F ? Step::cost(rules::div(sums[r], rules::sqrt(squares[r])))
                                        : faint_cosine_cost(rows[r], layer.row(unit), layer.dim);
        }
        Key key = unit < end ? rules::entry(cost, ceiling, unit) : rules::kNoWinner;
        if (args.first_place > 0 && key <= plan.winners(first_row + r)[-1]) key = rules::kNoWinner;
        if (__any_sync(kWholeWarp, key < lists[r].last())) lists[r].offer(key, args.places);
      }
    }
#pragma unroll
    for (int r = 0; r < kTeamRows; ++r) {
      if (first_row + r < plan.rows()) lists[r].store(plan.list(first_row + r, piece), args.places);
    }
  }
}

}  // namespace

void search_wide_rows(const Queue& queue, DirectArgs& args) {
  constexpr int kWarps = kDirectThreads / 32;
  args.workers = queue.multiprocessors * kDirectBlocksPerMultiprocessor * kWarps;
  args.rows_per_worker = 2 * kTeamRows;
  const auto kernel = args.contest.layer.activation == Activation::euclidean
                          ? direct_wide_kernel<DistanceStep, false>
                      : args.rescales ? direct_wide_kernel<ProductStep, true>
                                      : direct_wide_kernel<ProductStep, false>;
  launch(queue, kernel, direct_blocks(args, kWarps), kDirectThreads, args);
}

}  // namespace cpn::gpu

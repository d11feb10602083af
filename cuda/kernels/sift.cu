// Scores in float32 the units that the scan could not rule out.
//
// Work split  A block to a row and a split of the units. Each team looks at 64 lower ends at a
// time,
//             and rescores those within the bar. The first team then merges the others' winners.
// Worst case  Nothing limits the candidates. Where the bound tells no units apart, this kernel is
//             itself a direct search over the whole GPU, which reads each float32 unit once a row.
#include "direct.cuh"
#include "rescore.cuh"
#include "scan.hpp"

namespace cpn::gpu {
namespace {

constexpr int kTeams = kScanSets / Team::kLanes;
constexpr int kLookUnits = 4 * Team::kLanes;

/// The k-th lowest of the sets' upper ends. The whole block calls this, a thread to a set.
__device__ float find_bar(const ScannedRow& row, int k) {
  __shared__ Key ends[kScanSets];
  __shared__ float bar;
  const Key own = ends[threadIdx.x] = row.upper_ends[threadIdx.x];
  __syncthreads();
  int place = 0;
#pragma unroll 8
  for (const Key end : ends) place += end < own ? 1 : 0;
  if (place == k - 1) bar = rules::cost_of(own);
  __syncthreads();
  return bar;
}

/// A row counts as a close call once this many units have been rescored for it.
__device__ unsigned many_candidates(const Contest& contest) {
  return static_cast<unsigned>(contest.layer.units / 8) + 16 * contest.k;
}

__global__ void __launch_bounds__(kScanSets, kDirectBlocksPerMultiprocessor)
    sift_kernel(const __grid_constant__ ScanArgs args) {
  __shared__ std::int32_t team_candidates[kTeams][kLookUnits];
  __shared__ Key team_winners[kTeams * kMaxPlaces];
  const Contest& contest = args.direct.contest;
  const DirectPlan plan(args.direct);
  const int piece = blockIdx.x;
  if (piece >= plan.pieces()) return;
  const int row = plan.first_row(piece);
  const float bar = find_bar(args.rows[row], contest.k);
  const float* lowest_costs = args.lowest_costs + row * round_up(contest.layer.units, kScanTile);
  const std::int64_t end = contest.rows.states[row] == RowState::whole ? plan.end_unit(piece) : 0;

  const int team = threadIdx.x / Team::kLanes;
  std::int32_t* candidates = team_candidates[team];
  TeamList winners;
  unsigned rescored = 0;
  for (std::int64_t first = plan.first_unit(piece) + team * kLookUnits; first < end;
       first += kTeams * kLookUnits) {
    // Splits start at whole quads, and the last one's padding is NaN.
    const std::int64_t own = first + 4 * Team::lane();
    const float4 quad = *reinterpret_cast<const float4*>(lowest_costs + (own < end ? own : first));
    const float costs[4] = {quad.x, quad.y, quad.z, quad.w};
    int count = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const bool passes = own < end && costs[i] <= bar;
      const unsigned lanes = Team::ballot(passes);
      if (passes) {
        candidates[count + __popc(lanes & ((1U << Team::lane()) - 1))] =
            static_cast<std::int32_t>(own + i);
      }
      count += __popc(lanes);
    }
    Team::sync();
    for (int i = 0; i < count; i += kTeamQuartets) {
      winners.offer(rescore(contest, row, candidates + i, count - i), contest.k);
    }
    Team::sync();
    rescored += count;
  }
  if (Team::lane() == 0 && rescored > 0) {
    const unsigned before = atomicAdd(&args.rows[row].rescored, rescored);
    const unsigned many = many_candidates(contest);
    if (before < many && before + rescored >= many) atomicAdd(&contest.ledger->second_pass_rows, 1);
  }

  winners.store(team_winners + team * contest.k, contest.k);
  __syncthreads();
  if (team != 0) return;
  winners.offer_all(team_winners + contest.k, (kTeams - 1) * contest.k, contest.k);
  winners.store(plan.list(row, piece), contest.k);
}

}  // namespace

void sift_units(const Queue& queue, ScanArgs& args) {
  DirectArgs& direct = args.direct;
  direct.workers = queue.multiprocessors * kDirectBlocksPerMultiprocessor;
  direct.rows_per_worker = 1;
  launch(queue, sift_kernel, direct_blocks(direct, 1), kScanSets, args);
}

}  // namespace cpn::gpu

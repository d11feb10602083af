// Decides the close rows from all their candidates.
//
// Work split  A block to a row, which may have thousands of candidates and be the only one. Its
// teams
//             share them, and the first team then merges the others' winners into its own.
#include "rescore.cuh"

namespace cpn::gpu {
namespace {

constexpr int kTeams = kTeamBlockThreads / Team::kLanes;

__global__ void __launch_bounds__(kTeamBlockThreads, 6)
    decide_close_kernel(const __grid_constant__ ScreenArgs args) {
  __shared__ Key team_winners[kTeams * kMaxPlaces];
  const Contest& contest = args.contest;
  const int count = contest.ledger->close_count;
  const int team = threadIdx.x / Team::kLanes;
  unsigned long long settled = 0;
  for (std::int64_t close = blockIdx.x; close < count; close += gridDim.x) {
    const std::int32_t row = args.close_rows[close];
    const int room = args.candidate_room(count);
    const int found = args.candidate_counts[close];
    TeamList winners;
    for (int i = team * kTeamQuartets; i < found && found <= room; i += kTeams * kTeamQuartets) {
      winners.offer(rescore(contest, row, args.candidates + close * room + i, found - i),
                    contest.k);
    }
    __syncthreads();
    winners.store(team_winners + team * contest.k, contest.k);
    __syncthreads();
    if (team != 0) continue;

    winners.offer_all(team_winners + contest.k, (kTeams - 1) * contest.k, contest.k);
    if (found <= room &&
        final_bar(contest, RowBound(args, row), winners.last()) >= args.close_bars[close]) {
      winners.store(contest.keys + std::int64_t{row} * contest.k, contest.k);
      ++settled;
    } else {
      leave_to_direct_search(args, row);
    }
  }
  if (threadIdx.x == 0 && settled > 0) atomicAdd(&contest.ledger->second_pass_rows, settled);
}

}  // namespace

void decide_close_rows(const Queue& queue, const ScreenArgs& args) {
  launch(queue, decide_close_kernel, min(args.contest.rows.count, 16 * queue.multiprocessors),
         kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

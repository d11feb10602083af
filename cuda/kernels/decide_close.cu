// Decides the close rows from all their candidates, a team to a row.
#include "rescore.cuh"

namespace cpn::gpu {
namespace {

__global__ void __launch_bounds__(kTeamBlockThreads)
    decide_close_kernel(const __grid_constant__ ScreenArgs args) {
  Ledger* ledger = args.contest.ledger;
  const int count = ledger->close_count;
  unsigned long long settled = 0;
  for (std::int64_t close = Team::index(); close < count; close += Team::count()) {
    const std::int32_t row = args.close_rows[close];
    const int room = args.candidate_room(count);
    const int found = args.candidate_counts[close];
    if (found <= room) {
      Rescoring rescoring(args.contest, row);
      for (int i = 0; i < found; ++i) rescoring.consider(args.candidates[close * room + i]);
      if (rescoring.bar(RowBound(args, row)) >= args.close_bars[close]) {
        rescoring.store();
        ++settled;
        continue;
      }
    }
    leave_to_direct_search(args, row);
  }
  if (Team::lane() == 0 && settled > 0) atomicAdd(&ledger->second_pass_rows, settled);
}

}  // namespace

void decide_close_rows(const Queue& queue, const ScreenArgs& args) {
  launch(queue, decide_close_kernel,
         min(Team::blocks_for(args.contest.rows.count), std::int64_t{16} * queue.multiprocessors),
         kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

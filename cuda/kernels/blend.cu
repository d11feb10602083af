// Turns each row's keys into its units, scores and outputs.
//
// Work split  A team to a row. It finds the shares by the rules, and its lanes then take the
// output's
//             columns, four at a time where both the outstars and the caller's row allow that.
//             Where a row has too little work for 16 lanes, one thread takes it.
#include "blend_row.cuh"

namespace cpn::gpu {
namespace {

template <class Crew, int kSharedPlaces>
__global__ void __launch_bounds__(kTeamBlockThreads)
    blend_kernel(const __grid_constant__ BlendArgs args) {
  __shared__ float few_shares[kTeamBlockThreads / Crew::kLanes][kSharedPlaces + 1];
  const Contest& contest = args.contest;
  if (args.defers && thread_in_grid() == 0) defer_fault(*contest.ledger, args.rows);
  const std::int64_t row = Crew::index();
  if (row >= contest.rows.count) return;

  blend_row<Crew>(args, row,
                  {.x = contest.rows.row(row),
                   .state = contest.rows.states[row],
                   .winners = contest.keys + row * contest.k,
                   .shares = contest.k <= kSharedPlaces ? few_shares[threadIdx.x / Crew::kLanes]
                                                        : args.shares + row * contest.k,
                   .gram = args.gram + row * rules::share_scratch(args.blend, contest.k)});
}

}  // namespace

void blend_rows(const Queue& queue, const BlendArgs& args) {
  const Contest& contest = args.contest;
  if (suits_solo(args)) {
    launch(queue, blend_kernel<Solo, kSoloPlaces>, ceil_div(contest.rows.count, kTeamBlockThreads),
           kTeamBlockThreads, args);
  } else {
    launch(queue, blend_kernel<Team, kMaxPlaces>, Team::blocks_for(contest.rows.count),
           kTeamBlockThreads, args);
  }
}

}  // namespace cpn::gpu

// Each row's squared distance to its winner, a team to a row.
#include "learn.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

__global__ void __launch_bounds__(kTeamBlockThreads) distances_kernel(const DistanceArgs args) {
  const std::int64_t row = Team::index();
  if (row >= args.rows.count) return;
  const std::int64_t unit = args.winners == nullptr ? 0 : args.winners[row];
  const int dim = args.rows.dim;
  const float distance =
      unit < 0 ? rules::not_a_number()
               : rules::squared_distance<Team>(args.rows.row(row), args.table + unit * dim, dim);
  if (Team::lane() == 0) args.distances[row] = distance;
}

}  // namespace

void find_distances(const Queue& queue, const DistanceArgs& args) {
  launch(queue, distances_kernel, Team::blocks_for(args.rows.count), kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

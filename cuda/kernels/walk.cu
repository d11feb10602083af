// The online rule for instars: one thread block takes the steps strictly in turn.
//
// Work split  Each thread holds one entry of one row's list. For a step, quartets rescore the units
//             that have moved since the lists were made, and all threads then move the winner.
// Invariant   A unit that has not moved still has the key that the search gave it, and if it is not
//             listed, that key is above the list's last. So the best of the moved and the listed
//             units has won if it is not above that last key. Otherwise every unit is scored.
// On a map    There are no lists, and each team moves some of the units in the winner's reach.
#include "learn.hpp"
#include "ptx.cuh"
#include "rules/step.hpp"
#include "steps.cuh"

namespace cpn::gpu {
namespace {

constexpr int kThreads = kWalkRows * kWalkListed;
constexpr int kTeams = kThreads / Team::kLanes;
constexpr int kWarps = kThreads / 32;

__device__ Key warp_minimum(Key key) {
  const auto high = static_cast<unsigned>(key >> 32);
  const unsigned lowest = __reduce_min_sync(kWholeWarp, high);
  return Key{lowest} << 32 |
         __reduce_min_sync(kWholeWarp, high == lowest ? static_cast<unsigned>(key) : ~0U);
}

/// Every thread gets the minimum. A barrier must come before `minima` is used again.
__device__ Key block_minimum(Key key, Key (&minima)[kWarps]) {
  key = warp_minimum(key);
  if (threadIdx.x % 32 == 0) minima[threadIdx.x / 32] = key;
  __syncthreads();
  return warp_minimum(minima[threadIdx.x % kWarps]);
}

/// The last winner's count, which is on its way to memory while the next step starts.
struct LastWin {
  std::int32_t unit = -1;
  std::int64_t wins = 0;
};

/// The units that are scored for a step.
struct Field {
  const std::int32_t* units;  ///< null for all
  std::int64_t count;
  std::int64_t allowed_wins;
  LastWin last;

  __device__ std::int32_t unit(std::int64_t index) const {
    return units == nullptr ? static_cast<std::int32_t>(index) : units[index];
  }
  __device__ bool allows(const WalkArgs& args, std::int32_t unit) const {
    return (unit == last.unit ? last.wins : args.wins[unit]) <= allowed_wins;
  }
};

/// The best key in this thread's share of the field.
__device__ Key best_for_whole_row(const WalkArgs& args, const float* x, const Field& field) {
  constexpr int kWarpQuartets = 32 / Quartet::kLanes;
  Key best = rules::kNoWinner;
  for (std::int64_t first = threadIdx.x / 32 * kWarpQuartets; first < field.count;
       first += kThreads / Quartet::kLanes) {
    const std::int32_t unit =
        field.unit(min(first + threadIdx.x % 32 / Quartet::kLanes, field.count - 1));
    const bool allowed = field.allows(args, unit);
    const float cost =
        Quartet::cost(args.activation, x, args.instar + std::int64_t{unit} * args.rows.dim,
                      args.rows.dim, kWholeWarp);
    if (allowed) best = min(best, rules::make_key(cost, unit));
  }
  return best;
}

__device__ Key best_for_partial_row(const WalkArgs& args, const float* x, const Field& field) {
  Key best = rules::kNoWinner;
  for (std::int64_t index = Team::index(); index < field.count; index += kTeams) {
    const std::int32_t unit = field.unit(index);
    const float cost = rules::cost<Team>(
        args.activation, x, args.instar + std::int64_t{unit} * args.rows.dim, args.rows.dim, true);
    if (field.allows(args, unit)) best = min(best, rules::make_key(cost, unit));
  }
  return best;
}

/// Writes one part of a unit from `moved`, at length 1; or leaves it if `moved` is null.
/// Each team that has columns to write finds the length for itself.
__device__ void write_normalised(const float* moved, int dim, float* unit) {
  if (Team::index() * Team::kLanes >= dim) return;
  float peak = 0;
  for (int i = Team::lane(); i < dim; i += Team::kLanes) peak = fmaxf(peak, fabsf(moved[i]));
  peak = Team::highest(peak);
  if (peak == 0) return;
  const auto normalise = rules::normaliser<Team>(moved, dim, peak);
  for (int i = threadIdx.x; i < dim; i += kThreads) unit[i] = normalise(moved[i]);
}

/// Moves the winner of a step, and records its distance from before. A barrier must follow.
__device__ void move_winner(const WalkArgs& args, int step, Key winner, std::int64_t wins) {
  const int dim = args.rows.dim;
  const float* x = args.rows.row(step);
  float* w = args.instar + std::int64_t{rules::unit_of(winner)} * dim;
  const bool in_place =
      args.activation == Activation::euclidean && !args.normalise[0] && !args.normalise[1];
  for (int i = threadIdx.x; i < dim; i += kThreads) {
    const float* rates = i < args.first_part_dim ? args.rates[0] : args.rates[1];
    (in_place ? w : args.spare)[i] = rules::step(w[i], x[i], rules::rate_at(rates[step], wins));
  }
  if (Team::index() == kTeams - 1) {
    const float distance =
        in_place ? rules::cost_of(winner) : rules::squared_distance<Team>(x, w, dim);
    if (Team::lane() == 0) args.distances[step] = distance;
  }
  if (in_place) return;
  __syncthreads();
#pragma unroll 1
  for (int p = 0; p < 2; ++p) {
    const int first = p == 0 ? 0 : args.first_part_dim;
    const int end = p == 0 ? args.first_part_dim : dim;
    if (args.normalise[p]) {
      write_normalised(args.spare + first, end - first, w + first);
    } else {
      for (int i = first + threadIdx.x; i < end; i += kThreads) w[i] = args.spare[i];
    }
  }
}

/// One team moves one part of a unit. Each lane reads and writes only its own columns.
__device__ void move_part(const float* x, float* w, int dim, float rate, bool normalises) {
  float peak = 0;
  if (normalises) {
    for (int i = Team::lane(); i < dim; i += Team::kLanes) {
      peak = fmaxf(peak, fabsf(rules::step(w[i], x[i], rate)));
    }
    peak = Team::highest(peak);
    if (peak == 0) return;
  }
  for (int i = Team::lane(); i < dim; i += Team::kLanes) w[i] = rules::step(w[i], x[i], rate);
  if (!normalises) return;
  const auto normalise = rules::normaliser<Team>(w, dim, peak);
  for (int i = Team::lane(); i < dim; i += Team::kLanes) w[i] = normalise(w[i]);
}

/// As `move_winner`, for every unit in the winner's reach.
__device__ void move_neighbours(const WalkArgs& args, int step, int winner, std::int64_t wins) {
  const int dim = args.rows.dim;
  const float* x = args.rows.row(step);
  const rules::Grid& grid = args.reach.grid;
  const rules::Cell centre = grid.cell(winner);
  for (int unit = threadIdx.x / Team::kLanes; unit < args.units; unit += kTeams) {
    const float weight = args.reach.weight(grid.gap(grid.cell(unit), centre));
    if (weight == 0) continue;
    float* w = args.instar + std::int64_t{unit} * dim;
    if (unit == winner) {
      const float distance = rules::squared_distance<Team>(x, w, dim);
      Team::once([&] { args.distances[step] = distance; });
    }
#pragma unroll 1
    for (int p = 0, first = 0; first < dim; ++p) {
      const int end = p == 0 ? args.first_part_dim : dim;
      const float rate = rules::mul(weight, rules::rate_at(args.rates[p][step], wins));
      move_part(x + first, w + first, end - first, rate, args.normalise[p]);
      first = end;
    }
  }
}

template <bool kOnMap>
__global__ void __launch_bounds__(kThreads, 1) walk_kernel(const __grid_constant__ WalkArgs args) {
  __shared__ Key minima[2][kWarps];
  __shared__ std::int32_t moved[kWalkRows];
  const int dim = args.rows.dim;
  const bool has_lists = !kOnMap && args.listed != nullptr;
  const int own_step = threadIdx.x / kWalkListed;
  Key own_entry = rules::kNoWinner;  // until its unit moves
  if (has_lists && own_step < args.rows.count && args.rows.states[own_step] != RowState::absent) {
    own_entry = args.listed[threadIdx.x];
  }
  const std::int64_t own_wins =
      own_entry == rules::kNoWinner ? 0 : args.wins[rules::unit_of(own_entry)];
  int moved_count = 0;
  LastWin last;

  for (int step = 0; step < args.rows.count; ++step) {
    const RowState state = args.rows.states[step];
    const float* x = args.rows.row(step);
    const std::int64_t allowed = rules::allowed_wins(args.share, args.seen + step);
    if (step + 1 < args.rows.count && threadIdx.x * 32 < dim) {
      ptx::prefetch(args.rows.row(step + 1) + threadIdx.x * 32);
    }

    // The first try is among the moved and the listed units, and the second among all.
    Key best = rules::kNoWinner;
#pragma unroll 1
    for (int all = has_lists ? 0 : 1; all < 2 && state != RowState::absent; ++all) {
      const Key last_listed = all ? rules::kNoWinner : args.listed[(step + 1) * kWalkListed - 1];
      Key key = own_step == step && own_wins <= allowed ? own_entry : rules::kNoWinner;
      const Field field = {all ? nullptr : moved, all ? args.units : moved_count, allowed, last};
      key = min(key, state == RowState::whole ? best_for_whole_row(args, x, field)
                                              : best_for_partial_row(args, x, field));
      best = block_minimum(key, minima[all]);
      if (best <= last_listed) break;
    }

    const std::int32_t winner = rules::unit_of(best);
    if (threadIdx.x == 0) args.winners[step] = winner;
    if (winner < 0) {
      if (threadIdx.x == 0) args.distances[step] = rules::not_a_number();
      __syncthreads();
      continue;
    }
    last = {winner, args.wins[winner] + 1};
    if constexpr (kOnMap) {
      move_neighbours(args, step, winner, last.wins);
    } else {
      move_winner(args, step, best, last.wins);
    }
    if (rules::unit_of(own_entry) == winner) own_entry = rules::kNoWinner;
    if (has_lists && threadIdx.x == 0) moved[moved_count] = winner;
    const bool had_moved =
        __syncthreads_or(threadIdx.x < moved_count && moved[threadIdx.x] == winner);
    if (has_lists && !had_moved) ++moved_count;
    if (threadIdx.x == 0) args.wins[winner] = last.wins;
  }
}

constexpr int kBenchThreads = 256;

__global__ void __launch_bounds__(kBenchThreads) bench_kernel(const BenchArgs args) {
  const std::int64_t unit = thread_in_grid();
  if (unit >= args.units) return;
  const bool benched = args.wins[unit] > args.allowed_wins;
  args.ceilings[unit] = benched ? -rules::infinity() : rules::infinity();
  if (args.own_bias != nullptr) args.bias[unit] = benched ? kOutcast : args.own_bias[unit];
}

}  // namespace

void walk_rows(const Queue& queue, const WalkArgs& args) {
  launch(queue, args.reach.weights != nullptr ? walk_kernel<true> : walk_kernel<false>, 1, kThreads,
         args);
}

void bench_units(const Queue& queue, const BenchArgs& args) {
  launch(queue, bench_kernel, ceil_div(args.units, kBenchThreads), kBenchThreads, args);
}

}  // namespace cpn::gpu

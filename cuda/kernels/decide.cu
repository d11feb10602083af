// Decides a row from its shortlists, or sends it on.
//
// Work split  A team to a row. Its lanes share the lists, and rescore four units at a time.
// Method      The k-th highest group maximum sets a bar. If no unlisted group can pass it, the
// units
//             whose group and column both pass are rescored. Otherwise the row is a close call.
// Invariant   A row is settled only if the bar of its exact k-th cost is no lower than the bar that
//             was used. So thresholds and removed units can cost time, but never an answer.
#include "mma_loop.cuh"
#include "rescore.cuh"

namespace cpn::gpu {
namespace {

/// A row with more candidates than this is a close call too.
constexpr int kTeamCandidates = 96;

/// A team's shared memory.
struct Desk {
  Key keys[kTeamCandidates];
  std::int32_t candidates[kTeamCandidates];
  Key last_winner;
  int count;
};

/// The range of the maximum behind a listed group, whose low bits went to the group's number.
struct Listed {
  unsigned bits;
  unsigned mask;

  __device__ Listed(float listed, unsigned group_mask)
      : bits(rules::bit_cast<unsigned>(listed)), mask(group_mask) {}
  __device__ int group() const { return bits & mask; }
  __device__ float lowest() const { return fminf(end(0), end(mask)); }
  __device__ float highest() const { return fmaxf(end(0), end(mask)); }
  __device__ float end(unsigned low_bits) const { return __uint_as_float(bits & ~mask | low_bits); }
};

/// The highest four of two descending lists, by a bitonic merge.
__device__ float4 best_of(float4 a, float4 b) {
  const auto order = [](float& high, float& low) {
    const float lower = fminf(high, low);
    high = fmaxf(high, low);
    low = lower;
  };
  float4 best = {fmaxf(a.x, b.w), fmaxf(a.y, b.z), fmaxf(a.z, b.y), fmaxf(a.w, b.x)};
  order(best.x, best.z), order(best.y, best.w);
  order(best.x, best.y), order(best.z, best.w);
  return best;
}

class Shortlists {
 public:
  __device__ Shortlists(const ScreenArgs& args, std::int64_t row)
      : args_(args), count_(args.splits * kListsPerSplit), lists_(args.lists + row * count_) {}

  /// A score that `args.rank` distinct units reach, or an outcast's.
  __device__ float ranked_score() const {
    // Each lane keeps the best four of its lists. Forgetting a fifth can only lower the result.
    float4 own = groups_of(Team::lane());
    for (int index = Team::lane() + Team::kLanes; index < count_; index += Team::kLanes) {
      own = best_of(own, groups_of(index));
    }
    float score = kOutcast;
#pragma unroll 1
    for (int place = 0; place < args_.rank; ++place) {
      score = Team::highest(own.x);
      if (Team::lane() == __ffs(Team::ballot(own.x == score)) - 1) {
        own = {own.y, own.z, own.w, kOutcast};
      }
    }
    return Listed(score, args_.group_mask).lowest();
  }

  /// Puts every unit that may pass the bar on the desk, and returns their number. It is above
  /// `kTeamCandidates` if they do not fit, or if an unlisted group may pass.
  __device__ int gather(float bar, Desk& desk) const {
    Team::once([&] { desk.count = 0; });
    for (int index = Team::lane(); index < count_; index += Team::kLanes) {
      float4 groups = groups_of(index);
      if (!passes(groups.x, bar)) continue;
      if (passes(groups.w, bar)) {
        atomicAdd(&desk.count, kTeamCandidates + 1);
        break;
      }
      const Shortlist list = lists_[index];
      unsigned columns = 0;
#pragma unroll
      for (int c = 0; c < kGroupColumns; ++c) columns |= (list.columns[c] >= bar ? 1U : 0U) << c;
      const unsigned split_start = index / kListsPerSplit * args_.split_tiles * kTile;
      for (; passes(groups.x, bar); groups = {groups.y, groups.z, groups.w, kOutcast}) {
        const unsigned group_start =
            split_start + Listed(groups.x, args_.group_mask).group() * kGroupUnits;
        for (unsigned left = columns; left != 0; left &= left - 1) {
          const unsigned unit =
              group_start + TileScores::unit(index % kListsPerSplit, __ffs(left) - 1);
          if (unit >= args_.contest.layer.units) continue;
          const int place = atomicAdd(&desk.count, 1);
          if (place < kTeamCandidates) desk.candidates[place] = static_cast<std::int32_t>(unit);
        }
      }
    }
    Team::sync();
    return desk.count;
  }

 private:
  __device__ float4 groups_of(int index) const {
    return index < count_ ? *reinterpret_cast<const float4*>(lists_[index].groups)
                          : float4{kOutcast, kOutcast, kOutcast, kOutcast};
  }

  __device__ bool passes(float listed, float bar) const {
    return Listed(listed, args_.group_mask).highest() >= bar;
  }

  const ScreenArgs& args_;
  int count_;
  const Shortlist* lists_;
};

/// Writes the lowest `k` of the desk's keys in order, each by counting those below it, and returns
/// the last of them.
__device__ Key place_winners(Desk& desk, int count, Key* winners, int k) {
#pragma unroll 1
  for (int place = Team::lane(); place < k; place += Team::kLanes)
    winners[place] = rules::kNoWinner;
  Team::once([&] { desk.last_winner = rules::kNoWinner; });
  for (int own = Team::lane(); own < count; own += Team::kLanes) {
    const Key key = desk.keys[own];
    int place = 0;
#pragma unroll 1
    for (int other = 0; other < count; ++other) place += desk.keys[other] < key ? 1 : 0;
    if (place >= k || key == rules::kNoWinner) continue;
    winners[place] = key;
    if (place == k - 1) desk.last_winner = key;
  }
  Team::sync();
  return desk.last_winner;
}

__device__ void leave_to_second_pass(const ScreenArgs& args, std::int32_t row, float bar) {
  if (Team::lane() != 0) return;
  const int close = atomicAdd(&args.contest.ledger->close_count, 1);
  args.close_rows[close] = row;
  args.close_bars[close] = bar;
  args.candidate_counts[close] = 0;
}

__global__ void __launch_bounds__(kTeamBlockThreads, 7)
    decide_kernel(const __grid_constant__ ScreenArgs args) {
  __shared__ Desk desks[kTeamBlockThreads / Team::kLanes];
  Desk& desk = desks[threadIdx.x / Team::kLanes];
  const Contest& contest = args.contest;
  const auto row = static_cast<std::int32_t>(Team::index());
  if (row >= contest.rows.count || contest.rows.states[row] == RowState::absent) return;
  if (contest.rows.states[row] == RowState::partial) return leave_to_direct_search(args, row);
  const RowBound bound(args, row);
  if (!bound.holds()) return leave_to_direct_search(args, row);

  const Shortlists lists(args, row);
  const float ranked = lists.ranked_score();
  const float cost = ranked > kLowestBar ? bound.highest_cost(ranked) : rules::infinity();
  const float bar = bound.bar(fminf(cost, contest.layer.top_ceiling));
  const int count = lists.gather(bar, desk);
  if (count > kTeamCandidates) return leave_to_second_pass(args, row, bar);

  Key* winners = contest.keys + std::int64_t{row} * contest.k;
  // Without thresholds the bar itself is proven, so a unit that passes alone has won.
  if (count == 1 && contest.k == 1 && !args.needs_costs && !contest.layer.has_thresholds) {
    if (Team::lane() == 0) *winners = rules::make_key(0, desk.candidates[0]);
    return;
  }
  for (int first = 0; first < count; first += kTeamQuartets) {
    const Key key = rescore(contest, row, desk.candidates + first, count - first);
    if (Team::lane() % Quartet::kLanes == 0)
      desk.keys[first + Team::lane() / Quartet::kLanes] = key;
  }
  const float exact_bar = final_bar(contest, bound, place_winners(desk, count, winners, contest.k));
  if (exact_bar < bar) leave_to_second_pass(args, row, exact_bar);
}

}  // namespace

void decide_rows(const Queue& queue, const ScreenArgs& args) {
  launch(queue, decide_kernel, Team::blocks_for(args.contest.rows.count), kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

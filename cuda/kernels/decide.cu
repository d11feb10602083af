// Decides a row from its shortlists, or sends it on.
//
// Work split  A team to a row. Its lanes share the lists, and rescore each unit together.
// Method      The k-th highest group maximum sets a bar. If no unlisted group can pass it, the
// units
//             whose group and column both pass are rescored. Otherwise the row is a close call.
// Invariant   A row is settled only if the bar of its exact k-th cost is no lower than the bar that
//             was used. So thresholds and removed units can cost time, but never an answer.
#include "mma_loop.cuh"
#include "rescore.cuh"

namespace cpn::gpu {
namespace {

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
    for (int place = 0; place < args_.rank; ++place) {
      score = Team::highest(own.x);
      if (Team::lane() == __ffs(Team::ballot(own.x == score)) - 1) {
        own = {own.y, own.z, own.w, kOutcast};
      }
    }
    return Listed(score, args_.group_mask).lowest();
  }

  /// How many groups may pass the bar, or -1 if an unlisted one may.
  __device__ int groups_passing(float bar) const {
    int passing = 0;
    for (int first = 0; first < count_; first += Team::kLanes) {
      const int listed = listed_passing(first + Team::lane(), bar);
      if (Team::ballot(listed > kListedGroups) != 0) return -1;
      passing += listed;
    }
    return Team::reduce(passing, [](int a, int b) { return a + b; });
  }

  /// Calls `visit(unit, only_column)` in the whole team for each unit that may pass the bar.
  template <class Visit>
  __device__ void for_each_passing(float bar, Visit visit) const {
    for (int first = 0; first < count_; first += Team::kLanes) {
      const int own_passing = listed_passing(first + Team::lane(), bar);
      for (unsigned lanes = Team::ballot(own_passing > 0); lanes != 0; lanes &= lanes - 1) {
        const int index = first + __ffs(lanes) - 1;
        const int passing = Team::from(__ffs(lanes) - 1, own_passing);
        const Shortlist& list = lists_[index];
        const unsigned columns =
            Team::ballot(Team::lane() < kGroupColumns && list.columns[Team::lane()] >= bar);
        for (int place = 0; place < passing; ++place) {
          const std::int64_t group_start =
              std::int64_t{index / kListsPerSplit} * args_.split_tiles * kTile +
              Listed(list.groups[place], args_.group_mask).group() * kGroupUnits;
          for (unsigned left = columns; left != 0; left &= left - 1) {
            const std::int64_t unit =
                group_start + TileScores::unit(index % kListsPerSplit, __ffs(left) - 1);
            if (unit < args_.contest.layer.units) visit(unit, __popc(columns) == 1);
          }
        }
      }
    }
  }

 private:
  __device__ float4 groups_of(int index) const {
    return index < count_ ? *reinterpret_cast<const float4*>(lists_[index].groups)
                          : float4{kOutcast, kOutcast, kOutcast, kOutcast};
  }

  /// A list is in order, so those that pass are its first.
  __device__ int listed_passing(int index, float bar) const {
    const float4 groups = groups_of(index);
    const auto passes = [&](float listed) -> int {
      return Listed(listed, args_.group_mask).highest() >= bar;
    };
    return passes(groups.x) + passes(groups.y) + passes(groups.z) + passes(groups.w);
  }

  const ScreenArgs& args_;
  int count_;
  const Shortlist* lists_;
};

__device__ void leave_to_second_pass(const ScreenArgs& args, std::int32_t row, float bar) {
  if (Team::lane() != 0) return;
  const int close = atomicAdd(&args.contest.ledger->close_count, 1);
  args.close_rows[close] = row;
  args.close_bars[close] = bar;
  args.candidate_counts[close] = 0;
}

__global__ void __launch_bounds__(kTeamBlockThreads, 7)
    decide_kernel(const __grid_constant__ ScreenArgs args) {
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
  const int groups = lists.groups_passing(bar);
  if (groups < 0) return leave_to_second_pass(args, row, bar);

  // Without thresholds the bar itself is proven, so a unit that passes alone has won.
  const bool lone_group = groups == 1 && contest.k == 1 && !args.needs_costs &&
                          !contest.layer.has_thresholds && bar > kLowestBar;
  bool proven = false;
  Rescoring rescoring(contest, row);
  lists.for_each_passing(bar, [&](std::int32_t unit, bool lone_column) {
    proven = lone_group && lone_column;
    if (!proven) return rescoring.consider(unit);
    if (Team::lane() == 0) contest.keys[row] = rules::make_key(0, unit);
  });
  if (proven) return;

  const float exact_bar = rescoring.bar(bound);
  if (exact_bar >= bar) return rescoring.store();
  leave_to_second_pass(args, row, exact_bar);
}

}  // namespace

void decide_rows(const Queue& queue, const ScreenArgs& args) {
  launch(queue, decide_kernel, Team::blocks_for(args.contest.rows.count), kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

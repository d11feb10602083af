// The row-at-a-time search, with a lane for each chain. It serves a few rows, a few units, and long
// lists of winners.

/// Pairs that are summed side by side, to hide the latency of a chain.
constexpr int kPairs = 4;

struct ObservedSquare {
  static HWY_INLINE VF add(VF x, VF w, VF chain) {
    const VF seen = hn::IfThenElseZero(hn::Eq(x, x), w);
    return hn::MulAdd(seen, seen, chain);
  }
  static constexpr bool kNegated = false;
};

/// The rare case in which little or nothing of a unit lies in a partial row's observed components.
HWY_NOINLINE HWY_FLATTEN float faint_cosine_cost(const float* x, const float* w, int dim) {
  return rules::cost<VectorTeam>(Activation::cosine, x, w, dim, /*partial=*/true);
}

/// Divides a partial row's dot products by the lengths of the units' observed parts.
void finish_partial_cosines(const float* const* x, const float* const* w, int dim, float* costs) {
  float squares[kPairs];
  sum_pairs<ObservedSquare, kPairs>(x, w, dim, squares);
  for (int n = 0; n < kPairs; ++n) {
    costs[n] = squares[n] >= rules::kPlainSquares ? 0.0F - -costs[n] / rules::sqrt(squares[n])
                                                  : faint_cosine_cost(x[n], w[n], dim);
  }
}

/// Offers `list` the units `unit_at(0)` to `unit_at(count - 1)`, scored against one row.
template <class Term, class UnitAt>
HWY_INLINE void scan_row(const Layer& layer, const float* row, bool partial, int count,
                         UnitAt unit_at, TopK list, Upcoming& upcoming) {
  const bool rescale = partial && layer.activation() == Activation::cosine;
  const float* ceilings = layer.ceilings().data();
  const float* instars = layer.row(0);
  const int dim = layer.dim();
  const float* const x[kPairs] = {row, row, row, row};
  float worst = rules::cost_of(list.worst());
  for (std::int64_t first = 0; first < count; first += kPairs) {
    upcoming.prefetch_some();
    const float* w[kPairs];
    CPN_UNROLL for (int n = 0; n < kPairs; ++n) {
      w[n] = instars + std::int64_t{unit_at(std::min<std::int64_t>(first + n, count - 1))} * dim;
    }
    float costs[kPairs];
    sum_pairs<Term, kPairs>(x, w, dim, costs);
    if (rescale) finish_partial_cosines(x, w, dim, costs);
    if (std::min(std::min(costs[0], costs[1]), std::min(costs[2], costs[3])) > worst) continue;
    for (int n = 0; n < kPairs && first + n < count; ++n) {
      const std::int32_t unit = unit_at(first + n);
      list.offer(rules::entry(costs[n], ceilings[unit], unit));
    }
    worst = rules::cost_of(list.worst());
  }
}

void scan(const Contest& contest) {
  const Layer& layer = *contest.layer;
  const std::int64_t k = contest.k;
  std::fill_n(contest.best, contest.count * k, rules::kNoWinner);
  // All the rows take a panel of units while it is in the cache.
  const int panel = static_cast<int>(round_up((1 << 16) / layer.dim() + 1, kPairs));
  Upcoming upcoming(contest.upcoming,
                    contest.count * ceil_div(contest.last - contest.first, kPairs));
  with_term(layer.activation(), contest.partial, [&]<class Term>(Term) HWY_ATTR {
    for (std::int64_t first = contest.first; first < contest.last; first += panel) {
      const int count = static_cast<int>(std::min<std::int64_t>(panel, contest.last - first));
      const auto unit_at = [=](std::int64_t n) { return static_cast<std::int32_t>(first + n); };
      for (int r = 0; r < contest.count; ++r) {
        scan_row<Term>(layer, contest.x[r], contest.partial, count, unit_at,
                       {contest.best + r * k, contest.k}, upcoming);
      }
    }
  });
  for (int r = 0; r < contest.count; ++r) TopK(contest.best + r * k, contest.k).sort();
}

Key best_of(const Layer& layer, const float* x, bool partial, std::span<const std::int32_t> units) {
  Key best = rules::kNoWinner;
  Upcoming nothing({}, 1);
  with_term(layer.activation(), partial, [&]<class Term>(Term) HWY_ATTR {
    const auto unit_at = [=](std::int64_t n) { return units[n]; };
    scan_row<Term>(layer, x, partial, static_cast<int>(units.size()), unit_at, {&best, 1}, nothing);
  });
  return best;
}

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
void finish_partial_cosines(const float* x, const float* const* w, int dim, float* costs) {
  float squares[kPairs];
  sum_pairs<ObservedSquare, kPairs, 1>(&x, w, dim, squares);
  for (int n = 0; n < kPairs; ++n) {
    costs[n] = squares[n] >= rules::kPlainSquares ? 0.0F - -costs[n] / rules::sqrt(squares[n])
                                                  : faint_cosine_cost(x, w[n], dim);
  }
}

/// Scores the units `unit_at(0)` to `unit_at(count - 1)` against `kRows` rows from `row` on.
template <class Term, int kRows, class UnitAt>
HWY_INLINE void scan_rows(const Contest& contest, int row, int count, UnitAt unit_at,
                          Upcoming* upcoming) {
  const Layer& layer = *contest.layer;
  const bool rescale = contest.partial && layer.activation() == Activation::cosine;
  const float* ceilings = layer.ceilings().data();
  const float* instars = layer.row(0);
  const int dim = layer.dim();
  const auto list = [&](int r) {
    return TopK(contest.best + std::int64_t{row + r} * contest.k, contest.k);
  };

  float worst[kRows];

  for (int r = 0; r < kRows; ++r) worst[r] = rules::cost_of(list(r).worst());

  for (std::int64_t first = 0; first < count; first += kPairs) {
    const float* w[kPairs];
    CPN_UNROLL for (int n = 0; n < kPairs; ++n) {
      const std::int64_t unit = unit_at(std::min<std::int64_t>(first + n, count - 1));
      w[n] = instars + unit * dim;
    }
    float all_costs[kRows * kPairs];
    sum_pairs<Term, kRows * kPairs, kRows, kPairs>(contest.x + row, w, dim, all_costs, upcoming);
    for (int r = 0; r < kRows; ++r) {
      float* costs = all_costs + r * kPairs;
      if (Term::kNegated && rescale) {
        finish_partial_cosines(contest.x[row + r], w, dim, costs);
      }
      if (std::min(std::min(costs[0], costs[1]), std::min(costs[2], costs[3])) > worst[r]) continue;
      for (int n = 0; n < kPairs && first + n < count; ++n) {
        const std::int32_t unit = unit_at(first + n);
        list(r).offer(rules::entry(costs[n], ceilings[unit], unit));
      }
      worst[r] = rules::cost_of(list(r).worst());
    }
  }
}

void scan(const Contest& contest) {
  // Where registers allow, several rows share each load of a unit.
  constexpr int kRows = kLanes == rules::kChains ? 4 : 1;
  const Layer& layer = *contest.layer;
  const std::int64_t k = contest.k;
  std::fill_n(contest.best, contest.count * k, rules::kNoWinner);
  // All the rows take a panel of units while it is in the cache.
  const int panel = static_cast<int>(round_up((1 << 16) / layer.dim() + 1, kPairs));
  Upcoming upcoming(contest.upcoming, ceil_div(contest.count, kRows) *
                                          ceil_div(contest.last - contest.first, kPairs) *
                                          ceil_div(layer.dim(), rules::kChains));
  with_term(layer.activation(), contest.partial, [&]<class Term>(Term) HWY_ATTR {
    for (std::int64_t first = contest.first; first < contest.last; first += panel) {
      const int count = static_cast<int>(std::min<std::int64_t>(panel, contest.last - first));
      const auto unit_at = [=](std::int64_t n) { return static_cast<std::int32_t>(first + n); };
      int r = 0;
      for (; r + kRows <= contest.count; r += kRows) {
        scan_rows<Term, kRows>(contest, r, count, unit_at, &upcoming);
      }
      for (; r < contest.count; ++r) scan_rows<Term, 1>(contest, r, count, unit_at, nullptr);
    }
  });
  for (int r = 0; r < contest.count; ++r) TopK(contest.best + r * k, contest.k).sort();
}

Key best_of(const Layer& layer, const float* x, bool partial, std::span<const std::int32_t> units) {
  Key best = rules::kNoWinner;
  const Contest contest = {&layer, 0, 0, &x, 1, partial, 1, &best};

  with_term(layer.activation(), partial, [&]<class Term>(Term) HWY_ATTR {
    const auto unit_at = [=](std::int64_t n) { return units[n]; };
    scan_rows<Term, 1>(contest, 0, static_cast<int>(units.size()), unit_at, nullptr);
  });
  return best;
}

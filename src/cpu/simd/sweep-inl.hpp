// The sweep: distances in a few dimensions, with a lane for each unit.
//
// A row takes the slabs of sorted units outwards from its own place. Rounding is monotonic, so no
// float32 distance is below the float32 square of the gap on the sorted axis. Once that square
// exceeds the row's k-th cost, every unit further out on that side has lost.

/// Returns whether any of its units came close enough to be looked at one by one.
template <int kDim>
HWY_INLINE bool score_slab(const Sorted& sorted, std::int64_t index, const float* x, int k,
                           Key* best) {
  const Sorted::Slab& slab = sorted.slabs[index];
  const float* values = sorted.values.data() + index * kDim * kSlabUnits;
  VF row[kDim];
  CPN_UNROLL for (int i = 0; i < kDim; ++i) row[i] = splat(x[i]);
  HWY_ALIGN float costs[kSlabUnits];
  VF lowest = splat(rules::infinity());
  CPN_UNROLL for (int at = 0; at < kSlabUnits; at += kLanes) {
    VF chains[kDim];  // The other chains of the fixed order are 0.
    CPN_UNROLL for (int i = 0; i < kDim; ++i) {
      chains[i] =
          Distance<false>::add(row[i], hn::Load(df, values + i * kSlabUnits + at), splat(0));
    }
    CPN_UNROLL for (int stride = rules::kChains / 2; stride > 0; stride /= 2) {
      CPN_UNROLL for (int c = 0; c < stride; ++c) {
        if (c + stride < kDim) chains[c] = hn::Add(chains[c], chains[c + stride]);
      }
    }
    hn::Store(chains[0], df, costs + at);
    lowest = hn::Min(lowest, chains[0]);
  }
  if (!any(hn::Le(lowest, splat(std::min(rules::cost_of(best[k - 1]), sorted.highest_ceiling))))) {
    return false;
  }

  for (int at = 0; at < kSlabUnits; at += kLanes) {
    const VF cost = hn::Load(df, costs + at);
    const VF worst = splat(rules::cost_of(best[k - 1]));
    const auto earlier =
        hn::Lt(hn::Load(di, slab.units + at), hn::Set(di, rules::unit_of(best[k - 1])));
    const Mask beats =
        hn::Or(hn::Lt(cost, worst), hn::And(hn::Eq(cost, worst), hn::RebindMask(df, earlier)));
    std::uint64_t lanes = 0;
    hn::StoreMaskBits(df, hn::And(beats, hn::Le(cost, hn::Load(df, slab.ceilings + at))),
                      reinterpret_cast<std::uint8_t*>(&lanes));
    for (; lanes != 0; lanes &= lanes - 1) {
      const int place = at + __builtin_ctzll(lanes);
      insert(best, k, rules::make_key(costs[place], slab.units[place]));
    }
  }
  return true;
}

template <int kDim = kMaxSweptDim>
bool sweep_rows(const Contest& contest, const Sorted& sorted, std::int64_t patience) {
  if constexpr (kDim > 1) {
    if (contest.layer->dim() < kDim) return sweep_rows<kDim - 1>(contest, sorted, patience);
  }
  const int k = contest.k;
  const std::int64_t slabs = std::ssize(sorted.slabs);
  std::int64_t scored = 0;
  for (int r = 0; r < contest.count; ++r) {
    if (scored > patience * (r + 4)) return false;
    Key* best = contest.best + r * k;
    const float own = contest.x[r][sorted.axis];
    std::int64_t above = std::ranges::lower_bound(sorted.highs, own) - sorted.highs.begin();
    for (std::int64_t below = above - 1; below >= 0 || above < slabs;) {
      const float up = above < slabs ? std::max(sorted.lows[above] - own, 0.0F) : rules::infinity();
      const float down = below >= 0 ? own - sorted.highs[below] : rules::infinity();
      const float gap = std::min(up, down);
      if (gap * gap > std::min(rules::cost_of(best[k - 1]), sorted.highest_ceiling)) break;
      const bool close =
          score_slab<kDim>(sorted, up <= down ? above++ : below--, contest.x[r], k, best);
      scored += close ? 7 * kSlabUnits : kSlabUnits;  // By the time that each takes.
    }
  }
  return true;
}

bool sweep(const Contest& contest, const Sorted& sorted, std::int64_t patience) {
  std::fill_n(contest.best, contest.count * contest.k, rules::kNoWinner);
  return sweep_rows(contest, sorted, patience);
}

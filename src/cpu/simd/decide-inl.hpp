// From the screen's intervals to exact winners, for one vector of rows.
//
// Costs here leave out the row's offset (rules/bound.hpp). `limit` is, for each row, a cost that k
// eligible units are known not to exceed, so a unit whose interval lies above it cannot win.

/// The screened costs of a group that holds a possible winner for one of the rows.
struct Record {
  VF costs[kGroupUnits];
  VF lowest;
  VF error;
};

/// The groups that the screen multiplies before their records are read; few enough to stay cached.
constexpr int kLoggedGroups = 88;

struct Log {
  Record records[kLoggedGroups];
  std::int32_t groups[kLoggedGroups];
  int count;
};

/// The rows' side of the screen, and the units that are still in the running.
struct Lanes {
  HWY_ALIGN float scale[kLanes];  ///< with `rules::product_factor`
  HWY_ALIGN float offset[kLanes];
  HWY_ALIGN float per_length[kLanes];
  HWY_ALIGN float per_residual[kLanes];
  HWY_ALIGN float constant[kLanes];
  VF limit;
  VF least_error;

  VF* uppers;     ///< the lowest upper ends so far, ascending, one from each group; at least 4
  float* lowers;  ///< the lower end of each candidate
  std::int32_t* entries;  ///< each candidate's unit * kLanes + lane
  int count;              ///< of candidates
  std::int64_t rescored;
  bool partial;
  unsigned close_calls;  ///< the lanes, as bits, that needed more than their likeliest units
  const float* const* x;
  int rows;
  Key* best;
};

/// Candidates that may wait in a list, and the room that it needs so as to take one more log.
constexpr int waiting_candidates(int k) { return kLanes * (64 + 12 * k); }
constexpr int candidate_room(int k) {
  return waiting_candidates(k) + kLanes * (kLoggedGroups * kGroupUnits + 2);
}

/// Appends the lanes of `values` that `keep`, and writes a whole vector to do so.
template <class T>
HWY_INLINE void append(hn::Vec<hn::ScalableTag<T>> values, Mask keep, T* end) {
  const hn::ScalableTag<T> d;
#if HWY_TARGET == HWY_AVX3
  // Merging into the source avoids AMD's false dependence in the zeroing form.
  asm("vpcompressd %0, %0%{%1%}" : "+v"(values.raw) : "Yk"(keep.raw));
  hn::StoreU(values, d, end);
#else
  hn::StoreU(hn::Compress(values, hn::RebindMask(d, keep)), d, end);
#endif
}

/// Blanks the units that are certainly beyond their thresholds. Returns the lowest cost of those
/// that are certainly within them.
HWY_INLINE VF apply_thresholds(const Layer& layer, std::int64_t group, VF offset, Record& record) {
  const VF never = splat(rules::infinity());
  VF certain = never;
  record.lowest = never;
  for (int u = 0; u < kGroupUnits; ++u) {
    const std::int64_t unit = std::min(group * kGroupUnits + u, layer.units() - 1);
    const VF ceiling = hn::Sub(splat(layer.ceilings()[unit]), offset);
    const VF cost = record.costs[u];
    const Mask within = hn::Le(hn::Add(cost, record.error), ceiling);
    certain = hn::Min(certain, hn::IfThenElse(within, cost, never));
    record.costs[u] = hn::IfThenElse(hn::Le(hn::Sub(cost, record.error), ceiling), cost, never);
    record.lowest = hn::Min(record.lowest, record.costs[u]);
  }
  return certain;
}

/// Sorts `upper` into each lane's ascending list, and lets the highest fall out.
HWY_INLINE void sink(VF upper, VF* list, int length) {
  CPN_UNROLL for (int j = 0; j < length; ++j) {
    const VF held = list[j];
    list[j] = hn::Min(held, upper);
    upper = hn::Max(held, upper);
  }
}

/// Lowers the limit by a log's records. A list of `kShort` uppers stays in registers; 0 takes any
/// k.
template <int kShort>
HWY_INLINE void lower_limit(const Layer& layer, int k, Log& log, Lanes& lanes) {
  const bool thresholds = kShort == 0 && layer.has_thresholds();
  VF least_error = lanes.least_error;
  VF in_registers[kShort + 1];
  CPN_UNROLL for (int j = 0; j < kShort; ++j) in_registers[j] = lanes.uppers[j];
  for (int n = 0; n < log.count; ++n) {
    Record& record = log.records[n];
    const VF eligible =
        thresholds ? apply_thresholds(layer, log.groups[n], hn::Load(df, lanes.offset), record)
                   : record.lowest;
    const VF upper = hn::Add(eligible, record.error);
    least_error = hn::Min(least_error, record.error);
    sink(upper, in_registers, kShort);
    if (kShort == 0 && any(hn::Lt(upper, lanes.uppers[k - 1]))) sink(upper, lanes.uppers, k);
  }
  CPN_UNROLL for (int j = 0; j < kShort; ++j) lanes.uppers[j] = in_registers[j];
  lanes.least_error = least_error;
  lanes.limit = hn::Min(lanes.limit, lanes.uppers[k - 1]);
}

/// Lowers the limit by a log's records, and lists the units in them that reach it.
void take_candidates(const Layer& layer, int k, Log& log, Lanes& lanes) {
  if (k > 4 || layer.has_thresholds()) {
    lower_limit<0>(layer, k, log, lanes);
  } else if (k > 1) {
    lower_limit<4>(layer, k, log, lanes);
  } else {
    lower_limit<1>(layer, k, log, lanes);
  }
  const VF limit = lanes.limit;

  int reaching[kLoggedGroups];
  int count = 0;
  for (int n = 0; n < log.count; ++n) {
    const Record& record = log.records[n];
    reaching[count] = n;
    count += static_cast<int>(any(hn::Le(hn::Sub(record.lowest, record.error), limit)));
  }

  float* lowers = lanes.lowers;
  std::int32_t* entries = lanes.entries;
  std::size_t listed = lanes.count;
  const auto list = [&](VF lower, VI entry, Mask reaches) HWY_ATTR {
    append(lower, reaches, lowers + listed);
    append(entry, reaches, entries + listed);
    listed += hn::CountTrue(df, reaches);
  };
  const auto first_entries = [&](int n) HWY_ATTR {
    return hn::Add(hn::Iota(di, 0), hn::Set(di, log.groups[n] * kGroupUnits * kLanes));
  };

  // Mostly no row has more than one such unit in a group. Each adds 8 + its place to a tally, which
  // so tells both whether it is alone and which it is.
  int crowded = 0;
  for (const int n : std::span(reaching, count)) {
    const Record& record = log.records[n];
    const VF bar = hn::Add(limit, record.error);
    VI tally = hn::Set(di, -8 * kLanes);
    CPN_UNROLL for (int u = 0; u < kGroupUnits; ++u) {
      tally = hn::IfThenElse(hn::RebindMask(di, hn::Le(record.costs[u], bar)),
                             hn::Add(tally, hn::Set(di, (8 + u) * kLanes)), tally);
    }
    const Mask several = hn::RebindMask(df, hn::Gt(tally, hn::Set(di, 7 * kLanes)));
    list(hn::Sub(record.lowest, record.error), hn::Add(first_entries(n), tally),
         hn::AndNot(several, hn::Le(record.lowest, bar)));
    reaching[crowded] = n;
    crowded += static_cast<int>(any(several));
    log.records[n].lowest = hn::IfThenElse(several, bar, splat(-rules::infinity()));
  }
  for (const int n : std::span(reaching, crowded)) {
    const Record& record = log.records[n];
    const VF bar = record.lowest;  // For the rows that have several.
    CPN_UNROLL for (int u = 0; u < kGroupUnits; ++u) {
      list(hn::Sub(record.costs[u], record.error),
           hn::Add(first_entries(n), hn::Set(di, u * kLanes)), hn::Le(record.costs[u], bar));
    }
  }
  lanes.count = static_cast<int>(listed);
}

/// Drops the candidates above the limit, moves those at or below `bar` to `chosen`, and returns how
/// many those are.
int choose_candidates(VF bar, Lanes& lanes, std::int32_t* chosen) {
  const VF limit = lanes.limit;
  const int count = lanes.count;
  std::size_t kept = 0;
  std::size_t taken = 0;
  for (int at = 0; at < count; at += kLanes) {
    const VF lower = hn::LoadU(df, lanes.lowers + at);
    const VI entry = hn::LoadU(di, lanes.entries + at);
    const auto lane = hn::IndicesFromVec(df, hn::And(entry, hn::Set(di, kLanes - 1)));
    const Mask alive = hn::And(hn::FirstN(df, std::min(count - at, kLanes)),
                               hn::Le(lower, hn::TableLookupLanes(limit, lane)));
    const Mask take = hn::And(alive, hn::Le(lower, hn::TableLookupLanes(bar, lane)));
    const Mask keep = hn::AndNot(take, alive);
    append(entry, take, chosen + taken);
    append(lower, keep, lanes.lowers + kept);
    append(entry, keep, lanes.entries + kept);
    taken += hn::CountTrue(df, take);
    kept += hn::CountTrue(df, keep);
  }
  lanes.count = static_cast<int>(kept);
  return static_cast<int>(taken);
}

/// Gives candidates their deciding costs. Returns the lanes that had any, as bits.
template <class Term>
HWY_NOINLINE unsigned rescore(const Layer& layer, int k, std::int32_t* chosen, int count,
                              Lanes& lanes) {
  const float* instars = layer.row(0);
  const float* ceilings = layer.ceilings().data();
  const float* const* rows = lanes.x;
  Key* best = lanes.best;
  const int dim = layer.dim();
  unsigned touched = 0;
  // Instars that no cache is likely to hold are asked for some pairs ahead.
  constexpr int kAhead = 3 * kPairs;
  const int prefetched = layer.units() * dim > 1 << 18 ? std::min(dim, 128) : 0;
  std::fill_n(chosen + count, kPairs + kAhead, 0);
  for (int first = 0; first < count; first += kPairs) {
    for (int n = 0; prefetched > 0 && n < kPairs; ++n) {
      const float* soon = instars + std::int64_t{chosen[first + kAhead + n] / kLanes} * dim;
      for (int i = 0; i < prefetched; i += 16) __builtin_prefetch(soon + i);
    }
    const float* x[kPairs];
    const float* w[kPairs];
    CPN_UNROLL for (int n = 0; n < kPairs; ++n) {
      const auto entry = static_cast<std::uint32_t>(chosen[first + n]);
      x[n] = rows[entry % kLanes];
      w[n] = instars + std::int64_t{entry / kLanes} * dim;
    }
    float costs[kPairs];
    sum_pairs<Term, kPairs>(x, w, dim, costs);
    CPN_UNROLL for (int n = 0; n < kPairs; ++n) {
      if (first + n >= count) break;
      const auto entry = static_cast<std::uint32_t>(chosen[first + n]);
      const auto unit = static_cast<std::int32_t>(entry / kLanes);
      insert(best + entry % kLanes * k, k, rules::entry(costs[n], ceilings[unit], unit));
      touched |= 1U << entry % kLanes;
    }
  }
  return touched;
}

/// Lowers the limit to each row's k-th best deciding cost so far.
HWY_INLINE void limit_to_rescored(int k, Lanes& lanes) {
  HWY_ALIGN float kth[kLanes] = {};
  for (int r = 0; r < lanes.rows; ++r) kth[r] = rules::cost_of(lanes.best[r * k + k - 1]);
  lanes.limit = hn::Min(lanes.limit, hn::Sub(hn::Load(df, kth), hn::Load(df, lanes.offset)));
}

/// Empties the list of candidates, or returns false if that makes more than `patience` rescorings a
/// row. The likeliest go first, since their exact costs rule out most of the others.
bool decide(const Layer& layer, int k, std::int64_t patience, Lanes& lanes, std::int32_t* chosen) {
  const VF likeliest = hn::NegMulAdd(splat(1.99F), lanes.least_error, lanes.limit);
  for (const bool first_pass : {true, false}) {
    if (lanes.count == 0) break;
    if (!first_pass) limit_to_rescored(k, lanes);
    const int count = choose_candidates(first_pass ? likeliest : lanes.limit, lanes, chosen);
    if ((lanes.rescored += count) > patience * lanes.rows) return false;
    if (count == 0) continue;
    with_term(layer.activation(), lanes.partial, [&]<class Term>(Term) HWY_ATTR {
      const unsigned touched = rescore<Term>(layer, k, chosen, count, lanes);
      if (!first_pass) lanes.close_calls |= touched;
    });
  }
  return true;
}

/// Makes room for one more log: by the limit if that is enough, or else by deciding.
bool make_room(const Layer& layer, int k, std::int64_t patience, Lanes& lanes,
               std::int32_t* chosen) {
  if (lanes.count <= waiting_candidates(k)) return true;
  choose_candidates(splat(-rules::infinity()), lanes, chosen);
  if (lanes.count <= waiting_candidates(k) / 2) return true;
  if (!decide(layer, k, patience, lanes, chosen)) return false;
  limit_to_rescored(k, lanes);
  return true;
}

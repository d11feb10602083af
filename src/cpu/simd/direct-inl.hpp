// The direct search: every unit in float32, with a lane for each row.
//
// A tile of rows is transposed, and a few units at a time are broadcast against it. The chains of
// the fixed order are summed one after another, in bit-reversed order, so that the tree that adds
// them closes like the carries of a counter. Each lane keeps its own sorted list.

constexpr int kDirectUnits = 4;

/// The chains that a width uses, as a power of two, and the order in which they are summed.
struct ChainOrder {
  explicit ChainOrder(int width)
      : dim(width), longest(static_cast<int>(ceil_div(width, rules::kChains))) {
    while (count < std::min(dim, rules::kChains)) {
      for (int turn = 0; turn < count; ++turn) chain[count + turn] = (chain[turn] *= 2) + 1;
      count *= 2;
    }
  }

  /// The column of the tile that holds component `i`. Bit reversal is its own inverse.
  int column(int i) const { return chain[i % rules::kChains] * longest + i / rules::kChains; }

  int dim;
  int longest;
  int count = 1;
  int chain[rules::kChains] = {};
};

/// The sorted lists of a vector of rows: `k` vectors of costs, then `k` of units.
class LaneLists {
 public:
  LaneLists(float* memory, int k) : costs_(memory), units_(memory + k * kLanes), k_(k) {}

  static int floats(int k) { return 2 * k * kLanes; }

  void clear() {
    std::fill_n(costs_, k_ * kLanes, rules::infinity());
    for (int j = 0; j < k_; ++j) hn::Store(as_float(-1), df, units_ + j * kLanes);
  }

  HWY_INLINE VF worst() const { return hn::Load(df, costs_ + (k_ - 1) * kLanes); }

  /// Units must come in ascending order, which settles ties.
  HWY_INLINE void insert(VF cost, std::int32_t unit) {
    VF carried_cost = cost;
    VF carried_unit = as_float(unit);
    for (int at = 0; at < k_ * kLanes; at += kLanes) {
      const VF held_cost = hn::Load(df, costs_ + at);
      const VF held_unit = hn::Load(df, units_ + at);
      const Mask beaten = hn::Lt(cost, held_cost);
      hn::Store(hn::IfThenElse(beaten, carried_cost, held_cost), df, costs_ + at);
      hn::Store(hn::IfThenElse(beaten, carried_unit, held_unit), df, units_ + at);
      carried_cost = hn::IfThenElse(beaten, held_cost, cost);
      carried_unit = hn::IfThenElse(beaten, held_unit, carried_unit);
    }
  }

  void write(int lane, Key* best) const {
    for (int j = 0, at = lane; j < k_; ++j, at += kLanes) {
      best[j] = rules::make_key(costs_[at], rules::bit_cast<std::int32_t>(units_[at]));
    }
  }

 private:
  static HWY_INLINE VF as_float(std::int32_t unit) { return hn::BitCast(df, hn::Set(di, unit)); }

  float* costs_;
  float* units_;
  int k_;
};

/// Writes the costs of `kDirectUnits` units for a tile.
template <class Term, int kVectors>
HWY_INLINE void direct_costs(const ChainOrder& order, const float* tile, const float* const* w,
                             VF (*costs)[kDirectUnits]) {
  constexpr int kSums = kVectors * kDirectUnits;
  VF waiting[4][kSums];  // The tree's open branch on each level.
  VF sums[kSums];
  for (int turn = 0;; ++turn) {
    CPN_UNROLL for (int n = 0; n < kSums; ++n) sums[n] = splat(0);
    const float* x = tile + std::int64_t{turn} * order.longest * kVectors * kLanes;
    for (std::int64_t i = order.chain[turn]; i < order.dim; i += rules::kChains) {
      CPN_UNROLL for (int n = 0; n < kSums; ++n) {
        sums[n] =
            Term::add(hn::Load(df, x + n % kVectors * kLanes), splat(w[n / kVectors][i]), sums[n]);
      }
      x += kVectors * kLanes;
    }
    int level = 0;
    for (; (turn >> level & 1) != 0; ++level) {
      CPN_UNROLL for (int n = 0; n < kSums; ++n) sums[n] = hn::Add(waiting[level][n], sums[n]);
    }
    if (turn + 1 == order.count) break;
    CPN_UNROLL for (int n = 0; n < kSums; ++n) waiting[level][n] = sums[n];
  }
  CPN_UNROLL for (int n = 0; n < kSums; ++n) {
    costs[n % kVectors][n / kVectors] = Term::kNegated ? hn::Sub(splat(0), sums[n]) : sums[n];
  }
}

/// Turns the dot products of a tile of partial rows into cosines.
template <int kVectors>
HWY_NOINLINE void divide_by_lengths(const Contest& contest, const ChainOrder& order,
                                    const float* tile, const float* const* w,
                                    VF (*costs)[kDirectUnits]) {
  VF squares[kVectors][kDirectUnits];
  direct_costs<ObservedSquare, kVectors>(order, tile, w, squares);
  for (int v = 0; v < kVectors; ++v) {
    for (int u = 0; u < kDirectUnits; ++u) {
      // Adding 0 turns a quotient that underflows to -0 into the cost 0.
      costs[v][u] = hn::Add(hn::Div(costs[v][u], hn::Sqrt(squares[v][u])), splat(0));
      const Mask faint = hn::Lt(squares[v][u], splat(rules::kPlainSquares));
      if (!any(faint)) continue;
      HWY_ALIGN float lanes[kLanes];
      hn::Store(hn::IfThenElse(faint, splat(NAN), costs[v][u]), df, lanes);
      for (int lane = 0; lane < kLanes; ++lane) {
        const float* x = contest.x[std::min(v * kLanes + lane, contest.count - 1)];
        if (std::isnan(lanes[lane])) lanes[lane] = faint_cosine_cost(x, w[u], order.dim);
      }
      costs[v][u] = hn::Load(df, lanes);
    }
  }
}

template <class Term, int kVectors>
HWY_NOINLINE void direct_tile(const Contest& contest, const ChainOrder& order, const float* tile,
                              float* list_memory, Upcoming& upcoming) {
  const Layer& layer = *contest.layer;
  const float* ceilings = layer.ceilings().data();
  VF worst[kVectors];
  for (VF& bar : worst) bar = splat(rules::infinity());
  for (std::int64_t first = contest.first; first < contest.last; first += kDirectUnits) {
    const int count = static_cast<int>(std::min<std::int64_t>(kDirectUnits, contest.last - first));
    upcoming.prefetch_some();
    const float* w[kDirectUnits];
    for (int u = 0; u < kDirectUnits; ++u) w[u] = layer.row(first + std::min(u, count - 1));
    if (order.dim >= rules::kChains && first + 3 * kDirectUnits <= contest.last) {
      // The first chain touches every line of a unit, too soon for the hardware to see it coming.
      const std::span later(layer.row(first + 2 * kDirectUnits),
                            kDirectUnits * std::min(order.dim, 256));
      Upcoming(std::as_bytes(later), 1).prefetch_some();
    }
    VF costs[kVectors][kDirectUnits];
    direct_costs<Term, kVectors>(order, tile, w, costs);
    if constexpr (std::is_same_v<Term, Product<true>>) {
      if (layer.activation() == Activation::cosine)
        divide_by_lengths<kVectors>(contest, order, tile, w, costs);
    }
    unsigned beaten = 0;  // The vectors of rows, as bits, in which a unit enters a list.
    CPN_UNROLL for (int v = 0; v < kVectors; ++v) {
      const VF lowest =
          hn::Min(hn::Min(costs[v][0], costs[v][1]), hn::Min(costs[v][2], costs[v][3]));
      beaten |= static_cast<unsigned>(any(hn::Lt(lowest, worst[v]))) << v;
    }
    for (; beaten != 0; beaten &= beaten - 1) {
      const int v = __builtin_ctz(beaten);
      LaneLists lists(list_memory + v * LaneLists::floats(contest.k), contest.k);
      for (int u = 0; u < count; ++u) {
        const Mask admitted = hn::Le(costs[v][u], splat(ceilings[first + u]));
        const VF cost = hn::IfThenElse(admitted, costs[v][u], splat(rules::infinity()));
        // A short list is cheaper to walk than a branch is to mispredict.
        if (contest.k > 4 && !any(hn::Lt(cost, lists.worst()))) continue;
        lists.insert(cost, static_cast<std::int32_t>(first + u));
      }
      worst[v] = lists.worst();
    }
  }
}

Scratch direct_scratch(int dim, int k) {
  return {4 * (kTileRows * round_up(dim, rules::kChains) + kTileVectors * LaneLists::floats(k)), 0};
}

void direct(const Contest& contest, Workspace& workspace) {
  const ChainOrder order(contest.layer->dim());
  const int k = contest.k;
  const int most =
      static_cast<int>(std::min<std::int64_t>(kTileRows, round_up(contest.count, kLanes)));
  auto* tile =
      workspace.get<float>(Workspace::kTile, std::int64_t{most} * order.count * order.longest);
  auto* list_memory = workspace.get<float>(Workspace::kLists, kTileVectors * LaneLists::floats(k));
  const auto lists = [=](int v) { return LaneLists(list_memory + v * LaneLists::floats(k), k); };

  Upcoming upcoming(contest.upcoming, ceil_div(contest.count, kTileRows) *
                                          ceil_div(contest.last - contest.first, kDirectUnits));
  for (int first = 0; first < contest.count; first += kTileRows) {
    const int rows = std::min(kTileRows, contest.count - first);
    const int vectors = static_cast<int>(ceil_div(rows, kLanes));
    for (int v = 0; v < vectors; ++v) {
      lists(v).clear();
      for_each_column(contest.x + first + v * kLanes, rows - v * kLanes, order.dim,
                      [&](int i, VF column) HWY_ATTR {
                        const std::int64_t at = std::int64_t{order.column(i)} * vectors + v;
                        hn::Store(column, df, tile + at * kLanes);
                      });
    }
    Contest own = contest;
    own.x += first;
    own.count = rows;
    with_term(contest.layer->activation(), contest.partial, [&]<class Term>(Term) HWY_ATTR {
      with_vectors(vectors, [&](auto n) HWY_ATTR {
        direct_tile<Term, decltype(n)::value>(own, order, tile, list_memory, upcoming);
      });
    });
    for (int r = 0; r < rows; ++r)
      lists(r / kLanes).write(r % kLanes, contest.best + (first + r) * k);
  }
}

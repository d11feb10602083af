// The screen: integer products of a tile of rows with every unit, a lane for each row.
//
// Work split  A panel of units stays in the L2 cache while each tile of the block passes it. The
//             inner loop holds the sums of one tile and one group in registers.
// Selection   Nothing crosses lanes, and nothing branches on a cost: every group's costs are
// written
//             to a log, whose end moves on only if some row's interval reaches its limit.

template <class Words, int kVectors>
HWY_NOINLINE void multiply(const Packed& packed, std::int32_t first_group, int group_count,
                           const std::int32_t* tile, const Lanes* lanes, float per_square,
                           Log* logs, Upcoming& upcoming) {
  constexpr int kSums = kVectors * kGroupUnits;
  const std::int32_t* tile_end = tile + std::int64_t{packed.words} * kVectors * kLanes;
  const Group* group = &packed.group(first_group);
  std::int64_t logged[kVectors] = {};
  for (std::int32_t index = first_group; index < first_group + group_count; ++index) {
    upcoming.prefetch_some();
    VI sums[kSums];
    CPN_UNROLL for (int n = 0; n < kSums; ++n) sums[n] = hn::Set(di, group->start[n / kVectors]);
    const std::int32_t* w = group->words();
    const std::int32_t* x = tile;
    do {
      VI rows[kVectors];
      CPN_UNROLL for (int v = 0; v < kVectors; ++v) rows[v] = hn::Load(di, x + v * kLanes);
      CPN_UNROLL for (int u = 0; u < kGroupUnits; ++u) {
        const VI unit = hn::Set(di, w[u]);
        CPN_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[u * kVectors + v] = Words::multiply_add(rows[v], unit, sums[u * kVectors + v]);
        }
      }
      __builtin_prefetch(w + 512);
      w += kGroupUnits;
      x += kVectors * kLanes;
    } while (x != tile_end);

    const rules::Rounded widest = group->widest;
    CPN_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Lanes& own = lanes[v];
      Record& record = logs[v].records[logged[v]];
      const VF scale = hn::Load(df, own.scale);
      VF lowest[2];
      CPN_UNROLL for (int u = 0; u < kGroupUnits; ++u) {
        const VF product =
            hn::Mul(hn::ConvertTo(df, sums[u * kVectors + v]), splat(group->scale[u]));
        const VF cost = hn::MulAdd(product, scale, splat(group->bias[u]));
        record.costs[u] = cost;
        lowest[u % 2] = u < 2 ? cost : hn::Min(lowest[u % 2], cost);
      }
      // `rules::RowBound::error`, for each lane.
      const VF per_length =
          hn::Add(hn::Load(df, own.per_length), splat(per_square * widest.length));
      const VF error = hn::MulAdd(per_length, splat(widest.length),
                                  hn::MulAdd(hn::Load(df, own.per_residual), splat(widest.residual),
                                             hn::Load(df, own.constant)));
      const VF least = hn::Min(lowest[0], lowest[1]);
      record.lowest = least;
      record.error = error;
      logs[v].groups[logged[v]] = index;
      logged[v] += static_cast<int>(any(hn::Le(hn::Sub(least, error), own.limit)));
    }
    group = reinterpret_cast<const Group*>(w);
  }
  for (int v = 0; v < kVectors; ++v) logs[v].count = static_cast<int>(logged[v]);
}

/// Starts a vector of rows: their side of the bound, and no limit yet.
HWY_INLINE void bound_rows(const Packed& packed, const RoundedLanes& rounded, Lanes& lanes) {
  const rules::Screening screening = packed.screening;
  const float factor = rules::product_factor(screening.activation);
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) {
    const rules::RowBound bound = screening.row_bound(
        {rounded.length[lane], rounded.residual[lane]}, rounded.dot_centre[lane]);
    lanes.scale[lane] = factor * rounded.scale[lane];
    lanes.offset[lane] = bound.offset;
    lanes.per_length[lane] = bound.per_length;
    lanes.per_residual[lane] = bound.per_residual;
    lanes.constant[lane] = bound.constant;
  }
  for (int lane = 0; packed.gap_weight > 0 && lane < kLanes; ++lane) {
    lanes.offset[lane] = rounded.own_length[lane] * rounded.own_length[lane];
  }
  const VF admitted = hn::Sub(splat(packed.highest_ceiling), hn::Load(df, lanes.offset));
  // Without thresholds: above every real cost, yet so that the infinite cost of a removed unit
  // never reaches it. Spare lanes take nothing.
  lanes.limit = hn::IfThenElse(hn::FirstN(df, lanes.rows), hn::Min(admitted, splat(0x1p126F)),
                               splat(-rules::infinity()));
  lanes.least_error = splat(FLT_MAX);
}

/// With the direct kernel's, whose tile also serves for rounding.
Scratch screen_scratch(int dim, int k) {
  const std::int64_t candidates = std::int64_t{4} * candidate_room(k);
  const std::int64_t per_vector =
      4 * kLanes * (dim / 2 + 1 + k + 4) + sizeof(Lanes) + 2 * candidates;
  return {direct_scratch(dim, k).fixed + kTileVectors * std::int64_t{sizeof(Log)} + candidates,
          ceil_div(per_vector, kLanes)};
}

template <class Words>
bool screen(const Contest& contest, const Packed& packed, std::int64_t patience,
            Workspace& workspace) {
  const Layer& layer = *contest.layer;
  const int k = contest.k;
  const int vectors = static_cast<int>(ceil_div(contest.count, kLanes));
  const int uppers_each = std::max(k, 4);
  const std::int64_t room = candidate_room(k);
  const std::int64_t vector_words = std::int64_t{packed.words} * kLanes;
  auto* tiles = workspace.get<std::int32_t>(Workspace::kWords, vectors * vector_words);
  auto* lanes = workspace.get<Lanes>(Workspace::kLanes, vectors);
  auto* uppers = workspace.get<VF>(Workspace::kLists, vectors * uppers_each);
  auto* logs = workspace.get<Log>(Workspace::kLog, std::min(vectors, kTileVectors));
  auto* chosen = workspace.get<std::int32_t>(Workspace::kCandidates, (2 * vectors + 1) * room);
  std::fill_n(contest.best, contest.count * k, rules::kNoWinner);
  std::fill_n(uppers, vectors * uppers_each, splat(rules::infinity()));

  for (int v = 0; v < vectors; ++v) {
    Lanes& own = lanes[v];
    own.uppers = uppers + v * uppers_each;
    own.entries = chosen + (2 * v + 1) * room;
    own.lowers = reinterpret_cast<float*>(own.entries + room);
    own.count = 0;
    own.close_calls = 0;
    own.x = contest.x + v * kLanes;
    own.rows = std::min(kLanes, contest.count - v * kLanes);
    own.rescored = 0;
    own.partial = contest.partial;
    own.best = contest.best + v * kLanes * k;
    const int tile_first = v - v % kTileVectors;
    RoundedLanes rounded;
    round_lanes<Words>(own.x, own.rows, packed, true,
                       tiles + tile_first * vector_words + (v - tile_first) * kLanes,
                       std::min(kTileVectors, vectors - tile_first) * kLanes, rounded, workspace);
    bound_rows(packed, rounded, own);
  }

  const float per_square = packed.screening.row_bound({}, 0).per_square;
  const auto end = static_cast<std::int32_t>(ceil_div(contest.last, kGroupUnits));
  const auto panel =
      static_cast<int>(round_up((192 << 10) / packed.group_bytes() + 1, kLoggedGroups));
  Upcoming upcoming(contest.upcoming,
                    ceil_div(vectors, kTileVectors) * (end - contest.first / kGroupUnits));
  for (std::int32_t panel_first = contest.first / kGroupUnits; panel_first < end;
       panel_first += panel) {
    const std::int32_t panel_end = std::min(panel_first + panel, end);
    for (int tile_first = 0; tile_first < vectors; tile_first += kTileVectors) {
      const int width = std::min(kTileVectors, vectors - tile_first);
      Lanes* own = lanes + tile_first;
      for (std::int32_t first = panel_first; first < panel_end; first += kLoggedGroups) {
        with_vectors(width, [&](auto n) HWY_ATTR {
          multiply<Words, decltype(n)::value>(
              packed, first, std::min(kLoggedGroups, panel_end - first),
              tiles + tile_first * vector_words, own, per_square, logs, upcoming);
        });
        // Data that needs rescoring at twice the rate that patience allows is given up early.
        const double seen =
            1 - static_cast<double>(end - first) / (end - contest.first / kGroupUnits);
        const auto patience_so_far =
            static_cast<std::int64_t>(patience * std::min(0.25 + 2 * seen, 1.0));
        for (int v = 0; v < width; ++v) {
          if (logs[v].count == 0) continue;
          take_candidates(layer, k, logs[v], own[v]);
          if (!make_room(layer, k, patience_so_far, own[v], chosen)) return false;
        }
      }
      for (int v = 0; panel_end == end && v < width; ++v) {
        if (!decide(layer, k, patience, own[v], chosen)) return false;
      }
    }
  }
  for (int v = 0; v < vectors; ++v) {
    workspace.statistics.second_pass_rows += __builtin_popcount(lanes[v].close_calls);
  }
  return true;
}

// From a row's winners to its results.

/// `out = rules::mix(...)` over all the winners, a vector of outputs at a time.
HWY_INLINE void blend(const Table& outstar, const Key* winners, const float* shares, int count,
                      bool class_scores, float* out) {
  const int dim = outstar.dim();
  const auto mixed = [&](int i, auto load) HWY_ATTR {
    VF y = splat(count > 0 ? rules::kEmptyOutput : rules::not_a_number());
    for (int j = 0; j < count; ++j) {
      if (shares[j] == 0) continue;
      y = hn::MulAdd(splat(shares[j]), load(outstar.row(rules::unit_of(winners[j])) + i), y);
    }
    if (!class_scores) return y;
    y = hn::IfThenZeroElse(hn::Lt(y, splat(0)), y);
    return hn::IfThenElse(hn::Gt(y, splat(1)), splat(1), y);
  };
  int i = 0;
  for (; i + kLanes <= dim; i += kLanes) {
    hn::StoreU(mixed(i, [](const float* v) HWY_ATTR { return hn::LoadU(df, v); }), df, out + i);
  }
  if (i == dim) return;
  const VF tail = mixed(i, [&](const float* v) HWY_ATTR { return load_some(v, dim - i); });
  hn::BlendedStore(tail, hn::FirstN(df, dim - i), df, out + i);
}

HWY_FLATTEN void find_shares(Blend kind, const rules::Contest& contest, double* scratch,
                             float* shares) {
  rules::find_shares<VectorTeam>(kind, contest, scratch, shares);
}

void finish(const Query& query, const Contest& contest, std::int64_t first, const int* origins,
            Workspace& workspace) {
  const Layer& layer = *query.layer;
  const Activation activation = layer.activation();
  const std::int64_t k = query.k;
  const auto write = [&](auto view, auto value_of) HWY_ATTR {
    const Key* best = contest.best;
    if (!view.given()) return;
    if (!query.rows.masked && view.col_stride() == 1 && view.row_stride() == k) {
      auto* out = view.row(first);
      for (std::int64_t at = 0, end = contest.count * k; at < end; ++at)
        out[at] = value_of(best[at]);
      return;
    }
    for (int r = 0; r < contest.count; ++r) {
      for (int j = 0; j < k; ++j) view(first + origins[r], j) = value_of(best[r * k + j]);
    }
  };
  write(query.units, [](Key key) HWY_ATTR { return rules::unit_of(key); });
  write(query.scores, [=](Key key) HWY_ATTR { return rules::score_of(activation, key); });
  if (!query.blends()) return;

  auto* scratch = workspace.get<double>(Workspace::kSums, rules::share_scratch(query.blend, k));
  auto* shares = workspace.get<float>(Workspace::kShares, k);
  for (int r = 0; r < contest.count; ++r) {
    const Key* winners = contest.best + r * k;
    int count = query.k;
    while (count > 0 && winners[count - 1] == rules::kNoWinner) --count;
    shares[0] = 1;
    if (count > 1) {
      find_shares(
          query.blend,
          {activation, contest.x[r], contest.partial, layer.row(0), layer.dim(), winners, count},
          scratch, shares);
    }
    for (const detail::Output& output : query.outputs) {
      if (output.outstar == nullptr) continue;
      const std::int64_t row = first + origins[r];
      const int dim = output.outstar->dim();
      const bool strided = output.values.col_stride() != 1 && dim > 1;
      float* out = strided ? workspace.get<float>(Workspace::kTile, dim) : output.values.row(row);
      blend(*output.outstar, winners, shares, count, output.class_scores, out);
      for (int i = 0; strided && i < dim; ++i) output.values(row, i) = out[i];
    }
  }
}

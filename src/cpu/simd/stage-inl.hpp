// Staging: a caller's rows become checked float32 rows, without a copy where they are so already.

HWY_INLINE VI widen_peak(VI peak, const float* values, int dim) {
  const auto at = [=](std::int64_t i)
                      HWY_ATTR { return magnitude_bits(hn::LoadU(df, values + i)); };
  std::int64_t i = 0;
  for (; i + 4 * kLanes <= dim; i += 4 * kLanes) {
    peak = hn::Max(peak, hn::Max(hn::Max(at(i), at(i + kLanes)),
                                 hn::Max(at(i + 2 * kLanes), at(i + 3 * kLanes))));
  }
  for (; i + kLanes <= dim; i += kLanes) peak = hn::Max(peak, at(i));
  return i < dim ? hn::Max(peak, magnitude_bits(load_some(values + i, dim - i))) : peak;
}

HWY_INLINE std::uint32_t highest_lane(VI v) { return hn::GetLane(hn::MaxOfLanes(di, v)); }

std::uint32_t peak_bits(const float* values, int dim) {
  return highest_lane(widen_peak(hn::Zero(di), values, dim));
}

HWY_FLATTEN bool normalise_with(float* values, int dim, float peak) {
  return rules::normalise<VectorTeam>(values, dim, peak);
}

bool normalise(float* values, int dim) {
  return normalise_with(values, dim, rules::bit_cast<float>(peak_bits(values, dim)));
}

struct Survey {
  std::uint32_t peak_bits;  ///< of the observed values
  int missing;
};

HWY_INLINE Survey survey(const float* values, int dim) {
  Survey found = {peak_bits(values, dim), 0};
  if (found.peak_bits <= rules::kInfinityBits) return found;
  found.peak_bits = 0;
  for (int i = 0; i < dim; ++i) {
    found.missing += rules::is_nan(values[i]) ? 1 : 0;
    const std::uint32_t bits = rules::magnitude_bits(rules::observed(values[i], values[i]));
    found.peak_bits = bits > found.peak_bits ? bits : found.peak_bits;
  }
  return found;
}

[[noreturn]] void refuse_value(const Rows& rows, std::int64_t row, int part, const float* values) {
  for (int col = 0;; ++col) {
    const rules::Fault fault =
        rules::check_value(values[col], rows.part(part).largest, rows.masked);
    if (fault != rules::Fault::none) refuse(rows, {fault, row, part, col});
  }
}

/// Writes one part of the selected rows as float32, `stride` apart.
HWY_FLATTEN void convert(const InputView& values, Selection selection, float* out, int stride) {
  rules::with_element_type(values.dtype(), values.data(), [&](const auto* data) HWY_ATTR {
    const std::int64_t dim = values.cols();
    const std::int64_t step = values.col_stride();
    if (step == 1) {
      for (int r = 0; r < selection.count; ++r) {
        const auto* HWY_RESTRICT from = data + selection[r] * values.row_stride();
        float* HWY_RESTRICT to = out + std::int64_t{r} * stride;
        for (std::int64_t i = 0; i < dim; ++i) to[i] = rules::to_float(from[i]);
      }
      return;
    }
    // A few columns at a time, so that a column-major array's cache lines serve many rows.
    constexpr std::int64_t kColumns = 8;
    for (std::int64_t first = 0; first < dim; first += kColumns) {
      for (int r = 0; r < selection.count; ++r) {
        const auto* from = data + selection[r] * values.row_stride();
        float* to = out + std::int64_t{r} * stride;
        for (std::int64_t i = first; i < std::min(first + kColumns, dim); ++i) {
          to[i] = rules::to_float(from[i * step]);
        }
      }
    }
  });
}

/// Checks a row, and normalises and scales it in `copy`, which is null if it needs neither.
Observed prepare_row(const Rows& rows, std::int64_t row, Checks checks, const float* x,
                     float* copy) {
  int missing = 0;
  for (int p = 0, first = 0; p < rows.part_count(); first += rows.part(p++).dim()) {
    const detail::Part& part = rows.part(p);
    const Survey found = survey(x + first, part.dim());
    if (found.peak_bits > rules::magnitude_bits(part.largest) ||
        (found.missing > 0 && !rows.masked)) {
      refuse_value(rows, row, p, x + first);
    }
    missing += found.missing;
    if (part.normalise && found.missing < part.dim() &&
        !normalise_with(copy + first, part.dim(), rules::bit_cast<float>(found.peak_bits))) {
      refuse(rows, {rules::Fault::null_vector, row, p});
    }
    if (const float scale = part.scale; scale != 1) {
      for (int i = first, end = first + part.dim(); i < end; ++i) copy[i] *= scale;
    }
  }
  if (missing == rows.dim()) return Observed::none;
  if (checks.faint_limit != 0 &&
      rules::too_faint(checks.activation, rules::bit_cast<float>(survey(x, rows.dim()).peak_bits),
                       checks.faint_limit)) {
    refuse(rows, {rules::Fault::too_faint, row});
  }
  return missing == 0 ? Observed::all : Observed::some;
}

Staged stage(const Rows& rows, Selection selection, Checks checks, Workspace& workspace) {
  const int count = selection.count;
  const int dim = rows.dim();
  const Staged staged = {workspace.get<const float*>(Workspace::kPointers, count),
                         workspace.get<Observed>(Workspace::kObserved, count)};
  const InputView& values = rows.first.values;
  const bool plain = rows.part_count() == 1 && !rows.first.normalise && rows.first.scale == 1;
  float* copy = nullptr;
  if (plain && values.dtype() == DType::float32 && (values.col_stride() == 1 || dim == 1)) {
    const auto* data = static_cast<const float*>(values.data());
    for (int r = 0; r < count; ++r) staged.x[r] = data + selection[r] * values.row_stride();
  } else {
    copy = workspace.get<float>(Workspace::kValues, std::int64_t{count} * dim);
    for (int p = 0; p < rows.part_count(); ++p) {
      convert(rows.part(p).values, selection, copy + p * rows.first.dim(), dim);
    }
    for (int r = 0; r < count; ++r) staged.x[r] = copy + std::int64_t{r} * dim;
  }

  // Most blocks are cleared by one maximum over all their values.
  if (plain && checks.faint_limit == 0) {
    VI peak = hn::Zero(di);
    const bool end_to_end =
        (copy != nullptr || (selection.picks == nullptr && values.row_stride() == dim)) &&
        dim < 1024;
    const int piece = end_to_end ? count : 1;
    for (int r = 0; (checks.values || rows.masked) && r < count; r += piece) {
      peak = widen_peak(peak, staged.x[r], piece * dim);
    }
    std::fill_n(staged.observed, count, Observed::all);
    if (highest_lane(peak) <= rules::magnitude_bits(rows.first.largest)) return staged;
  }
  for (int r = 0; r < count; ++r) {
    float* own = copy != nullptr ? copy + std::int64_t{r} * dim : nullptr;
    staged.observed[r] = prepare_row(rows, selection[r], checks, staged.x[r], own);
  }
  return staged;
}

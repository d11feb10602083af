// The inner loops of learning.

/// Doubles add floats without any rounding while the floats' exponents lie close enough together:
/// 53 bits hold the 24 of a significand, 8 for the number of rows, and this spread.
constexpr int kExactSpread = 53 - 24 - 8;
static_assert(kSummedRows <= 1 << 8);

void sum_columns(const float* const* x, int count, int dim, double* sums, std::int32_t* counts) {
  const hn::ScalableTag<double> dd;
  const hn::Half<DF> half;
  const hn::RebindToUnsigned<DI> du;
  for (int i = 0; i < dim; i += kLanes) {
    auto low = hn::Zero(dd);
    auto high = hn::Zero(dd);
    auto largest = hn::Zero(du);
    auto smallest_less_one = hn::Set(du, ~0U);  // A zero wraps round to the top.
    VI seen = hn::Zero(di);
    for (int r = 0; r < count; ++r) {
      const VF raw = load_some(x[r] + i, dim - i);
      __builtin_prefetch(x[r] + i + 2 * rules::kChains);
      const Mask observed = hn::Eq(raw, raw);
      const VF value = hn::IfThenElseZero(observed, raw);
      const auto bits = hn::BitCast(du, magnitude_bits(value));
      seen = hn::Sub(seen, hn::BitCast(di, hn::VecFromMask(df, observed)));
      largest = hn::Max(largest, bits);
      smallest_less_one = hn::Min(smallest_less_one, hn::Sub(bits, hn::Set(du, 1)));
      low = hn::Add(low, hn::PromoteTo(dd, hn::LowerHalf(half, value)));
      high = hn::Add(high, hn::PromoteTo(dd, hn::UpperHalf(half, value)));
    }
    hn::StoreU(low, dd, sums + i);
    hn::StoreU(high, dd, sums + i + kLanes / 2);
    hn::StoreU(seen, di, counts + i);

    const VI spread = hn::BitCast(
        di, hn::Sub(hn::ShiftRight<23>(largest), hn::ShiftRight<23>(smallest_less_one)));
    const auto inexact = hn::Gt(spread, hn::Set(di, kExactSpread));
    if (hn::AllFalse(di, inexact)) continue;
    HWY_ALIGN std::int32_t flags[kLanes];
    hn::Store(hn::VecFromMask(di, inexact), di, flags);
    for (int lane = 0; lane < kLanes; ++lane) sums[i + lane] = flags[lane] ? NAN : sums[i + lane];
  }
}

void step(const float* weights, const float* target, float rate, int dim, float* out) {
#pragma omp simd
  for (int i = 0; i < dim; ++i) out[i] = rules::step(weights[i], target[i], rate);
}

// The vector types, and the fixed-order sum, of one target. Part of simd.cpp, like its neighbours.

namespace hn = hwy::HWY_NAMESPACE;

using DF = hn::ScalableTag<float>;
using DI = hn::ScalableTag<std::int32_t>;
using VF = hn::Vec<DF>;
using VI = hn::Vec<DI>;
using Mask = hn::Mask<DF>;
constexpr DF df;
constexpr DI di;

constexpr int kLanes = hn::MaxLanes(df);
/// The vectors of rows in a tile, by the number of registers.
constexpr int kTileVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
constexpr int kTileRows = kTileVectors * kLanes;

#undef CPN_UNROLL
#define CPN_UNROLL _Pragma("GCC unroll 32")

HWY_INLINE VF splat(float value) { return hn::Set(df, value); }
HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(df, mask); }
HWY_INLINE VI magnitude_bits(VF v) { return hn::BitCast(di, hn::Abs(v)); }

/// The first `count` values, which may be none or more than a vector's, and zeros after them.
HWY_INLINE VF load_some(const float* values, int count) {
  count = std::clamp(count, 0, kLanes);
#if CPN_X86_TARGET
  return hn::MaskedLoad(hn::FirstN(df, count), df, values);
#else
  float padded[kLanes] = {};
  std::copy_n(values, count, padded);
  return hn::LoadU(df, padded);
#endif
}

/// A step of a chain: the terms of `rules::cost`, with or without NaN in x.
template <bool kMasked>
struct Distance {
  static HWY_INLINE VF add(VF x, VF w, VF chain) {
    const VF gap = kMasked ? hn::IfThenElseZero(hn::Eq(x, x), hn::Sub(x, w)) : hn::Sub(x, w);
    return hn::MulAdd(gap, gap, chain);
  }
  static constexpr bool kNegated = false;
};

template <bool kMasked>
struct Product {
  static HWY_INLINE VF add(VF x, VF w, VF chain) {
    return hn::MulAdd(kMasked ? hn::IfThenElseZero(hn::Eq(x, x), x) : x, w, chain);
  }
  static constexpr bool kNegated = true;
};

/// Calls `work(term)` with the term of this activation, but for the length in a partial cosine.
template <class Work>
HWY_INLINE void with_term(Activation activation, bool partial, Work work) {
  if (activation == Activation::euclidean) {
    partial ? work(Distance<true>{}) : work(Distance<false>{});
  } else {
    partial ? work(Product<true>{}) : work(Product<false>{});
  }
}

/// Adds a vector's halves until one lane is left.
template <class D>
HWY_INLINE float add_halves(D d, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(d) == 1) {
    return hn::GetLane(v);
  } else {
    const hn::Half<D> half;
    return add_halves(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

/// The fixed-order sums of `kPairs` pairs of rows, with a lane for each chain. Each of the `kXs`
/// rows in turn makes an equal number of the pairs, with the `kWs` units in turn.
template <class Term, int kPairs, int kXs = kPairs, int kWs = kPairs>
HWY_INLINE void sum_pairs(const float* const* x, const float* const* w, int dim, float* sums,
                          Upcoming* upcoming = nullptr) {
  constexpr int kParts = rules::kChains / kLanes;
  VF chains[kPairs][kParts];
  CPN_UNROLL for (int n = 0; n < kPairs * kParts; ++n) chains[n / kParts][n % kParts] = splat(0);
  const auto add_terms = [&](std::int64_t i, auto load) HWY_ATTR __attribute__((always_inline)) {
    CPN_UNROLL for (int n = 0; n < kPairs * kParts; ++n) {
      const int pair = n / kParts;
      const std::int64_t at = i + n % kParts * kLanes;
      VF& chain = chains[pair][n % kParts];
      chain = Term::add(load(x[pair * kXs / kPairs], at), load(w[pair % kWs], at), chain);
    }
  };
  std::int64_t i = 0;
  for (; i + rules::kChains <= dim; i += rules::kChains) {
    if (upcoming != nullptr) upcoming->prefetch_some();
    add_terms(i,
              [](const float* row, std::int64_t at) HWY_ATTR { return hn::LoadU(df, row + at); });
  }
  if (i < dim) {
    add_terms(i, [=](const float* row, std::int64_t at) HWY_ATTR {
      return load_some(row + std::min<std::int64_t>(at, dim), dim - at);
    });
  }
  CPN_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
    CPN_UNROLL for (int stride = kParts / 2; stride > 0; stride /= 2) {
      CPN_UNROLL for (int p = 0; p < stride; ++p) {
        chains[pair][p] = hn::Add(chains[pair][p], chains[pair][p + stride]);
      }
    }
    const float sum = add_halves(df, chains[pair][0]);
    sums[pair] = Term::kNegated ? 0.0F - sum : sum;
  }
}

float squared_distance(const float* x, const float* w, int dim) {
  float distance = 0;
  sum_pairs<Distance<true>, 1>(&x, &w, dim, &distance);
  return distance;
}

/// `rules::SerialTeam`, in a form that the compiler vectorises.
struct VectorTeam : rules::SerialTeam {
  template <class Step>
  static float of(int dim, Step step) {
    HWY_ALIGN float chains[rules::kChains] = {};
    for (int first = 0; first < dim - dim % rules::kChains; first += rules::kChains) {
#pragma omp simd simdlen(kLanes)
      for (int c = 0; c < rules::kChains; ++c) chains[c] = step(first + c, chains[c]);
    }
    for (int c = 0; c < dim % rules::kChains; ++c) {
      chains[c] = step(dim - dim % rules::kChains + c, chains[c]);
    }
    for (int stride = rules::kChains / 2; stride >= kLanes; stride /= 2) {
      for (int c = 0; c < stride; ++c) chains[c] += chains[c + stride];
    }
    return add_halves(df, hn::Load(df, chains));
  }
};

/// Four components from each of the rows 0, 4, 8 and so on, in the 128-bit blocks of a vector.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const float* const* x, int first) {
  if constexpr (hn::MaxLanes(d) == 4) {
    return hn::LoadU(d, x[0] + first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, x + hn::MaxLanes(half), first),
                       load_blocks(half, x, first));
  }
}

/// Calls `visit(i, column)` for each component in turn, with a lane for each of `count` rows.
/// Lanes beyond those repeat the last row.
template <class Visit>
HWY_INLINE void for_each_column(const float* const* rows, int count, int dim, Visit visit) {
  const float* x[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = rows[std::min(lane, count - 1)];
  int i = 0;
  for (; i + 4 <= dim; i += 4) {
    const VF r0 = load_blocks(df, x, i);
    const VF r1 = load_blocks(df, x + 1, i);
    const VF r2 = load_blocks(df, x + 2, i);
    const VF r3 = load_blocks(df, x + 3, i);
    const VF low02 = hn::InterleaveLower(df, r0, r2);
    const VF low13 = hn::InterleaveLower(df, r1, r3);
    const VF high02 = hn::InterleaveUpper(df, r0, r2);
    const VF high13 = hn::InterleaveUpper(df, r1, r3);
    visit(i, hn::InterleaveLower(df, low02, low13));
    visit(i + 1, hn::InterleaveUpper(df, low02, low13));
    visit(i + 2, hn::InterleaveLower(df, high02, high13));
    visit(i + 3, hn::InterleaveUpper(df, high02, high13));
  }
  for (; i < dim; ++i) {
    HWY_ALIGN float column[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) column[lane] = x[lane][i];
    visit(i, hn::Load(df, column));
  }
}

/// Calls `work(n)` with `vectors`, from 1 to `kTileVectors`, as a compile-time constant.
template <int kMost = kTileVectors, class Work>
HWY_INLINE void with_vectors(int vectors, Work work) {
  if constexpr (kMost > 1) {
    if (vectors < kMost) return with_vectors<kMost - 1>(vectors, work);
  }
  work(std::integral_constant<int, kMost>{});
}

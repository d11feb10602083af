// How a row's winners share its output.
//
// A `Team` of threads runs these together, all with the same arguments. It is a `Sum` policy
// (score.hpp) that also has `Team::once(f)`, which lets one member run `f` after all have arrived,
// and then shows its writes to the rest.
#pragma once

#include "rules/score.hpp"

namespace cpn::rules {

struct SerialTeam : SerialSum {
  template <class Work>
  static CPN_RULE void once(Work work) {
    work();
  }
};

/// A row and the units that it has won.
struct Contest {
  Activation activation;
  const float* x;  ///< [dim], normalised already under `cosine`
  bool partial;    ///< whether `x` holds a NaN
  const float* instar;
  int dim;             ///< also the distance between rows of `instar`
  const Key* winners;  ///< best first
  int count;           ///< the places that a unit took; at least 1
};

/// Doubles of scratch that `find_shares` needs for `k` winners.
CPN_RULE std::int64_t share_scratch(Blend blend, std::int64_t k) {
  return blend == Blend::barycentric ? k * (k + 3) / 2 : 0;
}

/// (w_a - x) . (w_b - x) over the observed components, for the winners in places `a` and `b`.
template <class Sum>
CPN_RULE float gram_entry(const Contest& contest, int a, int b) {
  const float* x = contest.x;
  const float* wa = contest.instar + std::int64_t{unit_of(contest.winners[a])} * contest.dim;
  const float* wb = contest.instar + std::int64_t{unit_of(contest.winners[b])} * contest.dim;
  if (!contest.partial || contest.activation != Activation::cosine) {
    return Sum::of(contest.dim, [=](int i, float chain) {
      return fma(observed(x[i], sub(wa[i], x[i])), observed(x[i], sub(wb[i], x[i])), chain);
    });
  }
  const PartialLength pa = partial_length<Sum>(x, wa, contest.dim);
  const PartialLength pb = a == b ? pa : partial_length<Sum>(x, wb, contest.dim);
  return Sum::of(contest.dim, [=](int i, float chain) {
    return fma(observed(x[i], sub(div(mul(wa[i], pa.boost), pa.length), x[i])),
               observed(x[i], sub(div(mul(wb[i], pb.boost), pb.length), x[i])), chain);
  });
}

/// Scales weights, of which one at least is positive, to sum to 1.
CPN_RULE void sum_to_one(float* shares, int count) {
  float total = 0;
  for (int j = 0; j < count; ++j) total = add(total, shares[j]);
  for (int j = 0; j < count; ++j) shares[j] = div(shares[j], total);
}

/// Shares by positive score, taken relative to the best so that their sum cannot overflow.
CPN_RULE void proportional_shares(const Key* winners, int count, float* shares) {
  const float best = cost_of(winners[0]);
  shares[0] = 1;
  for (int j = 1; j < count; ++j) {
    const float cost = cost_of(winners[j]);
    shares[j] = cost < 0 ? div(cost, best) : 0.0F;
  }
  sum_to_one(shares, count);
}

/// Turns squared distances into shares, in place. If `nearest` is 0, the exact matches share all.
CPN_RULE void inverse_distance_shares(float nearest, int count, float* shares) {
  for (int j = 0; j < count; ++j) shares[j] = shares[j] == nearest ? 1 : div(nearest, shares[j]);
  sum_to_one(shares, count);
}

/// Solves (G + r trace(G) I) z = 1 by an LDL' factorisation, and scales z to sum to 1.
/// The ridge r is far above the rounding in G, so that every pivot is positive.
///
/// @param gram the rows of G's lower triangle end to end, then room for z; overwritten
CPN_RULE void barycentric_shares(double* gram, int count, float* shares) {
  constexpr double kRidge = 1e-3;
  const auto row = [=](int a) { return gram + std::int64_t{a} * (a + 1) / 2; };
  double* z = row(count);
  double trace = 0;
  for (int a = 0; a < count; ++a) trace = add(trace, row(a)[a]);
  // A denormal G has lost its precision; this floor keeps the ridge above that loss too.
  const double ridge = fma(kRidge, trace, 0x1p-126);
  for (int a = 0; a < count; ++a) {
    double* lower = row(a);
    for (int b = 0; b < a; ++b) {
      for (int c = 0; c < b; ++c) lower[b] = fma(-lower[c], row(b)[c], lower[b]);
    }
    lower[a] = add(lower[a], ridge);
    z[a] = 1;
    for (int b = 0; b < a; ++b) {
      const double factor = div(lower[b], row(b)[b]);
      lower[a] = fma(-factor, lower[b], lower[a]);
      z[a] = fma(-factor, z[b], z[a]);
      lower[b] = factor;
    }
  }
  double total = 0;
  for (int a = count - 1; a >= 0; --a) {
    z[a] = div(z[a], row(a)[a]);
    for (int b = a + 1; b < count; ++b) z[a] = fma(-row(b)[a], z[b], z[a]);
    total = add(total, z[a]);
  }
  for (int a = 0; a < count; ++a) shares[a] = static_cast<float>(div(z[a], total));
}

/// Writes `contest.count` shares that sum to 1.
///
/// @param blend   not `automatic`
/// @param scratch `share_scratch(blend, contest.count)` doubles
template <class Team>
CPN_RULE void find_shares(Blend blend, const Contest& contest, double* scratch, float* shares) {
  const int count = contest.count;
  if (blend == Blend::proportional || count == 1) {
    Team::once([&] { proportional_shares(contest.winners, count, shares); });
    return;
  }
  float nearest = infinity();
  for (int j = 0; j < count; ++j) {
    const float distance = contest.activation == Activation::euclidean
                               ? cost_of(contest.winners[j])
                               : gram_entry<Team>(contest, j, j);
    nearest = distance < nearest ? distance : nearest;
    Team::once([&] { shares[j] = distance; });
  }
  if (blend == Blend::inverse_distance || nearest == 0) {
    Team::once([&] { inverse_distance_shares(nearest, count, shares); });
    return;
  }
  double* next = scratch;
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b <= a; ++b, ++next) {
      const float value = a == b ? shares[a] : gram_entry<Team>(contest, a, b);
      Team::once([&] { *next = value; });
    }
  }
  Team::once([&] { barycentric_shares(scratch, count, shares); });
}

/// An output before its first winner. -0 + v is v for every v, so a whole share copies the outstar.
inline constexpr float kEmptyOutput = -0.0F;

/// Adds a winner's part of one output. Winners join best first, and those with no share stay out.
CPN_RULE float mix(float output, float share, float outstar) {
  return share == 0 ? output : fma(share, outstar, output);
}

/// Negative shares can take a class score out of [0, 1].
CPN_RULE float clip_class_score(float score) { return score < 0 ? 0 : score > 1 ? 1 : score; }

}  // namespace cpn::rules

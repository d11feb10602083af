// The definitions of scores and shares, written out again without any of the library's code.
#pragma once

#include <numeric>
#include <span>

#include "helpers.hpp"

namespace cpn::test::oracle {

using Row = std::vector<float>;
using WideRow = std::vector<double>;

inline Row row_of(MatrixView<const float> values, std::int64_t row) {
  return {values.row(row), values.row(row) + values.cols()};
}

// float32, in the fixed order.

/// The sum of a[i] b[i], over the components that `x` observes.
inline float chained_dot(const Row& a, const Row& b, const Row& x) {
  float c[16] = {};
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!std::isnan(x[i])) c[i % 16] = std::fma(a[i], b[i], c[i % 16]);
  }
  return (((c[0] + c[8]) + (c[4] + c[12])) + ((c[2] + c[10]) + (c[6] + c[14]))) +
         (((c[1] + c[9]) + (c[5] + c[13])) + ((c[3] + c[11]) + (c[7] + c[15])));
}

/// A row as the activation takes it.
inline Row prepared(Activation activation, Row x) {
  if (activation != Activation::cosine) return x;
  const float length = std::sqrt(chained_dot(x, x, x));
  for (float& value : x) value /= length;
  return x;
}

/// Of a prepared row and instar.
inline float score(Activation activation, const Row& x, Row w) {
  if (activation == Activation::euclidean) {
    for (std::size_t i = 0; i < x.size(); ++i) w[i] = x[i] - w[i];
    return chained_dot(w, w, x);
  }
  const bool partial = std::ranges::any_of(x, [](float value) { return std::isnan(value); });
  const float product = chained_dot(x, w, x);
  if (!partial || activation == Activation::dot) return product;
  return product / std::sqrt(chained_dot(w, w, x));
}

inline bool beats(Activation activation, double score, double other) {
  return activation == Activation::euclidean ? score < other : score > other;
}

inline bool observes_nothing(const Row& x) {
  return std::ranges::all_of(x, [](float value) { return std::isnan(value); });
}

/// The winners among units stored from `w`, by a stable sort of all that admit the row.
inline Winners winners(Activation activation, const Floats& w, const Floats& x, std::int64_t k,
                       std::span<const float> thresholds = {}) {
  Winners found = {Units(x.rows(), k, -1), Floats(x.rows(), k, kNaN)};
  for (std::int64_t r = 0; r < x.rows(); ++r) {
    const Row row = prepared(activation, row_of(x, r));
    if (observes_nothing(row)) continue;
    Row scores(w.rows());
    Numbers ranking;
    for (std::int32_t unit = 0; unit < w.rows(); ++unit) {
      scores[unit] = score(activation, row, prepared(activation, row_of(w, unit)));
      if (thresholds.empty() || !beats(activation, thresholds[unit], scores[unit])) {
        ranking.push_back(unit);
      }
    }
    std::ranges::stable_sort(ranking,
                             [&](int a, int b) { return beats(activation, scores[a], scores[b]); });
    for (std::int64_t place = 0; place < std::min(k, std::ssize(ranking)); ++place) {
      found.units(r, place) = ranking[place];
      found.scores(r, place) = scores[ranking[place]];
    }
  }
  return found;
}

// float64.

inline double dot(const WideRow& a, const WideRow& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline WideRow minus(WideRow a, const WideRow& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return a;
}

/// The components of `values` that `x` observes; at length 1 under `cosine`, unless they are null.
inline WideRow seen_by(Activation activation, const Row& values, const Row& x) {
  WideRow seen;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!std::isnan(x[i])) seen.push_back(values[i]);
  }
  const double length = std::sqrt(dot(seen, seen));
  if (activation == Activation::cosine && length > 0) {
    for (double& value : seen) value /= length;
  }
  return seen;
}

inline double wide_score(Activation activation, const WideRow& x, const WideRow& w) {
  return activation == Activation::euclidean ? dot(minus(x, w), minus(x, w)) : dot(x, w);
}

/// Solves a z = 1 by Gauss-Jordan elimination, for a positive definite `a`.
inline WideRow solve_for_ones(std::vector<WideRow> a) {
  const std::size_t size = a.size();
  WideRow z(size, 1);
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t r = 0; r < size; ++r) {
      if (r == pivot) continue;
      const double factor = a[r][pivot] / a[pivot][pivot];
      for (std::size_t c = 0; c < size; ++c) a[r][c] -= factor * a[pivot][c];
      z[r] -= factor * z[pivot];
    }
  }
  for (std::size_t r = 0; r < size; ++r) z[r] /= a[r][r];
  return z;
}

/// The shares of `instars`, best first, none of which matches `x` exactly.
inline WideRow shares(Blend blend, const WideRow& x, const std::vector<WideRow>& instars) {
  const std::size_t k = instars.size();
  std::vector<WideRow> gram(k, WideRow(k));
  double trace = 0;
  WideRow z(k);
  for (std::size_t a = 0; a < k; ++a) {
    for (std::size_t b = 0; b < k; ++b)
      gram[a][b] = dot(minus(instars[a], x), minus(instars[b], x));
    trace += gram[a][a];
    z[a] = blend == Blend::proportional ? std::max(0.0, dot(x, instars[a])) : 1 / gram[a][a];
  }
  if (z[0] == 0) z[0] = 1;
  if (blend == Blend::barycentric) {
    for (std::size_t a = 0; a < k; ++a) gram[a][a] += 1e-3 * trace;
    z = solve_for_ones(gram);
  }
  const double total = std::accumulate(z.begin(), z.end(), 0.0);
  for (double& share : z) share /= total;
  return z;
}

}  // namespace cpn::test::oracle

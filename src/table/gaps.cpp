#include "table/gaps.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "rules/shares.hpp"
#include "table/blocks.hpp"

namespace cpn::detail {
namespace {

/// Bounds the search for a row by about what a few epochs spend on it.
constexpr std::int64_t kMostDonors = 4096;
constexpr int kBlended = 3;
/// Enough that one search mostly serves all the gaps of a row.
constexpr std::int64_t kNearest = 16;
constexpr std::int64_t kRowsAtOnce = 1 << 14;

using Indices = std::vector<std::int64_t>;

Matrix<float> pick(MatrixView<const float> all, std::span<const std::int64_t> rows) {
  Matrix<float> some(std::ssize(rows), all.cols());
  for (std::int64_t r = 0; r < some.rows(); ++r) {
    std::copy_n(all.row(rows[r]), all.cols(), some.row(r));
  }
  return some;
}

Indices thin_out(const Indices& rows) {
  Indices kept(std::min(std::ssize(rows), kMostDonors));
  for (std::int64_t i = 0; i < std::ssize(kept); ++i) {
    kept[i] = rows[sampled_row(i, std::ssize(kept), std::ssize(rows))];
  }
  return kept;
}

/// Fills each gap of a row that enough of its nearest donors have a value for.
void fill_row(MatrixView<const float> given, const Winners& nearest, std::int64_t place,
              float* row) {
  const auto wanted = static_cast<int>(std::min<std::int64_t>(kBlended, nearest.units.cols()));
  for (std::int64_t c = 0; c < given.cols(); ++c) {
    if (!std::isnan(row[c])) continue;
    std::array<float, kBlended> values = {};
    std::array<float, kBlended> shares = {};
    int found = 0;
    for (std::int64_t j = 0; j < nearest.units.cols() && found < wanted; ++j) {
      values[found] = given(nearest.units(place, j), c);
      shares[found] = nearest.scores(place, j);
      found += std::isnan(values[found]) ? 0 : 1;
    }
    if (found < wanted) continue;
    rules::inverse_distance_shares(shares[0], found, shares.data());
    row[c] = rules::kEmptyOutput;
    for (int j = 0; j < found; ++j) row[c] = rules::mix(row[c], shares[j], values[j]);
  }
}

}  // namespace

Matrix<float> fill_from_neighbours(Context& context, const Cells& x, MatrixView<const float> y) {
  Matrix<float> filled(y);
  // Which rows still lack each column is asked again only of those that lacked it at first.
  std::vector<Indices> gaps(y.cols());
  for (std::int64_t r = 0; r < y.rows(); ++r) {
    for (std::int64_t c = 0; c < y.cols(); ++c) {
      if (std::isnan(y(r, c))) gaps[c].push_back(r);
    }
  }
  for (std::int64_t c = 0; c < y.cols(); ++c) {
    Indices& lacking = gaps[c];
    if (std::ssize(lacking) == y.rows()) continue;
    std::erase_if(lacking, [&](std::int64_t r) { return !std::isnan(filled(r, c)); });
    if (lacking.empty()) continue;
    Indices donors;
    for (std::int64_t r = 0; r < y.rows(); ++r) {
      if (!std::isnan(y(r, c))) donors.push_back(r);
    }
    donors = thin_out(donors);
    const Network memory =
        Network::store(context, pick(x.view(), donors), {}, {.missing = x.missing()});
    const Matrix<float> given = pick(y, donors);
    for (std::int64_t first = 0; first < std::ssize(lacking); first += kRowsAtOnce) {
      const auto rows =
          std::span(lacking).subspan(first, std::min(kRowsAtOnce, std::ssize(lacking) - first));
      const Winners nearest =
          memory.winners(context, pick(x.view(), rows),
                         {.k = std::min(kNearest, memory.units()), .missing = x.missing()});
      for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
        fill_row(given, nearest, i, filled.row(rows[i]));
      }
    }
  }
  return filled;
}

}  // namespace cpn::detail

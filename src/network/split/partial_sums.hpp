// Exact sums by winner, which devices or ranks can add up in any order and then round once.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cpn/view.hpp"
#include "rules/exact_sum.hpp"

namespace cpn::detail {

/// Digits of rules/exact_sum.hpp, both ends included. Ranges join by a minimum and a maximum.
struct DigitRange {
  int first = rules::kDigits;
  int last = -1;
};

/// The sums of some rows, by unit and column. Only the digits that those rows reach take memory:
/// two or three for most data. All the rows that are added up may be `rules::kMaxSummedRows`.
///
/// Ranks agree on the join of their `digits()`, `widen` to it, and add each of `arrays()`.
class PartialSums {
 public:
  /// The sums of no rows.
  /// @param masked whether rows may have gaps, so that each column needs a count of its own
  PartialSums(std::int64_t units, int dim, bool masked);

  DigitRange digits() const;
  /// Gives every digit in `range` its array.
  void widen(DigitRange range);
  /// All that there is. Sums with the same digits have arrays that add element by element.
  std::vector<std::span<std::int64_t>> arrays();
  PartialSums& operator+=(const PartialSums& other);

  /// Writes what `Backend::mean_by_winner` describes.
  void round(int threads, MatrixView<float> means, MatrixView<std::int64_t> counts) const;

  // For a backend to fill in.

  /// [units, dim], made of zeros at first.
  MatrixView<std::int64_t> digit(int index);
  /// [units, dim], the values in each sum; left out unless masked.
  MatrixView<std::int64_t> observed();
  /// [units, 1], the rows that each unit won.
  MatrixView<std::int64_t> wins() { return {wins_.data(), std::ssize(wins_), 1}; }
  /// Adds to one unit's sums. Threads may add to different units at once.
  void add(std::int64_t unit, std::span<const rules::ExactSum> columns, std::int64_t wins);

 private:
  int dim_;
  std::vector<std::int64_t> wins_;
  std::vector<std::int64_t> observed_;
  std::array<std::vector<std::int64_t>, rules::kDigits> digits_;
  std::unique_ptr<std::mutex> making_digit_ = std::make_unique<std::mutex>();
};

}  // namespace cpn::detail

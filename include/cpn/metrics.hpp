// How well answers match known ones. A figure that no row bears on is NaN.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "cpn/export.hpp"
#include "cpn/view.hpp"

namespace cpn {

/// Counts of rows by their true class and the one that was found.
class CPN_API Confusion {
 public:
  explicit Confusion(std::int64_t classes);

  /// Both hold indices of classes. A row whose truth is -1 is skipped, and one whose found class is
  /// -1 counts as wrong.
  /// @throws InvalidArgument if they differ in length, or for an index out of range
  void add(std::span<const std::int32_t> truth, std::span<const std::int32_t> found);

  std::int64_t classes() const { return std::ssize(true_rows_); }
  std::int64_t rows() const { return rows_; }
  std::int64_t correct() const { return correct_; }
  double accuracy() const;

  /// @param found -1 counts the rows that got no class
  std::int64_t count(std::int32_t truth, std::int32_t found) const;
  /// The rows that truly are of a class.
  std::int64_t support(std::int32_t index) const { return true_rows_.at(index); }
  /// The share of a class's rows that were found to be of it.
  double sensitivity(std::int32_t index) const;
  /// The share of the other rows that were not.
  double specificity(std::int32_t index) const;

 private:
  std::map<std::pair<std::int32_t, std::int32_t>, std::int64_t> counts_;
  std::vector<std::int64_t> true_rows_;
  std::vector<std::int64_t> found_rows_;
  std::int64_t rows_ = 0;
  std::int64_t correct_ = 0;
};

/// The errors of one or more numeric targets. How rows are split among calls changes no bit.
class CPN_API Residuals {
 public:
  explicit Residuals(std::int64_t targets);

  /// Both are [rows, targets] on the host. A value that is NaN in either is skipped.
  /// @throws InvalidArgument for another shape
  void add(MatrixView<const float> truth, MatrixView<const float> found);

  std::int64_t targets() const { return std::ssize(sums_); }
  /// The values that were compared.
  std::int64_t count(std::int64_t target) const { return sums_.at(target).count; }
  double rmse(std::int64_t target) const;
  /// 1 - the squared errors over the truth's squared deviations; NaN if the truth is constant.
  double r2(std::int64_t target) const;

  /// Over all values.
  double rmse() const;
  /// The mean over the targets that have one.
  double r2() const;

 private:
  struct Sums {
    std::int64_t count = 0;
    double errors = 0;  ///< squared
    /// Of the truth less its first value, which keeps an offset from cancelling its spread.
    double first = 0;
    double sum = 0;
    double squares = 0;
  };

  std::vector<Sums> sums_;
};

}  // namespace cpn

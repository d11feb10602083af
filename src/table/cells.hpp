// The user's cells as the float32 rows that a network takes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "network/storage.hpp"
#include "table/scaler.hpp"

namespace cpn::detail {

/// A copy of some rows, which knows what to call a cell in a message.
class Cells {
 public:
  /// @param operation for messages; a literal
  /// @param names     of the columns; they must outlive this
  /// @throws InvalidArgument for an infinity
  Cells(const char* operation, InputView values, std::span<const std::string> names,
        std::int64_t first_row, int threads);

  std::int64_t rows() const { return std::ssize(observed_); }
  MatrixView<float> view() { return {values_.data(), rows(), std::ssize(names_)}; }
  MatrixView<const float> view() const { return {values_.data(), rows(), std::ssize(names_)}; }
  /// For each row, the cells that are not NaN.
  std::span<const std::int32_t> observed() const { return observed_; }
  /// `mask` only if there is a gap, since whole rows are searched faster.
  Missing missing() const;

  /// Makes each cell that equals a number among `markers` missing.
  void mask(std::span<const std::string> markers);

  /// Leaves only these rows, once. @param rows ascending
  void keep(std::span<const std::int64_t> rows);

  /// @throws InvalidArgument for a value that ends too large for a distance
  void scale(const Scaler& scaler);

 private:
  /// Counts a row's cells, and returns the first column beyond `largest`, or -1.
  std::int64_t survey(std::int64_t row, float largest);

  const char* operation_;
  std::span<const std::string> names_;
  std::int64_t first_row_;
  int threads_;
  Storage<float> values_;
  std::vector<std::int32_t> observed_;
  std::vector<std::int64_t> kept_;  ///< empty while all rows are
};

/// @param name such as "x"
/// @throws InvalidArgument unless `values` is an array on the host with a column for each name
void check_shape(const char* operation, const char* name, InputView values,
                 std::span<const std::string> names);

}  // namespace cpn::detail

#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "cpn/error.hpp"
#include "cpn/view.hpp"

namespace cpn {

/// A row-major [rows, cols] array that owns its host memory.
template <class T>
class Matrix {
 public:
  Matrix() = default;

  Matrix(std::int64_t rows, std::int64_t cols, const T& fill = T{}) : rows_(rows), cols_(cols) {
    if (rows < 0 || cols < 0 || (cols > 0 && rows > INT64_MAX / cols)) {
      throw InvalidArgument("Matrix: the shape is negative or too large");
    }
    values_.assign(static_cast<std::size_t>(rows * cols), fill);
  }

  /// From rows written out: `Matrix<float> x = {{0, 1}, {2, 3}};`
  Matrix(std::initializer_list<std::initializer_list<T>> rows)
      : rows_(std::ssize(rows)), cols_(rows.size() == 0 ? 0 : std::ssize(*rows.begin())) {
    for (const auto& row : rows) {
      if (std::ssize(row) != cols_) throw InvalidArgument("Matrix: the rows differ in length");
      values_.insert(values_.end(), row);
    }
  }

  /// A copy of a view of host memory.
  explicit Matrix(MatrixView<const T> view) : Matrix(view.rows(), view.cols()) {
    if (view.memory() != Memory::host) throw InvalidArgument("Matrix: the view is not on the host");
    for (std::int64_t r = 0; r < rows_; ++r) {
      for (std::int64_t c = 0; c < cols_; ++c) (*this)(r, c) = view(r, c);
    }
  }

  std::int64_t rows() const { return rows_; }
  std::int64_t cols() const { return cols_; }
  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }

  T* row(std::int64_t index) { return data() + index * cols_; }
  const T* row(std::int64_t index) const { return data() + index * cols_; }
  T& operator()(std::int64_t index, std::int64_t col) { return row(index)[col]; }
  const T& operator()(std::int64_t index, std::int64_t col) const { return row(index)[col]; }

  MatrixView<T> view() { return {data(), rows_, cols_}; }
  MatrixView<const T> view() const { return {data(), rows_, cols_}; }
  operator MatrixView<T>() { return view(); }
  operator MatrixView<const T>() const { return view(); }
  operator InputView() const { return view(); }

  bool operator==(const Matrix&) const = default;

 private:
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::vector<T> values_;
};

}  // namespace cpn

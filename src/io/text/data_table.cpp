// A table once it is read.
#include "cpn/data_table.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "io/text/names.hpp"
#include "io/text/reader.hpp"
#include "network/fail.hpp"

namespace cpn {

DataTable DataTable::read(const std::filesystem::path& path, const DataTableOptions& options) {
  return detail::read_table(path, options, 0);
}

void DataTable::Free::operator()(float* numbers) const noexcept { std::free(numbers); }

void DataTable::reserve_numbers(std::int64_t count) {
  // Unlike a vector, a large block grows and shrinks by remapping its pages, with no second copy.
  void* const moved =
      std::realloc(numbers_.get(), std::max<std::int64_t>(count, 1) * sizeof(float));
  if (moved == nullptr) throw std::bad_alloc();
  std::ignore = numbers_.release();
  numbers_.reset(static_cast<float*>(moved));
}

std::optional<std::int64_t> DataTable::find(std::string_view name) const {
  return names_->find(name);
}

std::int64_t DataTable::line(std::int64_t row) const {
  if (row < 0 || row >= rows_)
    detail::fail("line: the table has {} rows, and no row {}", rows_, row);
  const LineRun& run = *std::prev(std::ranges::upper_bound(lines_, row, {}, &LineRun::row));
  return run.line + (row - run.row);
}

std::vector<std::int64_t> DataTable::slots_of(std::span<const std::int64_t> columns) const {
  std::vector<std::int64_t> slots;
  for (const std::int64_t column : columns) {
    if (column < 0 || column >= std::ssize(columns_)) {
      detail::fail("the table has {} columns, and no column {}", columns_.size(), column);
    }
    if (slots_[column] < 0)
      detail::fail("the table holds no numbers for column '{}'", columns_[column].name);
    slots.push_back(slots_[column]);
  }
  return slots;
}

Matrix<float> DataTable::copy_numbers(std::span<const std::int64_t> columns) const {
  const std::vector<std::int64_t> slots = slots_of(columns);
  Matrix<float> copy(rows_, std::ssize(slots));
  for (std::int64_t r = 0; r < rows_; ++r) {
    const float* const row = numbers_.get() + r * width_;
    std::ranges::transform(slots, copy.row(r), [=](std::int64_t slot) { return row[slot]; });
  }
  return copy;
}

MatrixView<float> DataTable::keep_numbers(std::span<const std::int64_t> columns) {
  const std::vector<std::int64_t> slots = slots_of(columns);
  const std::int64_t width = std::ssize(slots);
  std::vector<std::int64_t> kept(columns_.size(), -1);
  for (std::int64_t slot = 0; slot < width; ++slot) {
    if (kept[columns[slot]] >= 0)
      detail::fail("keep_numbers: column '{}' is given twice", columns_[columns[slot]].name);
    kept[columns[slot]] = slot;
  }
  if (width != width_ || !std::ranges::is_sorted(slots)) {
    // No row grows, so writing one never reaches the next.
    std::vector<float> gathered(width);
    for (std::int64_t r = 0; r < rows_; ++r) {
      const float* const row = numbers_.get() + r * width_;
      std::ranges::transform(slots, gathered.begin(), [=](std::int64_t slot) { return row[slot]; });
      std::ranges::copy(gathered, numbers_.get() + r * width);
    }
  }
  width_ = width;
  slots_ = std::move(kept);
  reserve_numbers(rows_ * width_);
  return {numbers_.get(), rows_, width_};
}

}  // namespace cpn

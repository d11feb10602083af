#include "network/split/partial_sums.hpp"

#include <algorithm>

#include "cpu/parallel.hpp"

namespace cpn::detail {
namespace {

void add_to(std::vector<std::int64_t>& sums, const std::vector<std::int64_t>& more) {
  if (sums.empty()) sums.resize(more.size());
  std::ranges::transform(more, sums, sums.begin(), std::plus());
}

}  // namespace

PartialSums::PartialSums(std::int64_t units, int dim, bool masked)
    : dim_(dim), wins_(units), observed_(masked ? units * dim : 0) {}

DigitRange PartialSums::digits() const {
  DigitRange range;
  for (int index = 0; index < rules::kDigits; ++index) {
    if (!digits_[index].empty()) range = {std::min(range.first, index), index};
  }
  return range;
}

void PartialSums::widen(DigitRange range) {
  for (int index = range.first; index <= range.last; ++index) digit(index);
}

std::vector<std::span<std::int64_t>> PartialSums::arrays() {
  std::vector<std::span<std::int64_t>> all = {wins_, observed_};
  all.insert(all.end(), digits_.begin(), digits_.end());
  std::erase_if(all, [](std::span<std::int64_t> array) { return array.empty(); });
  return all;
}

PartialSums& PartialSums::operator+=(const PartialSums& other) {
  add_to(wins_, other.wins_);
  add_to(observed_, other.observed_);
  for (int index = 0; index < rules::kDigits; ++index) add_to(digits_[index], other.digits_[index]);
  return *this;
}

void PartialSums::round(int threads, MatrixView<float> means,
                        MatrixView<std::int64_t> counts) const {
  const DigitRange range = digits();
  const auto total = [&](std::int64_t cell) {
    if (range.last < 0) return 0.0;
    std::int64_t sum[rules::kDigits] = {};
    for (int index = range.first; index <= range.last; ++index) {
      if (!digits_[index].empty()) sum[index] = digits_[index][cell];
    }
    return rules::rounded_sum(sum, 1, range.first, range.last);
  };
  constexpr std::int64_t kCellsAtOnce = 1 << 12;
  const std::int64_t units = std::ssize(wins_);
  const std::int64_t run = cpu::ceil_div(kCellsAtOnce, dim_);
  cpu::parallel_for(threads, cpu::ceil_div(units, run), [&](std::int64_t task, int /*worker*/) {
    for (std::int64_t unit = task * run; unit < std::min((task + 1) * run, units); ++unit) {
      counts(unit, 0) = wins_[unit];
      for (std::int64_t i = 0, cell = unit * dim_; i < dim_; ++i, ++cell) {
        means(unit, i) =
            rules::mean_of(total(cell), observed_.empty() ? wins_[unit] : observed_[cell]);
      }
    }
  });
}

MatrixView<std::int64_t> PartialSums::digit(int index) {
  const std::lock_guard lock(*making_digit_);
  digits_[index].resize(wins_.size() * dim_);
  return {digits_[index].data(), std::ssize(wins_), dim_};
}

MatrixView<std::int64_t> PartialSums::observed() {
  if (observed_.empty()) return {};
  return {observed_.data(), std::ssize(wins_), dim_};
}

void PartialSums::add(std::int64_t unit, std::span<const rules::ExactSum> columns,
                      std::int64_t wins) {
  wins_[unit] += wins;
  for (int i = 0; i < dim_ && !observed_.empty(); ++i) observed()(unit, i) += columns[i].count;
  for (int index = 0; index < rules::kDigits; ++index) {
    const auto is_zero = [=](const rules::ExactSum& sum) { return sum.digits[index] == 0; };
    if (std::ranges::all_of(columns, is_zero)) continue;
    std::int64_t* row = digit(index).row(unit);
    for (int i = 0; i < dim_; ++i) row[i] += columns[i].digits[index];
  }
}

}  // namespace cpn::detail

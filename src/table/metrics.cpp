#include "cpn/metrics.hpp"

#include <cmath>

#include "network/fail.hpp"

namespace cpn {
namespace {

using detail::fail;

double ratio(double part, double whole) { return whole > 0 ? part / whole : NAN; }

}  // namespace

Confusion::Confusion(std::int64_t classes) : true_rows_(classes), found_rows_(classes) {}

void Confusion::add(std::span<const std::int32_t> truth, std::span<const std::int32_t> found) {
  if (truth.size() != found.size()) {
    fail("confusion: there are {} true classes for {} found ones", truth.size(), found.size());
  }
  for (const auto indices : {truth, found}) {
    for (const std::int32_t index : indices) {
      if (index < -1 || index >= classes()) fail("confusion: there is no class {}", index);
    }
  }
  for (std::size_t row = 0; row < truth.size(); ++row) {
    if (truth[row] < 0) continue;
    ++counts_[{truth[row], found[row]}];
    ++true_rows_[truth[row]];
    if (found[row] >= 0) ++found_rows_[found[row]];
    ++rows_;
    correct_ += truth[row] == found[row] ? 1 : 0;
  }
}

std::int64_t Confusion::count(std::int32_t truth, std::int32_t found) const {
  const auto entry = counts_.find({truth, found});
  return entry == counts_.end() ? 0 : entry->second;
}

double Confusion::accuracy() const { return ratio(correct_, rows_); }

double Confusion::sensitivity(std::int32_t index) const {
  return ratio(count(index, index), support(index));
}

double Confusion::specificity(std::int32_t index) const {
  const std::int64_t others = rows_ - support(index);
  return ratio(others - (found_rows_[index] - count(index, index)), others);
}

Residuals::Residuals(std::int64_t targets) : sums_(targets) {}

void Residuals::add(MatrixView<const float> truth, MatrixView<const float> found) {
  if (truth.cols() != targets() || found.cols() != targets() || truth.rows() != found.rows()) {
    fail("residuals: the truth is {} x {} and the answers are {} x {}, for {} targets",
         truth.rows(), truth.cols(), found.rows(), found.cols(), targets());
  }
  if (truth.memory() != Memory::host || found.memory() != Memory::host) {
    fail("residuals: the views are not on the host");
  }
  for (std::int64_t r = 0; r < truth.rows(); ++r) {
    for (std::int64_t c = 0; c < targets(); ++c) {
      const double value = truth(r, c);
      const double error = found(r, c) - value;
      if (std::isnan(error)) continue;
      Sums& sums = sums_[c];
      if (sums.count++ == 0) sums.first = value;
      sums.errors += error * error;
      sums.sum += value - sums.first;
      sums.squares += (value - sums.first) * (value - sums.first);
    }
  }
}

double Residuals::rmse(std::int64_t target) const {
  return std::sqrt(ratio(sums_.at(target).errors, count(target)));
}

double Residuals::r2(std::int64_t target) const {
  const Sums& sums = sums_.at(target);
  return 1 - ratio(sums.errors, sums.squares - ratio(sums.sum * sums.sum, sums.count));
}

double Residuals::rmse() const {
  double errors = 0;
  double values = 0;
  for (const Sums& sums : sums_) {
    errors += sums.errors;
    values += sums.count;
  }
  return std::sqrt(ratio(errors, values));
}

double Residuals::r2() const {
  double total = 0;
  double defined = 0;
  for (std::int64_t target = 0; target < targets(); ++target) {
    if (std::isnan(r2(target))) continue;
    total += r2(target);
    ++defined;
  }
  return ratio(total, defined);
}

}  // namespace cpn

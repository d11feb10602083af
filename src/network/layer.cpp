#include "network/layer.hpp"

#include <numeric>

#include "cpu/primitives.hpp"
#include "rules/input.hpp"

namespace cpn::detail {
namespace {

std::uint8_t peak_class(Activation activation, const float* values, int dim) {
  // Only `dot` tells apart units that are not faint, and mostly the first value shows that.
  if (activation != Activation::dot && std::abs(*values) >= rules::kFaintPeak) return 255;
  const std::uint32_t peak = cpu::peak_bits(values, dim);
  return peak == 0 ? 0 : 1 + (peak >> 23);
}

}  // namespace

Layer::Layer(Activation activation, Table instars)
    : Table(std::move(instars)),
      activation_(activation),
      ceilings_(units(), rules::infinity()),
      peak_class_(units()) {
  for (std::int64_t unit = 0; unit < units(); ++unit) {
    peak_class_[unit] = peak_class(activation_, row(unit), dim());
    tally(unit, 1);
  }
}

Layer::Layer(const Layer& whole, std::int64_t first, std::int64_t units)
    : Table(whole, first, units),
      activation_(whole.activation_),
      ceilings_(whole.ceilings_.begin() + first, whole.ceilings_.begin() + first + units),
      given_faint_limit_(whole.faint_limit()),
      peak_class_(whole.peak_class_.begin() + first, whole.peak_class_.begin() + first + units) {
  for (std::int64_t unit = 0; unit < units; ++unit) tally(unit, 1);
}

bool Layer::removed(std::int64_t unit) const { return ceilings_[unit] == -rules::infinity(); }

float Layer::faint_limit() const {
  return given_faint_limit_ ? *given_faint_limit_ : faint_limit_of(live_in_class_, live_units());
}

void Layer::judge_faintness_by(const Census& whole) {
  given_faint_limit_ = faint_limit_of(whole, std::reduce(whole.begin(), whole.end()));
}

// Underflow can only confuse a contest in which two units are faint and one of them is not null.
// Ordinary data has such units too, where sin(pi) is stored or an instar decays towards null rows.
// They are as good as null, so only a layer of almost nothing else is on too small a scale.
float Layer::faint_limit_of(const Census& census, std::int64_t live) const {
  if (activation_ == Activation::cosine) return 0;
  const int faint_classes = activation_ == Activation::dot ? 255 : 1 + 127 - 51;
  const std::int64_t null = census[0];
  std::int64_t fainter = 0;
  for (int c = 1; c < faint_classes; ++c) {
    fainter += census[c];
    if (10 * fainter <= 9 * (live - null) || null + fainter < 2) continue;
    if (activation_ == Activation::euclidean) return rules::kFaintPeak;
    // The product of the two peaks must keep all its bits.
    return std::ldexp(rules::kFaintPeak * rules::kFaintPeak, c == 1 ? 149 : 128 - c);
  }
  // Among ordinary units, a row can still be close to several whose squares all underflow.
  constexpr int kVanishingClasses = 127 - 63;
  const auto first = census.begin() + 1;
  const std::int64_t vanishing = std::reduce(first, first + kVanishingClasses, std::int64_t{0});
  return activation_ == Activation::euclidean && vanishing > 0 && null + vanishing > 1 ? -0x1p-63F
                                                                                       : 0;
}

void Layer::reserve(std::int64_t units) {
  Table::reserve(units);
  make_room(ceilings_, units);
  make_room(peak_class_, units);
}

void Layer::set(std::int64_t unit, const float* instar) {
  if (unit == units()) {
    reserve(unit + 1);
    ceilings_.push_back(rules::infinity());
    peak_class_.push_back(0);
  } else {
    tally(unit, -1);
  }
  Table::set(unit, instar);
  peak_class_[unit] = peak_class(activation_, instar, dim());
  tally(unit, 1);
}

void Layer::set_ceiling(std::int64_t unit, float ceiling) noexcept {
  if (ceilings_[unit] == ceiling) return;
  tally(unit, -1);
  ceilings_[unit] = ceiling;
  tally(unit, 1);
  touch(unit);
}

void Layer::follow(const Layer& whole, std::int64_t first, std::span<const std::int32_t> changed) {
  given_faint_limit_ = whole.faint_limit();
  for (const std::int32_t number : changed) {
    const std::int64_t unit = number - first;
    if (unit == units()) {
      ceilings_.emplace_back();
      peak_class_.emplace_back();
      borrow_next();
    } else {
      tally(unit, -1);
    }
    ceilings_[unit] = whole.ceilings_[number];
    peak_class_[unit] = whole.peak_class_[number];
    tally(unit, 1);
    touch(unit);
  }
}

void Layer::tally(std::int64_t unit, int sign) noexcept {
  if (removed(unit)) {
    removed_ += sign;
    return;
  }
  live_in_class_[peak_class_[unit]] += sign;
  if (ceilings_[unit] != rules::infinity()) thresholds_ += sign;
}

}  // namespace cpn::detail

#include "network/table.hpp"

namespace cpn::detail {

Table::Table(std::int64_t units, int dim) : units_(units), dim_(dim), values_(units * dim) {}

Table::Table(std::int64_t units, int dim, float fill) : Table(units, dim) {
  std::ranges::fill(values_, fill);
}

Table::Table(const Table& whole, std::int64_t first, std::int64_t units)
    : units_(units),
      dim_(whole.dim_),
      lender_(whole.lender_ != nullptr ? whole.lender_ : &whole.values_),
      offset_(whole.offset_ + first * dim_) {}

void Table::reserve(std::int64_t units) { make_room(values_, units * dim_); }

void Table::set(std::int64_t unit, const float* values) {
  if (unit == units_) {
    reserve(units_ + 1);
    values_.resize(++units_ * dim_);
  }
  std::copy_n(values, dim_, values_.data() + unit * dim_);
  touch(unit);
}

MatrixView<float> Table::overwrite() {
  for (Slot& slot : mirrors_.slots) slot.everything = true;
  return {values_.data(), units_, dim_};
}

void Table::touch(std::int64_t unit) noexcept {
  for (Slot& slot : mirrors_.slots) {
    slot.everything = slot.everything || --slot.changes_left < 0;
    if (slot.everything) continue;
    try {
      slot.stale.push_back(static_cast<std::int32_t>(unit));
    } catch (const std::bad_alloc&) {
      slot.everything = true;
    }
  }
}

Changes Table::Slot::begin_update() {
  if (everything) stale.clear();
  std::ranges::sort(stale);
  stale.erase(std::unique(stale.begin(), stale.end()), stale.end());
  return {.everything = std::exchange(everything, true), .units = stale};
}

void Table::Slot::end_update(const Changes& changes, std::int64_t units) {
  if (changes.everything) changes_left = units;
  everything = false;
  stale.clear();
}

Table::Slot& Table::Mirrors::find(std::type_index type, int key) {
  const std::lock_guard lock(mutex);
  for (Slot& slot : slots) {
    if (slot.key == key && slot.type == type) return slot;
  }
  return slots.emplace_back(type, key);
}

}  // namespace cpn::detail

// Weights on the host, and the copies that backends keep of them.
#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <typeindex>
#include <vector>

#include "cpn/view.hpp"
#include "network/storage.hpp"

namespace cpn::detail {

/// A backend's own form of a table: a copy on a GPU, or a rounded one for a screen.
class Mirror {
 public:
  Mirror() = default;
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  virtual ~Mirror() = default;
};

/// What a mirror has missed.
struct Changes {
  /// It is new, or so much has changed that it should start over. That is so at the latest when the
  /// table has doubled, which keeps a screen's centre fresh and additions amortised.
  bool everything;
  /// Otherwise, the units that were changed or appended, ascending.
  std::span<const std::int32_t> units;
};

/// A [units, dim] float32 matrix, with rows end to end. Copying it leaves the mirrors behind.
class Table {
 public:
  /// The values start unspecified.
  explicit Table(std::int64_t units = 0, int dim = 0);
  Table(std::int64_t units, int dim, float fill);

  std::int64_t units() const { return units_; }
  int dim() const { return dim_; }
  const float* row(std::int64_t unit) const {
    return (lender_ == nullptr ? values_.data() : lender_->data() + offset_) + unit * dim_;
  }
  MatrixView<const float> view() const { return {row(0), units_, dim_}; }

  /// Makes room, geometrically, so that `set` cannot throw up to that many units.
  void reserve(std::int64_t units);

  /// Overwrites a unit, or appends one if `unit` is `units()`.
  void set(std::int64_t unit, const float* values);

  /// All the values, to be overwritten before the next call to `mirror`.
  MatrixView<float> overwrite();

  /// The mirror of type `M` with this `key` (a device, say), default-constructed at first.
  /// If it is out of date, `update(M&, const Changes&)` runs first, under a lock; should that
  /// throw, the next call starts over. Threads may call this at once, while none changes the table.
  template <class M, class Update>
  const M& mirror(int key, Update update) const {
    Slot& slot = mirrors_.find(typeid(M), key);
    const std::lock_guard lock(slot.mutex);
    if (!slot.mirror) slot.mirror = std::make_unique<M>();
    if (slot.everything || !slot.stale.empty()) {
      const Changes changes = slot.begin_update();
      update(static_cast<M&>(*slot.mirror), changes);
      slot.end_update(changes, units_);
    }
    return static_cast<const M&>(*slot.mirror);
  }

  /// Returns `visit(M&)` of that mirror as it stands, perhaps empty or out of date, under its lock.
  template <class M, class Visit>
  auto peek(int key, Visit visit) const {
    Slot& slot = mirrors_.find(typeid(M), key);
    const std::lock_guard lock(slot.mutex);
    if (!slot.mirror) slot.mirror = std::make_unique<M>();
    return visit(static_cast<M&>(*slot.mirror));
  }

 protected:
  /// `units` of another table, from `first` on. It reads that table's values, and cannot set them.
  Table(const Table& whole, std::int64_t first, std::int64_t units);
  /// Makes such a table one unit longer.
  void borrow_next() { ++units_; }

  /// Tells the mirrors that something about one unit has changed.
  void touch(std::int64_t unit) noexcept;

 private:
  struct Slot {
    Slot(std::type_index mirror_type, int mirror_key) : type(mirror_type), key(mirror_key) {}

    std::type_index type;
    int key;
    std::mutex mutex;  ///< its own, so that GPUs fill their copies at the same time
    std::unique_ptr<Mirror> mirror = {};
    bool everything = true;
    std::vector<std::int32_t> stale = {};
    std::int64_t changes_left = 0;  ///< until the mirror starts over

    Changes begin_update();
    void end_update(const Changes& changes, std::int64_t units);
  };

  struct Mirrors {
    Mirrors() = default;
    Mirrors(const Mirrors& /*other*/) noexcept {}
    Mirrors& operator=(const Mirrors& other) noexcept {
      if (this != &other) slots.clear();
      return *this;
    }
    ~Mirrors() = default;

    Slot& find(std::type_index type, int key);

    std::mutex mutex;
    std::list<Slot> slots;
  };

  std::int64_t units_;
  int dim_;
  Storage<float> values_;
  const Storage<float>* lender_ = nullptr;  ///< if not null, the values lie there instead
  std::int64_t offset_ = 0;
  mutable Mirrors mirrors_;
};

}  // namespace cpn::detail

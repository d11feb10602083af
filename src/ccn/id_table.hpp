#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "network/storage.hpp"

namespace cpn::ccn {

template <class Vector>
std::int64_t bytes_of(const Vector& vector) {
  return static_cast<std::int64_t>(vector.capacity() * sizeof(typename Vector::value_type));
}

/// A hash table of small whole numbers whose keys are kept elsewhere, in four bytes a slot: id + 1
/// in the low bits, and the hash in those that are left. `hash_of(id)` must give an id's hash.
class IdTable {
 public:
  /// Lets `insert` take any id below `ids` without allocating.
  template <class HashOf>
  void make_room(std::int64_t ids, HashOf hash_of) {
    if (4 * ids <= 3 * std::ssize(slots_)) return;
    IdTable larger;
    larger.slots_.assign(std::bit_ceil(static_cast<std::size_t>(ids + ids / 3 + 1)), 0);
    // Keys are read in the order of their ids, and so mostly from the cache.
    std::vector<bool> present(slots_.size());
    for (const std::uint32_t slot : slots_) present[slot & mask()] = true;
    for (std::int32_t id = 0; id + 1 < std::ssize(present); ++id) {
      if (present[id + 1]) larger.insert(id, hash_of(id));
    }
    *this = std::move(larger);
  }

  void insert(std::int32_t id, std::uint32_t hash) noexcept {
    std::uint32_t place = hash & mask();
    while (slots_[place] != 0) place = next(place);
    slots_[place] = (hash & ~mask()) | (id + 1);
  }

  /// The first id that may have this hash and that `accept` takes, or -1.
  template <class Accept>
  std::int32_t find(std::uint32_t hash, Accept accept) const {
    for (std::uint32_t place = hash & mask(); slots_[place] != 0; place = next(place)) {
      if (((slots_[place] ^ hash) & ~mask()) == 0 && accept(id_at(place))) return id_at(place);
    }
    return -1;
  }

  void prefetch(std::uint32_t hash) const { __builtin_prefetch(&slots_[hash & mask()]); }

  template <class HashOf>
  void erase(std::int32_t id, HashOf hash_of) noexcept {
    std::uint32_t hole = hash_of(id) & mask();
    while (id_at(hole) != id) hole = next(hole);
    // Later ids of the run move back, unless that would put them before their own place.
    for (std::uint32_t place = next(hole); slots_[place] != 0; place = next(place)) {
      if (((place - hash_of(id_at(place))) & mask()) < ((place - hole) & mask())) continue;
      slots_[hole] = slots_[place];
      hole = place;
    }
    slots_[hole] = 0;
  }

  std::int64_t bytes() const { return bytes_of(slots_); }

 private:
  std::uint32_t mask() const { return static_cast<std::uint32_t>(slots_.size() - 1); }
  std::uint32_t next(std::uint32_t place) const { return (place + 1) & mask(); }
  std::int32_t id_at(std::uint32_t place) const {
    return static_cast<std::int32_t>(slots_[place] & mask()) - 1;
  }

  detail::Storage<std::uint32_t> slots_ = {0, 0};
};

}  // namespace cpn::ccn

// A layer rounded to small integers, in the order in which the screen reads it.
#pragma once

#include <atomic>

#include "cpu/kernels.hpp"

namespace cpn::cpu {

inline constexpr int kGroupUnits = 6;

/// Units that the screen multiplies together. In memory, their rounded components follow: word 0 of
/// each unit, then word 1 of each, and so on.
struct Group {
  std::int32_t start[kGroupUnits];  ///< the sum's first value, which undoes the rows' offset
  float scale[kGroupUnits];
  float bias[kGroupUnits];  ///< infinite for a removed unit, and past the last one
  rules::Rounded widest;    ///< the largest measures of its live units

  const std::int32_t* words() const { return reinterpret_cast<const std::int32_t*>(this + 1); }
  std::int32_t* words() { return reinterpret_cast<std::int32_t*>(this + 1); }
};

struct Packed : detail::Mirror {
  /// Its `dim` is that of the rounded vectors: twice the layer's for `gap_weight` above 0.
  rules::Screening screening = {};
  std::vector<float> centre;
  /// For distances from partial rows. With g this weight and m the row's mask, a row is screened as
  /// [x' m, g (1 - m)] and a unit as [w', w'^2 / 2g], whose product takes the unobserved components
  /// out of |w'|^2. Only the first halves count in the row's offset and the unit's bias.
  float gap_weight = 0;
  /// Whether a unit's second half is too large for the screen.
  std::atomic<bool> overflows = false;
  /// No live unit has a higher ceiling.
  float highest_ceiling = 0;
  int words = 0;                         ///< of each unit
  std::vector<rules::Rounded> measures;  ///< of each unit; 0 for a removed one
  detail::Storage<std::byte> groups;

  std::int64_t group_bytes() const { return sizeof(Group) + std::int64_t{4} * kGroupUnits * words; }
  const Group& group(std::int64_t index) const {
    return *reinterpret_cast<const Group*>(groups.data() + index * group_bytes());
  }
  Group& group(std::int64_t index) {
    return *reinterpret_cast<Group*>(groups.data() + index * group_bytes());
  }
};

/// The layer's mirror for these kernels and for whole or partial rows, brought up to date with a
/// thread for each workspace.
const Packed& packed_layer(const Layer& layer, const Kernels& kernels, bool partial,
                           std::span<Workspace> workspaces);

}  // namespace cpn::cpu

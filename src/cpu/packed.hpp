// A layer rounded to small integers, in the order in which the screen reads it.
#pragma once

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
  rules::Screening screening = {};
  std::vector<float> centre;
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

/// The layer's mirror for these kernels, brought up to date with a thread for each workspace.
const Packed& packed_layer(const Layer& layer, const Kernels& kernels,
                           std::span<Workspace> workspaces);

}  // namespace cpn::cpu

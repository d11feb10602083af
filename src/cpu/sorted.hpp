// A narrow layer's live units in the order of one column, for the sweep.
#pragma once

#include "cpu/kernels.hpp"

namespace cpn::cpu {

inline constexpr int kMaxSweptDim = 6;
/// The units that the sweep scores between two looks at its bound.
inline constexpr int kSlabUnits = 128;

struct Sorted : detail::Mirror {
  /// Units that are neighbours in that order. Spare places have an infinite distance to any row.
  struct alignas(64) Slab {
    std::int32_t units[kSlabUnits];
    float ceilings[kSlabUnits];
  };

  int axis = 0;  ///< the column that orders the units
  float highest_ceiling = 0;
  std::vector<Slab> slabs;
  std::vector<float> lows;  ///< each slab's lowest value on the axis
  std::vector<float> highs;
  detail::Storage<float> values;  ///< [slabs, dim, kSlabUnits]
};

/// The layer's mirror. Any change to the layer sorts it again.
const Sorted& sorted_layer(const Layer& layer);

}  // namespace cpn::cpu

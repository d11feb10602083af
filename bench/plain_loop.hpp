// The baseline of online learning: one thread, one row at a time, every unit in float32.
//
// Its source is compiled for the build machine's processor. It takes bare pointers, so that it
// shares no inline function with code that must run anywhere.
#pragma once

#include <cstdint>

namespace cpn::bench {

/// Units lie side by side in blocks of this many, so that a vector holds one component of several
/// units and no sum crosses lanes.
inline constexpr std::int64_t kBlockUnits = 64;

struct PlainLayers {
  float* instar;   ///< [blocks, dim, kBlockUnits]; units that only pad a block are infinite
  float* outstar;  ///< [units, outputs]
  std::int64_t blocks;
  std::int64_t dim;
  std::int64_t outputs;
};

/// Moves each row's winner towards it by `rate`, and returns the mean squared distance to winners.
double plain_online_epoch(const PlainLayers& layers, const float* x, const float* y,
                          std::int64_t rows, float rate);

}  // namespace cpn::bench

// Single rows at SIMD speed, for the bookkeeping that every backend leaves to the host.
#pragma once

#include <cstdint>

namespace cpn::cpu {

/// The highest `rules::magnitude_bits` of the values.
std::uint32_t peak_bits(const float* values, int dim);

/// Gives finite values length 1 by `rules::normaliser`, or returns false if all are 0.
bool normalise(float* values, int dim);

/// `rules::squared_distance`.
float squared_distance(const float* x, const float* w, int dim);

}  // namespace cpn::cpu

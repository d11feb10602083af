// How a row or a unit becomes fp16.
//
// Vectors are centred, and scaled by a power of two. Under `dot` each row has its own scale; for
// distances it shares the units', so that a unit's bias serves every row.
#pragma once

#include "ptx.cuh"
#include "team.cuh"

namespace cpn::gpu {

/// Takes a peak to [2^7, 2^8), which leaves fp16 room for 256 times more and 2^21 times less.
/// The product of two scales is a normal float32.
__device__ inline float scale_for(unsigned peak_bits) {
  return rules::power_of_two(min(max(7 + 127 - static_cast<int>(peak_bits >> 23), -60), 60));
}

struct Rounding {
  rules::Rounded scaled;
  float dot_centre;  ///< v . c, if the vector was not centred
};

/// The eight values from column `first` on, with zeros past `dim`.
__device__ inline void load_octet(float (&to)[8], const float* values, int first, int dim) {
  if (first + 8 <= dim && holds_quads(values)) {
#pragma unroll
    for (int i = 0; i < 8; i += 4) {
      const float4 quad = *reinterpret_cast<const float4*>(values + first + i);
      to[i] = quad.x, to[i + 1] = quad.y, to[i + 2] = quad.z, to[i + 3] = quad.w;
    }
  } else {
#pragma unroll
    for (int i = 0; i < 8; ++i) to[i] = first + i < dim ? values[first + i] : 0.0F;
  }
}

/// A team rounds one vector, and measures what that lost.
///
/// @param dim 0 writes zeros
/// @param out the vector's first octet
__device__ inline Rounding round_vector(const float* vector, int dim, const float* centre,
                                        bool centred, float scale, int slices, Octet* out) {
  float squares = 0;
  float lost_squares = 0;
  float dot_centre = 0;
  for (int octet = Team::lane(); octet < slices * kSliceOctets; octet += Team::kLanes) {
    float v[8];
    float c[8];
    load_octet(v, vector, 8 * octet, dim);
    load_octet(c, centre, 8 * octet, dim);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      dot_centre = rules::fma(v[i], c[i], dot_centre);
      v[i] = rules::mul(centred ? rules::sub(v[i], c[i]) : v[i], scale);
    }
    unsigned halves[4];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (i % 2 == 0) halves[i / 2] = ptx::to_halves(v[i], v[i + 1]);
      const float lost = rules::sub(v[i], ptx::from_half(halves[i / 2] >> i % 2 * 16));
      squares = rules::fma(v[i], v[i], squares);
      lost_squares = rules::fma(lost, lost, lost_squares);
    }
    out[std::int64_t{octet} * kTile] = {halves[0], halves[1], halves[2], halves[3]};
  }
  // More than all the squares that can have underflowed.
  constexpr float kUnseen = 0x1p-64F;
  return {
      {rules::sqrt(Team::sum(squares)) + kUnseen, rules::sqrt(Team::sum(lost_squares)) + kUnseen},
      centred ? 0.0F : Team::sum(dot_centre)};
}

}  // namespace cpn::gpu

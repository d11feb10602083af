// The steps of rules/score.hpp for kernels that keep several chains in one thread.
#pragma once

#include "team.cuh"

namespace cpn::gpu {

/// One component of a row, with the test for a missing value made once.
struct Component {
  float value = 0;     ///< 0 if it is missing
  float observed = 0;  ///< 1 or 0

  static __device__ Component of(float x) { return {rules::observed(x, x), rules::observed(x, 1)}; }
  static __device__ Component of_whole_row(float x) { return {x, 1}; }
};

struct DistanceStep {
  static __device__ float step(Component x, float w, float chain) {
    const float difference = rules::fma(-x.observed, w, x.value);
    return rules::fma(difference, difference, chain);
  }
  static __device__ float cost(float sum) { return sum; }
};

struct ProductStep {
  static __device__ float step(Component x, float w, float chain) {
    return rules::fma(x.value, w, chain);
  }
  static __device__ float cost(float sum) { return rules::sub(0.0F, sum); }
};

/// Four neighbouring lanes that score one whole row against one unit. Each has four neighbouring
/// chains, and so loads 16 bytes at a time.
struct Quartet {
  static constexpr int kLanes = 4;

  /// @param mask the lanes that make this call together, each quartet with a unit of its own
  static __device__ __forceinline__ float cost(Activation activation, const float* x,
                                               const float* w, int dim, unsigned mask) {
    float chains[4] = {};
    const bool distance = activation == Activation::euclidean;
    distance ? add_steps<DistanceStep>(chains, x, w, dim)
             : add_steps<ProductStep>(chains, x, w, dim);
#pragma unroll
    for (int lanes = 2; lanes > 0; lanes /= 2) {  // Strides 8 and 4.
#pragma unroll
      for (float& chain : chains) chain = rules::add(chain, __shfl_xor_sync(mask, chain, lanes));
    }
    const float sum =
        rules::add(rules::add(chains[0], chains[2]), rules::add(chains[1], chains[3]));
    return distance ? DistanceStep::cost(sum) : ProductStep::cost(sum);
  }

 private:
  template <class Step>
  static __device__ __forceinline__ void add_steps(float (&chains)[4], const float* x,
                                                   const float* w, int dim) {
    const auto step = [&](int c, float component, float weight) {
      chains[c] = Step::step(Component::of_whole_row(component), weight, chains[c]);
    };
    int first = threadIdx.x % kLanes * 4;
    if (dim % 4 == 0 && holds_quads(x)) {  // Then every unit is aligned too.
#pragma unroll 4
      for (; first < dim; first += rules::kChains) {
        const float4 a = *reinterpret_cast<const float4*>(x + first);
        const float4 b = *reinterpret_cast<const float4*>(w + first);
        step(0, a.x, b.x), step(1, a.y, b.y), step(2, a.z, b.z), step(3, a.w, b.w);
      }
    }
#pragma unroll 2
    for (; first < dim; first += rules::kChains) {
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        if (first + c < dim) step(c, x[first + c], w[first + c]);
      }
    }
  }
};

}  // namespace cpn::gpu

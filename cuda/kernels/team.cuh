// Sixteen lanes that work on one row: the GPU's `Sum` and `Team` policy for the rules.
//
// Lane c is chain c. All lanes of a team must make the same calls; the two teams of a warp need
// not.
#pragma once

#include "data.hpp"

namespace cpn::gpu {

inline constexpr unsigned kWholeWarp = 0xFFFFFFFFU;

struct Team {
  static constexpr int kLanes = rules::kChains;

  static __device__ int lane() { return threadIdx.x % kLanes; }
  /// Within the grid.
  static __device__ std::int64_t index() {
    return std::int64_t{blockIdx.x} * (blockDim.x / kLanes) + threadIdx.x / kLanes;
  }
  static __device__ std::int64_t count() { return std::int64_t{gridDim.x} * (blockDim.x / kLanes); }
  /// The blocks of `kTeamBlockThreads` that hold this many teams.
  static std::int64_t blocks_for(std::int64_t teams) {
    return ceil_div(teams, kTeamBlockThreads / kLanes);
  }

  static __device__ unsigned mask() { return 0xFFFFU << (threadIdx.x & kLanes); }
  static __device__ void sync() { __syncwarp(mask()); }
  static __device__ unsigned ballot(bool vote) {
    return __ballot_sync(mask(), vote) >> (threadIdx.x & kLanes) & 0xFFFFU;
  }
  template <class T>
  static __device__ T from(int source, T value) {
    return __shfl_sync(mask(), value, source, kLanes);
  }

  /// Combines at strides 8, 4, 2 and 1. If `combine` commutes, every lane gets the same bits.
  template <class T, class Combine>
  static __device__ T reduce(T value, Combine combine) {
#pragma unroll
    for (int stride = kLanes / 2; stride > 0; stride /= 2) {
      value = combine(value, __shfl_xor_sync(mask(), value, stride));
    }
    return value;
  }
  static __device__ float sum(float value) {
    return reduce(value, [](float a, float b) { return rules::add(a, b); });
  }
  template <class T>
  static __device__ T highest(T value) {
    return reduce(value, [](T a, T b) { return max(a, b); });
  }

  template <class Step>
  static __device__ float of(int dim, Step step) {
    float chain = 0;
#pragma unroll 4
    for (int i = lane(); i < dim; i += kLanes) chain = step(i, chain);
    return sum(chain);
  }

  template <class Work>
  static __device__ void once(Work work) {
    sync();
    if (lane() == 0) work();
    sync();
  }
};

/// The lowest keys that a team has seen, in order, with places p and p + 16 in lane p.
class TeamList {
 public:
  /// The key in the last of `places`, which a newcomer must beat.
  __device__ Key last() const { return last_; }

  /// Each lane gives a key of its own.
  __device__ void offer(Key key, int places) {
    while (const unsigned lanes = Team::ballot(key < last_)) {
      const int source = __ffs(lanes) - 1;
      insert(Team::from(source, key), places);
      if (Team::lane() == source) key = rules::kNoWinner;
    }
  }

  /// The lanes share these keys out.
  __device__ void offer_all(const Key* keys, int count, int places) {
    for (int first = 0; first < count; first += Team::kLanes) {
      const int index = first + Team::lane();
      offer(index < count ? keys[index] : rules::kNoWinner, places);
    }
  }

  __device__ void store(Key* keys, int places) const {
    if (Team::lane() < places) keys[Team::lane()] = low_;
    if (Team::lane() + Team::kLanes < places) keys[Team::lane() + Team::kLanes] = high_;
  }

 private:
  static_assert(kMaxPlaces == 2 * Team::kLanes);

  /// Every lane gives the same key, which beats `last()`.
  __device__ void insert(Key key, int places) {
    const int lane = Team::lane();
    const Key before = Team::from(lane - 1, low_);  // Lane 0 gets place 15.
    if (places > Team::kLanes) {
      const Key before_high = Team::from(lane - 1, high_);
      high_ = min(high_, max(key, lane == 0 ? before : before_high));
    }
    low_ = min(low_, lane == 0 ? key : max(key, before));
    last_ = Team::from(places - 1, places > Team::kLanes ? high_ : low_);
  }

  Key low_ = rules::kNoWinner;
  Key high_ = rules::kNoWinner;
  Key last_ = rules::kNoWinner;
};

__device__ inline std::int64_t thread_in_grid() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline bool holds_quads(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer) % sizeof(float4) == 0;
}

}  // namespace cpn::gpu

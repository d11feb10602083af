#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "cpn/context.hpp"
#include "network/storage.hpp"

namespace cpn::cpu {

/// One thread's scratch memory, kept from call to call, and its counts.
class alignas(64) Workspace {
 public:
  enum Use : std::uint8_t {
    kValues,    ///< rows converted to float32
    kPointers,  ///< where each row is
    kObserved,
    kOrigins,
    kKeys,
    kTile,  ///< transposed rows
    kWords,
    kLanes,
    kLists,
    kLog,
    kCandidates,
    kShares,
    kSums,
    kUses,
  };

  /// Room for `count` values of `T`, with unspecified content, until the next call for this use.
  template <class T>
  T* get(Use use, std::int64_t count) {
    const auto bytes = static_cast<std::int64_t>(count * sizeof(T));
    if (bytes > sizes_[use]) grow(use, bytes);
    return static_cast<T*>(buffers_[use].get());
  }

  void release() {
    buffers_ = {};
    sizes_ = {};
    statistics.scratch_bytes = 0;
  }

  Statistics statistics;
  /// How many more blocks skip the screen, and how many will if it fails again.
  int blocks_to_skip = 0;
  int next_skip = 1;

 private:
  struct Free {
    void operator()(void* memory) const { detail::free_aligned(memory); }
  };

  void grow(Use use, std::int64_t bytes) {
    buffers_[use].reset(detail::allocate_aligned(bytes));
    statistics.scratch_bytes += bytes - std::exchange(sizes_[use], bytes);
  }

  std::array<std::unique_ptr<void, Free>, kUses> buffers_ = {};
  std::array<std::int64_t, kUses> sizes_ = {};
};

}  // namespace cpn::cpu

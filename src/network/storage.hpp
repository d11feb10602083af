#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace cpn::detail {

/// Memory on a cache line, and on huge pages where it is large enough to gain from them.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* memory) noexcept;

template <class T>
struct StorageAllocator {
  using value_type = T;

  StorageAllocator() = default;
  template <class U>
  StorageAllocator(const StorageAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { free_aligned(memory); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const StorageAllocator&) const = default;
};

/// A vector for bulk data: aligned, and not zeroed when it grows.
template <class T>
using Storage = std::vector<T, StorageAllocator<T>>;

/// Makes room for `size` elements, geometrically, so that many small additions stay amortised.
template <class Vector>
void make_room(Vector& vector, std::size_t size) {
  if (size > vector.capacity()) vector.reserve(std::max(size, 2 * vector.capacity()));
}

}  // namespace cpn::detail

// Owners for what the CUDA runtime hands out.
#pragma once

#include <cstddef>
#include <memory>

#include "kernels/launch.hpp"

namespace cpn::gpu {

/// The number of GPUs. @throws DeviceError that says why CUDA cannot be used
int count_devices();

/// Makes a GPU current, and puts the caller's back afterwards. Every use of CUDA is within one.
class DeviceScope {
 public:
  /// @throws DeviceError in a process that was forked after CUDA had started
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int device_;
  int callers_ = 0;
};

/// Frees a handle under its own device. A forked child, where CUDA is unusable, only drops it.
struct Release {
  int device = 0;
  bool pinned = false;

  void operator()(std::byte* memory) const noexcept;
  void operator()(cudaStream_t stream) const noexcept;
  void operator()(cudaEvent_t event) const noexcept;
};

using Stream = std::unique_ptr<CUstream_st, Release>;
using Event = std::unique_ptr<CUevent_st, Release>;

/// A stream that does not wait for the default one.
Stream make_stream();
Event make_event();

/// Makes later work on `waiter` wait for what has been queued on `leader` so far.
void order_after(cudaStream_t waiter, cudaStream_t leader, const Event& event);

/// Copies in either direction, in stream order.
void copy_async(void* to, const void* from, std::int64_t bytes, cudaStream_t stream);
void clear_async(void* memory, std::int64_t bytes, cudaStream_t stream);
void wait_for(cudaStream_t stream);
bool is_capturing(cudaStream_t stream);

/// The bytes that the current device has free.
std::int64_t free_memory();

/// Uninitialised memory on the current device, or pinned on the host. Freeing it waits for the GPU.
class Block {
 public:
  Block() = default;
  static Block on_device(std::int64_t bytes);
  static Block pinned(std::int64_t bytes);

  std::int64_t bytes() const { return memory_ ? bytes_ : 0; }
  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(memory_.get());
  }

 private:
  std::unique_ptr<std::byte, Release> memory_;
  std::int64_t bytes_ = 0;
};

/// Lays arrays out one after another. Without a base it only measures them.
class Layout {
 public:
  static constexpr std::int64_t kAlignment = 256;

  explicit Layout(std::byte* base = nullptr) : base_(base) {}

  template <class T>
  T* take(std::int64_t count) {
    const std::int64_t offset = bytes_;
    bytes_ += round_up(count * static_cast<std::int64_t>(sizeof(T)), kAlignment);
    return base_ == nullptr || count == 0 ? nullptr : reinterpret_cast<T*>(base_ + offset);
  }

  std::int64_t bytes() const { return bytes_; }

 private:
  std::byte* base_;
  std::int64_t bytes_ = 0;
};

/// Names a call, or a stage of one, in a profiler's timeline.
class ProfileRange {
 public:
  explicit ProfileRange(const char* name);
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;
  ~ProfileRange();

  /// Ends this stage and starts another.
  void next(const char* name);
};

}  // namespace cpn::gpu

// Makes the CUDA runtime short of memory, or fail, alike on a GPU and in a simulator.
#pragma once

#include <cstdint>

namespace cpn::test {

/// While it lives, each GPU has only `bytes` more to allocate.
class MemoryLimit {
 public:
  explicit MemoryLimit(std::int64_t bytes);
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit();
};

/// While it lives, the runtime's call number `call`, from 0, does nothing and returns an error.
class FailingCall {
 public:
  explicit FailingCall(std::int64_t call);
  FailingCall(const FailingCall&) = delete;
  FailingCall& operator=(const FailingCall&) = delete;
  ~FailingCall();

  static bool has_failed();
};

/// What the process holds on one GPU now.
std::int64_t allocated_bytes(int device);
/// What it has copied to and from all of them so far.
std::int64_t copied_bytes();

}  // namespace cpn::test

// Where kernels are queued, and what happens when CUDA says no.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "rules/arithmetic.hpp"

namespace cpn::gpu {

/// @param doing completes "CUDA failed while ..."
/// @throws DeviceError unless `status` is success
void check(cudaError_t status, const char* doing);

/// A stream, and the size of its GPU.
struct Queue {
  cudaStream_t stream = nullptr;
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< of each multiprocessor
};

CPN_RULE constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
CPN_RULE constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) {
  return ceil_div(a, b) * b;
}

struct Grid {
  Grid(std::int64_t columns, std::int64_t rows = 1) : x(columns), y(rows) {}

  std::int64_t x;
  std::int64_t y;
};

/// Queues a kernel of one argument. Unlike `<<<>>>`, this cannot mistake the caller's errors for
/// ours.
template <class Args>
void launch(const Queue& queue, void (*kernel)(Args), Grid blocks, int threads, Args args,
            int shared_bytes = 0) {
  const auto* function = reinterpret_cast<const void*>(kernel);
  if (shared_bytes > 0) {
    // Always the most that a block may have, so that threads cannot lower it for one another.
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               queue.shared_bytes - 1024),
          "granting a kernel shared memory");
  }
  void* pointers[] = {&args};
  check(cudaLaunchKernel(
            function, dim3(static_cast<unsigned>(blocks.x), static_cast<unsigned>(blocks.y)),
            dim3(static_cast<unsigned>(threads)), pointers, shared_bytes, queue.stream),
        "launching a kernel");
}

}  // namespace cpn::gpu

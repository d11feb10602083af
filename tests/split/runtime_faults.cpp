#include "runtime_faults.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>

namespace cpn::test {
namespace {

constexpr int kMostGpus = 64;
constexpr std::int64_t kNoLimit = INT64_MAX / 2;

struct Allocation {
  int device;
  std::int64_t bytes;
};

std::mutex mutex;
// Never destroyed, since static objects may free device memory at exit.
auto& allocations = *new std::map<void*, Allocation>;
std::int64_t allocated[kMostGpus];
std::int64_t allocated_before_limit[kMostGpus];
std::int64_t limit = kNoLimit;
std::atomic<std::int64_t> copied = 0;
std::atomic<std::int64_t> calls_to_pass = kNoLimit;

// Unless told otherwise, a simulator gets three GPUs, small enough to be filled.
[[maybe_unused]] const int kSimulator =
    setenv("PTXSIM_DEVICES", "3", 0) + setenv("PTXSIM_MEMORY_MB", "8", 0);

bool fails() { return calls_to_pass-- == 0; }

int current_device() {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

std::int64_t left_on(int device) {
  return limit - allocated[device] + allocated_before_limit[device];
}

}  // namespace

MemoryLimit::MemoryLimit(std::int64_t bytes) {
  std::ranges::copy(allocated, allocated_before_limit);
  limit = bytes;
}
MemoryLimit::~MemoryLimit() { limit = kNoLimit; }

FailingCall::FailingCall(std::int64_t call) { calls_to_pass = call; }
FailingCall::~FailingCall() { calls_to_pass = kNoLimit; }
bool FailingCall::has_failed() { return calls_to_pass < 0; }

std::int64_t allocated_bytes(int device) { return allocated[device]; }
std::int64_t copied_bytes() { return copied; }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses):
// the linker chooses these names

#define CPN_WRAP(call, parameters)           \
  extern "C" decltype(::call) __real_##call; \
  extern "C" cudaError_t __wrap_##call parameters

#define CPN_MAY_FAIL(call, parameters, ...) \
  CPN_WRAP(call, parameters) { return fails() ? cudaErrorUnknown : __real_##call(__VA_ARGS__); }

CPN_WRAP(cudaMalloc, (void** memory, std::size_t size)) {
  const std::lock_guard lock(mutex);
  const Allocation wanted = {current_device(), static_cast<std::int64_t>(size)};
  if (fails() || wanted.bytes > left_on(wanted.device)) return cudaErrorMemoryAllocation;
  const cudaError_t status = __real_cudaMalloc(memory, size);
  if (status != cudaSuccess) return status;
  allocations[*memory] = wanted;
  allocated[wanted.device] += wanted.bytes;
  return status;
}

CPN_WRAP(cudaFree, (void* memory)) {
  const std::lock_guard lock(mutex);
  if (const auto gone = allocations.extract(memory)) {
    allocated[gone.mapped().device] -= gone.mapped().bytes;
  }
  return __real_cudaFree(memory);
}

CPN_WRAP(cudaMemGetInfo, (std::size_t * free, std::size_t* total)) {
  if (fails()) return cudaErrorUnknown;
  const cudaError_t status = __real_cudaMemGetInfo(free, total);
  const std::lock_guard lock(mutex);
  *free = std::min<std::size_t>(*free, left_on(current_device()));
  return status;
}

CPN_WRAP(cudaMemcpyAsync,
         (void* to, const void* from, std::size_t size, cudaMemcpyKind kind, cudaStream_t stream)) {
  copied += static_cast<std::int64_t>(size);
  return fails() ? cudaErrorUnknown : __real_cudaMemcpyAsync(to, from, size, kind, stream);
}

CPN_MAY_FAIL(cudaMallocHost, (void** memory, std::size_t size), memory, size)
CPN_MAY_FAIL(cudaMemsetAsync, (void* to, int value, std::size_t size, cudaStream_t stream), to,
             value, size, stream)
CPN_MAY_FAIL(cudaLaunchKernel,
             (const void* kernel, dim3 grid, dim3 block, void** args, std::size_t shared,
              cudaStream_t stream),
             kernel, grid, block, args, shared, stream)
CPN_MAY_FAIL(cudaStreamCreateWithFlags, (cudaStream_t * stream, unsigned flags), stream, flags)
CPN_MAY_FAIL(cudaStreamSynchronize, (cudaStream_t stream), stream)
CPN_MAY_FAIL(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags), stream,
             event, flags)
CPN_MAY_FAIL(cudaEventCreateWithFlags, (cudaEvent_t * event, unsigned flags), event, flags)
CPN_MAY_FAIL(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), event, stream)
CPN_MAY_FAIL(cudaEventSynchronize, (cudaEvent_t event), event)

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)

}  // namespace cpn::test

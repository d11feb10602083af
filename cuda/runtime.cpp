#include "runtime.hpp"

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <atomic>

#include "network/fail.hpp"

namespace cpn::gpu {
namespace {

using detail::fail;

/// The process in which CUDA started, or 0.
std::atomic<pid_t> cuda_process = 0;

bool forked() {
  const pid_t process = cuda_process.load(std::memory_order_relaxed);
  return process != 0 && process != getpid();
}

void refuse_if_forked() {
  if (!forked()) return;
  fail<DeviceError>(
      "CUDA cannot be used in a process that was forked after CUDA had started; use device \"cpu\" "
      "here, or start the process with exec or \"spawn\"");
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "asking for the current device");
  return device;
}

template <class Free>
void release(int device, Free free) noexcept {
  int callers = 0;
  if (forked() || cudaGetDevice(&callers) != cudaSuccess) return;
  if (callers != device) cudaSetDevice(device);
  free();
  if (callers != device) cudaSetDevice(callers);
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // The exception reports it, so the caller's next check should not.
  fail<DeviceError>("CUDA failed while {}: {} ({})", doing, cudaGetErrorString(status),
                    cudaGetErrorName(status));
}

int count_devices() {
  refuse_if_forked();
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    fail<DeviceError>(
        "no CUDA GPU can be used: {}; this build needs a driver for CUDA {}, or use device \"cpu\"",
        cudaGetErrorString(status), CUDART_VERSION / 1000);
  }
  cuda_process = getpid();
  return count;
}

DeviceScope::DeviceScope(int device) : device_(device) {
  refuse_if_forked();
  callers_ = current_device();
  if (callers_ != device_) check(cudaSetDevice(device_), "choosing the device");
}

DeviceScope::~DeviceScope() {
  if (callers_ != device_) cudaSetDevice(callers_);
}

void Release::operator()(std::byte* memory) const noexcept {
  release(device, [&] {
    cudaDeviceSynchronize();  // Queued work may still use it, and freeing only "may" wait.
    pinned ? cudaFreeHost(memory) : cudaFree(memory);
  });
}

void Release::operator()(cudaStream_t stream) const noexcept {
  release(device, [&] { cudaStreamDestroy(stream); });
}

void Release::operator()(cudaEvent_t event) const noexcept {
  release(device, [&] { cudaEventDestroy(event); });
}

Stream make_stream() {
  const Release release = {current_device()};
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return {stream, release};
}

Event make_event() {
  const Release release = {current_device()};
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  return {event, release};
}

void order_after(cudaStream_t waiter, cudaStream_t leader, const Event& event) {
  if (waiter == leader) return;
  check(cudaEventRecord(event.get(), leader), "recording an event");
  check(cudaStreamWaitEvent(waiter, event.get()), "ordering two streams");
}

void copy_async(void* to, const void* from, std::int64_t bytes, cudaStream_t stream) {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
}

void clear_async(void* memory, std::int64_t bytes, cudaStream_t stream) {
  check(cudaMemsetAsync(memory, 0, bytes, stream), "clearing memory");
}

void wait_for(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "running queued work"); }

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "looking at the context's stream");
  return status != cudaStreamCaptureStatusNone;
}

std::int64_t free_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return static_cast<std::int64_t>(free);
}

Block Block::on_device(std::int64_t bytes) {
  const int device = current_device();
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    fail<DeviceError>(
        "cuda:{} is out of memory: it has no {} bytes free; free some, or use another device",
        device, bytes);
  }
  check(status, "allocating device memory");
  Block block;
  block.memory_ = {static_cast<std::byte*>(memory), {device}};
  block.bytes_ = bytes;
  return block;
}

Block Block::pinned(std::int64_t bytes) {
  const int device = current_device();
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), "pinning host memory");
  Block block;
  block.memory_ = {static_cast<std::byte*>(memory), {device, true}};
  block.bytes_ = bytes;
  return block;
}

ProfileRange::ProfileRange(const char* name) { nvtxRangePushA(name); }
ProfileRange::~ProfileRange() { nvtxRangePop(); }

void ProfileRange::next(const char* name) {
  nvtxRangePop();
  nvtxRangePushA(name);
}

}  // namespace cpn::gpu

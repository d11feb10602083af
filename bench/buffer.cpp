#include "buffer.hpp"

#if CPN_BENCH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace cpn::bench {

#if CPN_BENCH_CUDA

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorString(status));
}

}  // namespace

std::shared_ptr<void> upload(std::span<const std::byte> bytes) {
  void* device = nullptr;
  check(cudaMalloc(&device, bytes.size()));
  std::shared_ptr<void> owner(device, cudaFree);
  check(cudaMemcpy(device, bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  return owner;
}

void download(const void* device, std::span<std::byte> bytes) {
  check(cudaMemcpy(bytes.data(), device, bytes.size(), cudaMemcpyDeviceToHost));
}

#else

std::shared_ptr<void> upload(std::span<const std::byte>) {
  throw DeviceError("built without CUDA");
}
void download(const void*, std::span<std::byte>) { throw DeviceError("built without CUDA"); }

#endif

}  // namespace cpn::bench

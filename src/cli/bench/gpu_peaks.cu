// The probes of a GPU. Each fills every multiprocessor with one kind of instruction.
//
// Operands are random, since tensor cores draw less power on zeros and so run at higher clocks.
// Each kernel stores something that depends on all of its work, so that none is optimised away.
#include <cuda_runtime.h>

#include <memory>
#include <string>

#include "cli/bench/peaks.hpp"
#include "cpn/error.hpp"

namespace cpn::bench {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerMultiprocessor = 8;

// In a round of `multiply_kernel`, each warp multiplies [16, kDepth] by [kDepth, kColumns].
constexpr int kColumns = 128;
constexpr int kDepth = 64;
constexpr int kSums = 16 * kColumns / 32;

/// The comparisons of a thread in a round of `compare_kernel`.
constexpr int kComparisons = 128;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw DeviceError(std::string("measuring the GPU's peak rates: ") + cudaGetErrorString(status));
}

__device__ unsigned thread_index() { return blockIdx.x * kThreads + threadIdx.x; }

/// Two float16 values of either sign, from 1/8 to 2.
__device__ unsigned random_pair(unsigned counter) {
  unsigned bits = (counter + 1) * 0x9e3779b9U;
  bits = (bits ^ bits >> 15) * 0x85ebca6bU;
  return ((bits ^ bits >> 13) & 0x8fff8fffU) | 0x30003000U;
}

__global__ void fill_kernel(unsigned* words, std::int64_t count) {
  for (std::int64_t i = thread_index(); i < count; i += gridDim.x * kThreads) {
    words[i] = random_pair(i);
  }
}

__global__ void read_kernel(const uint4* values, std::int64_t count, float* sink) {
  unsigned bits = 0;
#pragma unroll 4
  for (std::int64_t i = thread_index(); i < count; i += gridDim.x * kThreads) {
    const uint4 value = values[i];
    bits ^= value.x ^ value.y ^ value.z ^ value.w;
  }
  sink[thread_index()] = __uint_as_float(bits);
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

#define CPN_EIGHT(i)                                                                         \
  "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3]), "+f"(sums[i + 4]), \
      "+f"(sums[i + 5]), "+f"(sums[i + 6]), "+f"(sums[i + 7])

/// By `wgmma`, since `mma.sync` reaches only part of a Hopper GPU's rate.
__device__ void multiply(const unsigned (&a)[4], std::int64_t rounds, float (&sums)[kSums]) {
  __shared__ alignas(1024) unsigned b[kColumns * kDepth / 2];
  for (int i = threadIdx.x; i < kColumns * kDepth / 2; i += kThreads) b[i] = random_pair(i);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();

  // The address, 1024 bytes from one group of 8 rows to the next, and the 128-byte swizzle.
  const std::uint64_t descriptor =
      (__cvta_generic_to_shared(b) & 0x3ffff) >> 4 | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
#pragma unroll 1
  for (std::int64_t round = 0; round < rounds; ++round) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int step = 0; step < kDepth / 16; ++step) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
          "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
          "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
          "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
          "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
          "}, {%64,%65,%66,%67}, %68, 1, 1, 1, 0;"
          : CPN_EIGHT(0), CPN_EIGHT(8), CPN_EIGHT(16), CPN_EIGHT(24), CPN_EIGHT(32), CPN_EIGHT(40),
            CPN_EIGHT(48), CPN_EIGHT(56)
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor + 2 * step));
    }
    // The multiprocessor's other warpgroups keep the tensor cores busy during this wait.
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
  }
}

#else

__device__ void multiply(const unsigned (&a)[4], std::int64_t rounds, float (&sums)[kSums]) {
  unsigned b[kSums / 2];
  for (int i = 0; i < kSums / 2; ++i) b[i] = random_pair(thread_index() * kSums + i);
#pragma unroll 1
  for (std::int64_t round = 0; round < rounds; ++round) {
#pragma unroll
    for (int step = 0; step < kDepth / 16 * kSums; step += 4) {
      const int i = step % kSums;
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
          "{%8,%9}, {%0,%1,%2,%3};"
          : "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
          : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[i / 2]), "r"(b[i / 2 + 1]));
    }
  }
}

#endif

__global__ void __launch_bounds__(kThreads, 2) multiply_kernel(std::int64_t rounds, float* sink) {
  unsigned a[4];
  for (int i = 0; i < 4; ++i) a[i] = random_pair(~(thread_index() * 4 + i));
  float sums[kSums] = {};
  multiply(a, rounds, sums);
  float total = 0;
  for (const float sum : sums) total += sum;
  sink[thread_index()] = total;
}

__global__ void compare_kernel(std::int64_t rounds, float* sink) {
  constexpr int kChains = 16;
  float values[kChains];
  for (int i = 0; i < kChains; ++i) values[i] = random_pair(thread_index() * kChains + i);
#pragma unroll 1
  for (std::int64_t round = 0; round < rounds; ++round) {
#pragma unroll
    for (int step = 0; step < kComparisons; ++step) {
      float& value = values[step % kChains];
      const float other = values[(step + 7) % kChains];
      value = step / kChains % 2 == 0 ? fmaxf(value, other) : fminf(value, other);
    }
  }
  float total = 0;
  for (const float value : values) total += value;
  sink[thread_index()] = total;
}

template <class T>
std::unique_ptr<T, decltype(&cudaFree)> allocate(std::int64_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {memory, cudaFree};
}

/// `best_rate` for a probe that queues its work.
template <class Launch>
double queued_rate(Launch launch) {
  return best_rate([&](std::int64_t rounds) {
    launch(rounds);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
  });
}

}  // namespace

Peaks measure_gpu_peaks(int device) {
  check(cudaSetDevice(device));
  int multiprocessors = 0;
  int cache_bytes = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
  check(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, device));
  const int blocks = multiprocessors * kBlocksPerMultiprocessor;
  const double threads = blocks * kThreads;
  const auto sink = allocate<float>(blocks * kThreads);

  const std::int64_t count = 2 * std::int64_t{cache_bytes};  // Of 16 bytes each: 32 caches.
  const auto values = allocate<uint4>(count);
  fill_kernel<<<blocks, kThreads>>>(reinterpret_cast<unsigned*>(values.get()), 4 * count);
  const double reads = queued_rate([&](std::int64_t rounds) {
    while (rounds-- > 0) read_kernel<<<blocks, kThreads>>>(values.get(), count, sink.get());
  });
  const double copies = queued_rate([&](std::int64_t rounds) {
    while (rounds-- > 0) {
      check(cudaMemcpyAsync(values.get(), values.get() + count / 2, count / 2 * sizeof(uint4),
                            cudaMemcpyDeviceToDevice));
    }
  });

  const double products = queued_rate(
      [&](std::int64_t rounds) { multiply_kernel<<<blocks, kThreads>>>(rounds, sink.get()); });
  const double comparisons = queued_rate(
      [&](std::int64_t rounds) { compare_kernel<<<blocks, kThreads>>>(rounds, sink.get()); });
  return {.bytes = std::max(reads, copies) * count * sizeof(uint4),
          .operations = products * threads * 2 * kSums * kDepth,
          .comparisons = comparisons * threads * kComparisons,
          .arithmetic = "float16"};
}

}  // namespace cpn::bench

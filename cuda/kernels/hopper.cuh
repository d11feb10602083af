// The PTX instructions of sm_90a that the kernels use by name. Addresses are of shared memory.
#pragma once

#include "ptx.cuh"

namespace cpn::gpu::ptx {

/// An mbarrier. A phase ends when all its arrivals and expected bytes have come.
struct Barrier {
  unsigned address;

  __device__ __forceinline__ void init(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)
                 : "memory");
  }
  /// Predicated, so that the warp does not diverge.
  __device__ __forceinline__ void arrive_if(bool arrives) const {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(
            address),
        "r"(int{arrives})
        : "memory");
  }
  __device__ __forceinline__ void arrive_expecting(unsigned bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  /// Waits for the end of the phase of that parity. On a new barrier, parity 1 has ended.
  __device__ __forceinline__ void wait(unsigned parity) const {
    asm volatile(
        "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra "
        "again; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

/// Shows the barriers that this thread has initialised to the copy engine.
__device__ __forceinline__ void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/// Has the copy engine (TMA) bring a run of memory, and count its bytes at `arrival`.
__device__ __forceinline__ void copy_bulk(unsigned to, const void* from, unsigned bytes,
                                          Barrier arrival) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(arrival.address)
      : "memory");
}

/// A named barrier lets its waiters go once `kThreads` have waited at it or passed it.
template <int kThreads>
__device__ __forceinline__ void wait_at(int name) {
  asm volatile("bar.sync %0, %1;" ::"r"(name), "n"(kThreads) : "memory");
}
template <int kThreads>
__device__ __forceinline__ void pass_by(int name) {
  asm volatile("bar.arrive %0, %1;" ::"r"(name), "n"(kThreads) : "memory");
}

// A whole warpgroup changes its registers to a thread. Raising waits until the block has them
// spare.
template <int kRegisters>
__device__ __forceinline__ void lower_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}
template <int kRegisters>
__device__ __forceinline__ void raise_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

/// Describes a `wgmma` operand of unswizzled 8 x 8 matrices, each of 128 contiguous bytes.
///
/// @param column_stride in bytes, to the matrix of the next 8 columns ("leading dimension")
/// @param row_stride    in bytes, to the matrix of the next 8 vectors ("stride dimension")
__device__ __forceinline__ std::uint64_t operand(unsigned address, unsigned column_stride,
                                                 unsigned row_stride) {
  return std::uint64_t{row_stride >> 4} << 32 |
         (column_stride >> 4 << 16 | (address & 0x3FFFF) >> 4);
}

/// Keeps the compiler from moving an accumulator's reads and writes across this point.
__device__ __forceinline__ void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }

/// Must come between writing accumulators and a product that uses them.
__device__ __forceinline__ void begin_products() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
__device__ __forceinline__ void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
/// Waits until at most `kPending` of this warp's committed groups are unfinished.
template <int kPending>
__device__ __forceinline__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

/// A warpgroup starts sums += a b, for a of 64 x 16 and b of 16 x 128 in fp16.
///
/// Of a warp's 16 rows, the first 8 go to `sums[0]` and the others to `sums[1]`. In each of those
/// they take the pair that begins at `kPair`.
template <int kPair>
__device__ __forceinline__ void start_product(float (&sums)[2][16][4], std::uint64_t a,
                                              std::uint64_t b) {
#define CPN_PAIR(half, n) "+f"(sums[half][n][kPair]), "+f"(sums[half][n][kPair + 1])
#define CPN_SUMS(n) CPN_PAIR(0, n), CPN_PAIR(1, n), CPN_PAIR(0, n + 1), CPN_PAIR(1, n + 1)
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
      "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
      "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
      "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "%64, %65, 1, 1, 1, 0, 0;"
      : CPN_SUMS(0), CPN_SUMS(2), CPN_SUMS(4), CPN_SUMS(6), CPN_SUMS(8), CPN_SUMS(10), CPN_SUMS(12),
        CPN_SUMS(14)
      : "l"(a), "l"(b)
      : "memory");
#undef CPN_SUMS
#undef CPN_PAIR
}

}  // namespace cpn::gpu::ptx

// The arithmetic that decides bits, for the host and the device alike.
//
// Each operation rounds once, to nearest, and keeps denormals. The host is compiled without
// contraction; on the device only the intrinsics stop ptxas from fusing a multiply and an add.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define CPN_SHARED __host__ __device__ inline
#define CPN_RULE __host__ __device__ __forceinline__
#else
#define CPN_SHARED inline
// Always inlined, so that a SIMD target compiles the rule with its own instructions.
#define CPN_RULE inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define CPN_HOST_OR_DEVICE(host, device) (device)
#else
#define CPN_HOST_OR_DEVICE(host, device) (host)
#endif

namespace cpn::rules {

CPN_RULE float add(float a, float b) { return CPN_HOST_OR_DEVICE(a + b, __fadd_rn(a, b)); }
CPN_RULE float sub(float a, float b) { return CPN_HOST_OR_DEVICE(a - b, __fsub_rn(a, b)); }
CPN_RULE float mul(float a, float b) { return CPN_HOST_OR_DEVICE(a * b, __fmul_rn(a, b)); }
CPN_RULE float div(float a, float b) { return CPN_HOST_OR_DEVICE(a / b, __fdiv_rn(a, b)); }
CPN_RULE float sqrt(float a) { return CPN_HOST_OR_DEVICE(__builtin_sqrtf(a), __fsqrt_rn(a)); }
CPN_RULE float fma(float a, float b, float c) {
  return CPN_HOST_OR_DEVICE(__builtin_fmaf(a, b, c), __fmaf_rn(a, b, c));
}

CPN_RULE double add(double a, double b) { return CPN_HOST_OR_DEVICE(a + b, __dadd_rn(a, b)); }
CPN_RULE double mul(double a, double b) { return CPN_HOST_OR_DEVICE(a * b, __dmul_rn(a, b)); }
CPN_RULE double div(double a, double b) { return CPN_HOST_OR_DEVICE(a / b, __ddiv_rn(a, b)); }
CPN_RULE double fma(double a, double b, double c) {
  return CPN_HOST_OR_DEVICE(__builtin_fma(a, b, c), __fma_rn(a, b, c));
}

template <class To, class From>
CPN_RULE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

inline constexpr std::uint32_t kSignBit = 0x80000000U;
inline constexpr std::uint32_t kInfinityBits = 0x7F800000U;

CPN_RULE float infinity() { return bit_cast<float>(kInfinityBits); }

/// The one NaN that the library writes. Processors differ in the NaNs that arithmetic makes.
CPN_RULE float not_a_number() { return bit_cast<float>(0x7FC00000U); }

/// The bits of |value|, which order as magnitudes do, with infinity and then NaN on top.
CPN_RULE std::uint32_t magnitude_bits(float value) {
  return bit_cast<std::uint32_t>(value) & ~kSignBit;
}

/// Not forced inline, since algorithms take its address.
CPN_SHARED bool is_nan(float value) { return magnitude_bits(value) > kInfinityBits; }

/// `is_nan` for the host's algorithms. GCC at -O1 rejects a pointer to an always-inlined function.
inline constexpr auto kIsNan = [](float value) { return is_nan(value); };

/// 2^exponent, for a normal result.
CPN_RULE float power_of_two(int exponent) {
  return bit_cast<float>(static_cast<std::uint32_t>(exponent + 127) << 23);
}

}  // namespace cpn::rules

// Compiles the kernels in simd/ once for each Highway target.
#include <algorithm>
#include <cstring>

#include "cpu/kernels.hpp"
#include "cpu/packed.hpp"
#include "cpu/parallel.hpp"
#include "cpu/sorted.hpp"
#include "cpu/top_k.hpp"
#include "cpu/upcoming.hpp"
#include "rules/shares.hpp"
#include "rules/step.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

// SSE has no fused multiply-add, and the kernels need vectors of a known size. AVX3_DL adds nothing
// that they use but VNNI, which older AVX-512 processors have too, and which is tested for apart.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#undef CPN_X86_TARGET
#define CPN_X86_TARGET (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2)

HWY_BEFORE_NAMESPACE();
namespace cpn::cpu::HWY_NAMESPACE {

#if CPN_X86_TARGET || (HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64)

namespace {
// Each of these builds on those before it.
// clang-format off
#include "cpu/simd/vectors-inl.hpp"
#include "cpu/simd/stage-inl.hpp"
#include "cpu/simd/scan-inl.hpp"
#include "cpu/simd/direct-inl.hpp"
#include "cpu/simd/sweep-inl.hpp"
#include "cpu/simd/finish-inl.hpp"
#include "cpu/simd/learn-inl.hpp"
#if CPN_X86_TARGET
#include "cpu/simd/round-inl.hpp"
#include "cpu/simd/decide-inl.hpp"
#include "cpu/simd/screen-inl.hpp"
#endif
// clang-format on
}  // namespace

void list_kernels(std::vector<Kernels>& all) {
  Kernels kernels = {.name = "neon",
                     .lanes = kLanes,
                     .tile_rows = kTileRows,
                     .per_word = 0,
                     .peak_bits = peak_bits,
                     .normalise = normalise,
                     .squared_distance = squared_distance,
                     .stage = stage,
                     .scan = scan,
                     .best_of = best_of,
                     .direct = direct,
                     .sweep = sweep,
                     .pack = nullptr,
                     .screen = nullptr,
                     .tile_scratch = direct_scratch,
                     .finish = finish,
                     .sum_columns = sum_columns,
                     .step = step};
#if CPN_X86_TARGET
  const auto add = [&]<class Words>(const char* name, Words /*tag*/) {
    kernels.name = name;
    kernels.per_word = Words::kPerWord;
    kernels.pack = pack<Words>;
    kernels.screen = screen<Words>;
    kernels.tile_scratch = screen_scratch;
    all.push_back(kernels);
  };
  if (Bytes::available()) add(kLanes == 16 ? "avx512-vnni" : "avx2-vnni", Bytes{});
  add(kLanes == 16 ? "avx512" : "avx2", Shorts{});
#else
  all.push_back(kernels);
#endif
}

#else
void list_kernels(std::vector<Kernels>& /*all*/) {}
#endif

}  // namespace cpn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cpn::cpu {

std::vector<Kernels> compiled_kernels() {
  using List = void (*)(std::vector<Kernels>&);
  const std::pair<std::int64_t, List> targets[] = {{HWY_AVX3, HWY_CHOOSE_AVX3(list_kernels)},
                                                   {HWY_AVX2, HWY_CHOOSE_AVX2(list_kernels)},
                                                   {HWY_NEON, HWY_CHOOSE_NEON(list_kernels)}};
  std::vector<Kernels> all;
  for (const auto& [target, list] : targets) {
    if (list != nullptr && (hwy::SupportedTargets() & target) != 0) list(all);
  }
  return all;
}

}  // namespace cpn::cpu
#endif

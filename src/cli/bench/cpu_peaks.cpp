// The probes of a CPU. Those of arithmetic are assembly, which no compiler can simplify, and which
// needs no compiler target of its own.
#include <thread>
#include <vector>

#include "cli/bench/peaks.hpp"

namespace cpn::bench {

#ifdef __x86_64__

namespace {

/// Calls `work(index)` on each of `threads` threads at once.
template <class Work>
void on_threads(int threads, Work work) {
  std::vector<std::thread> others;
  for (int index = 1; index < threads; ++index) others.emplace_back(work, index);
  work(0);
  for (std::thread& other : others) other.join();
}

/// Reads a word of each cache line of an array that outgrows the caches, in several streams to a
/// thread, since one stream does not keep enough lines in flight.
double measure_bandwidth(int threads) {
  constexpr std::int64_t kLineWords = 8;
  constexpr std::int64_t kMiB = 1 << 20;
  const std::int64_t bytes = std::clamp<std::int64_t>(32 * kMiB * threads, 512 * kMiB, 4096 * kMiB);
  const std::int64_t words = bytes / 8 / threads;
  std::vector<std::vector<std::uint64_t>> parts(threads);
  on_threads(threads, [&](int index) { parts[index].assign(words, 1); });

  double best = 0;
  for (const std::int64_t streams : {1, 4, 8}) {
    const std::int64_t length = words / streams / kLineWords * kLineWords;
    const auto read = [&](std::int64_t rounds) {
      on_threads(threads, [&](int index) {
        const volatile std::uint64_t* part = parts[index].data();
        for (std::int64_t round = 0; round < rounds; ++round) {
          for (std::int64_t word = 0; word < length; word += kLineWords) {
            for (std::int64_t stream = 0; stream < streams; ++stream) {
              [[maybe_unused]] const std::uint64_t value = part[stream * length + word];
            }
          }
        }
      });
    };
    best = std::max(best, best_rate(read) * static_cast<double>(8 * length * streams * threads));
  }
  return best;
}

using Spin = void (*)(std::int64_t rounds);

/// A round is a step in each of these many independent chains, which hides the step's latency.
constexpr int kChains = 12;

// In `step`, \r is the number of the chain's register.
#define CPN_SPIN(step)                                                                           \
  [](std::int64_t rounds) {                                                                      \
    asm volatile("vzeroall\n.p2align 6\n1:\n.irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" step             \
                 "\n.endr\ndec %0\njnz 1b\nvzeroupper"                                           \
                 : "+r"(rounds)                                                                  \
                 :                                                                               \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                \
  }

struct Target {
  std::string_view name;
  const char* arithmetic;
  int lanes;
  int products_per_lane;
  Spin multiply;
};

constexpr Target kTargets[] = {
    {"avx512-vnni", "int8", 16, 4, CPN_SPIN("vpdpbusd %%zmm15, %%zmm14, %%zmm\\r")},
    {"avx2-vnni", "int8", 8, 4, CPN_SPIN("%{vex%} vpdpbusd %%ymm15, %%ymm14, %%ymm\\r")},
    {"avx512", "int16", 16, 2,
     CPN_SPIN("vpmaddwd %%zmm15, %%zmm14, %%zmm13\nvpaddd %%zmm13, %%zmm\\r, %%zmm\\r")},
    {"avx2", "int16", 8, 2,
     CPN_SPIN("vpmaddwd %%ymm15, %%ymm14, %%ymm13\nvpaddd %%ymm13, %%ymm\\r, %%ymm\\r")},
};
constexpr Spin kCompare16 = CPN_SPIN("vpmaxsd %%zmm15, %%zmm\\r, %%zmm\\r");
constexpr Spin kCompare8 = CPN_SPIN("vpmaxsd %%ymm15, %%ymm\\r, %%ymm\\r");

}  // namespace

std::optional<Peaks> measure_cpu_peaks(std::string_view simd, int threads) {
  for (const Target& target : kTargets) {
    if (target.name != simd) continue;
    const auto lanes_per_second = [&](Spin spin) {
      const auto probe = [&](std::int64_t rounds) {
        on_threads(threads, [&](int /*index*/) { spin(rounds); });
      };
      return best_rate(probe) * kChains * target.lanes * threads;
    };
    return Peaks{.bytes = measure_bandwidth(threads),
                 .operations = 2 * target.products_per_lane * lanes_per_second(target.multiply),
                 .comparisons = lanes_per_second(target.lanes == 16 ? kCompare16 : kCompare8),
                 .arithmetic = target.arithmetic};
  }
  return {};
}

#else

std::optional<Peaks> measure_cpu_peaks(std::string_view /*simd*/, int /*threads*/) { return {}; }

#endif

}  // namespace cpn::bench

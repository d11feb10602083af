// What a device can do at most, measured by small probes, and so the least time for a recall.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace cpn::bench {

/// Each is per second.
struct Peaks {
  double bytes;
  double operations;   ///< multiplications and additions, in the screen's arithmetic
  double comparisons;  ///< minima or maxima of two scores
  const char* arithmetic;
};

/// Nothing for a SIMD target that has no probes.
std::optional<Peaks> measure_cpu_peaks(std::string_view simd, int threads);
/// @throws DeviceError
Peaks measure_gpu_peaks(int device);

struct Floor {
  double seconds;
  const char* bound;  ///< "memory", "multiply" or "compare"
};

inline Floor floor_of(const Peaks& peaks, double bytes, double operations, double scores) {
  return std::max(
      {Floor{bytes / peaks.bytes, "memory"}, Floor{operations / peaks.operations, "multiply"},
       Floor{scores / peaks.comparisons, "compare"}},
      [](const Floor& a, const Floor& b) { return a.seconds < b.seconds; });
}

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The most rounds a second that `probe(rounds)` does, in runs long enough to hide their start.
template <class Probe>
double best_rate(Probe probe) {
  constexpr double kLongEnough = 0.02;
  constexpr int kRuns = 5;
  probe(1);
  double best = 0;
  std::int64_t rounds = 1;
  for (int runs = 0; runs < kRuns;) {
    const double seconds = seconds_of([&] { probe(rounds); });
    best = std::max(best, static_cast<double>(rounds) / seconds);
    if (seconds < kLongEnough) {
      rounds *= 2;
    } else {
      ++runs;
    }
  }
  return best;
}

}  // namespace cpn::bench

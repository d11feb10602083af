// The standard problems of `cpn bench`.
#pragma once

#include "cli/bench/data.hpp"

namespace cpn::bench {

enum class Task : std::uint8_t {
  plain,
  partial,     ///< half of each query is missing
  thresholds,  ///< each unit has its own, near the typical winner's score
};
inline constexpr std::array<std::string_view, 3> kTaskNames = {"plain", "partial", "thresholds"};

struct Problem {
  Shape shape;
  Task task = Task::plain;
  bool wide = false;  ///< whether it runs with k = 32 as well as 1 and 3

  /// "200000x1024x128" or "8192x65536x128-clusters-partial".
  std::string name() const {
    if (task == Task::plain) return shape.name();
    return shape.name().append("-").append(kTaskNames[static_cast<std::size_t>(task)]);
  }
};

inline constexpr Problem kCpuProblems[] = {
    {{2000, 60000, 784, Source::fashion}},
    {{8192, 65536, 128}, Task::plain, true},
    {{200000, 1024, 128}},
    {{4096, 16384, 768}},
    {{100000, 4096, 32}},
    {{400000, 256, 16}},
    {{1, 1000000, 128}},
    {{100000, 12, 1024}},
    {{100000, 65536, 3, Source::uniform}},
    {{8192, 65536, 128, Source::clusters}},
    {{4096, 16384, 128, Source::duplicates}},
    {{4096, 16384, 128, Source::outlier}},
    {{4096, 16384, 128}, Task::partial},
    {{4096, 16384, 128}, Task::thresholds},
};

inline constexpr Problem kGpuProblems[] = {
    {{1000000, 1024, 128}},
    {{16384, 1000000, 128}, Task::plain, true},
    {{65536, 262144, 768}},
    {{10000, 60000, 784, Source::fashion}},
    {{4000000, 4096, 16}},
    {{1000000, 12, 1024}},
    {{1, 1000000, 128}},
    {{65536, 65536, 128, Source::clusters}},
    {{65536, 65536, 128, Source::duplicates}},
    {{65536, 65536, 128, Source::outlier}},
};

}  // namespace cpn::bench

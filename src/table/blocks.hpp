#pragma once

#include <algorithm>

#include "cpu/parallel.hpp"

namespace cpn::detail {

inline constexpr std::int64_t kBlockRows = 1024;

/// Row `index` of a sample of `count` among `rows`: one from each stretch of rows, at a place that
/// no period in the table can follow.
inline std::int64_t sampled_row(std::int64_t index, std::int64_t count, std::int64_t rows) {
  const std::int64_t first = index * rows / count;
  return first + (index * 0x9E3779B1 >> 16) % ((index + 1) * rows / count - first);
}

/// Calls `work(first, count)` for each `kBlockRows` rows, on the threads that they are worth.
/// @param cycles about what a row takes
template <class Work>
void for_each_block(std::int64_t rows, double cycles, int threads, Work work) {
  cpu::parallel_for(cpu::threads_for(cycles * rows, threads), cpu::ceil_div(rows, kBlockRows),
                    [&](std::int64_t block, int /*worker*/) {
                      const std::int64_t first = block * kBlockRows;
                      work(first, std::min(kBlockRows, rows - first));
                    });
}

}  // namespace cpn::detail

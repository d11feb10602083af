#pragma once

#include <algorithm>

#include "cpu/parallel.hpp"

namespace cpn::detail {

inline constexpr std::int64_t kBlockRows = 1024;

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

#pragma once

#include <cstdint>
#include <functional>

namespace cpn::cpu {

void run_on_threads(int threads, std::int64_t tasks,
                    const std::function<void(std::int64_t, int)>& work);

/// Calls `work(task, worker)` for each task, with `worker` below `threads`. If tasks throw, the
/// lowest one's exception is thrown on, as if they had run in order.
template <class Work>
void parallel_for(int threads, std::int64_t tasks, Work work) {
  if (threads > 1 && tasks > 1) return run_on_threads(threads, tasks, std::ref(work));
  for (std::int64_t task = 0; task < tasks; ++task) work(task, 0);
}

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t step) {
  return ceil_div(value, step) * step;
}

/// The threads worth waking for about this many cycles of work.
constexpr int threads_for(double cycles, int threads) {
  constexpr double kCyclesPerThread = 3e4;
  return cycles >= kCyclesPerThread * threads ? threads
         : cycles < kCyclesPerThread          ? 1
                                              : static_cast<int>(cycles / kCyclesPerThread);
}

}  // namespace cpn::cpu

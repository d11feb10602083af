#include "cpu/parallel.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "network/float_mode.hpp"

namespace cpn::cpu {
namespace {

// A forked child would wait for ever on a pool whose threads were not copied. So the forking thread
// lets its pool go, and parent and child each start a new one when they need it.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace

void run_on_threads(int threads, std::int64_t tasks,
                    const std::function<void(std::int64_t, int)>& work) {
  std::atomic<std::int64_t> next = 0;
  std::int64_t lowest_failed = tasks;
  std::exception_ptr failure;
  std::mutex mutex;
#pragma omp parallel num_threads(std::min <std::int64_t>(threads, tasks))
  {
    const detail::StandardFloatMode mode;
    for (std::int64_t task = next++; task < tasks; task = next++) {
      try {
        work(task, omp_get_thread_num());
      } catch (...) {
        next = tasks;  // Every lower task has been taken already.
        const std::lock_guard lock(mutex);
        if (task < lowest_failed) failure = std::current_exception();
        lowest_failed = std::min(lowest_failed, task);
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cpn::cpu

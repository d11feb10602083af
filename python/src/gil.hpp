// Scopes without and with the GIL. Unlike nanobind's, they let daemon threads meet Python's exit.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <utility>

namespace cpn::python {

/// Until 3.14, a finalising Python ends any thread that asks for the GIL by unwinding its stack,
/// which aborts the process at the first destructor. Later versions park the thread, as this does.
template <class Take>
auto take_gil(const Take& take) noexcept {
  try {
    return take();
  } catch (...) {
    while (true) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    take_gil([this] { PyEval_RestoreThread(thread_); });
    released_ = outer_;
  }

 private:
  friend class WithGil;

  /// The state of this thread in its innermost scope without the GIL.
  static inline thread_local PyThreadState* released_ = nullptr;

  PyThreadState* thread_ = PyEval_SaveThread();
  PyThreadState* outer_ = std::exchange(released_, thread_);
};

template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil unlocked;
  return work();
}

/// For callbacks, inside a `WithoutGil` of the same thread. `PyGILState_Ensure` would not do, since
/// it crashes once Python has finalised.
class WithGil {
 public:
  WithGil() {
    take_gil([] { PyEval_RestoreThread(WithoutGil::released_); });
  }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyEval_SaveThread(); }
};

}  // namespace cpn::python

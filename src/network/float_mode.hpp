#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace cpn::detail {

/// While it lives, this thread rounds to nearest, keeps denormals and traps nothing, whatever the
/// caller had set. Every public call that computes holds one, and so does every worker thread.
class StandardFloatMode {
 public:
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

#ifdef __SSE2__
  StandardFloatMode() : saved_(_mm_getcsr()) {
    if (differs()) _mm_setcsr(kStandard);
  }
  ~StandardFloatMode() {
    if (differs()) _mm_setcsr(saved_);
  }

 private:
  static constexpr unsigned kStandard = 0x1F80;
  static constexpr unsigned kStatusFlags = 0x3F;
  bool differs() const { return (saved_ & ~kStatusFlags) != kStandard; }

  unsigned saved_;
#else
  StandardFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

}  // namespace cpn::detail

#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "cpu/parallel.hpp"

namespace cpn::cpu {

/// Brings the next block's rows into the cache, a little in each of `steps` steps.
class Upcoming {
 public:
  Upcoming(std::span<const std::byte> bytes, std::int64_t steps)
      : next_(bytes.data()), lines_(std::ssize(bytes) / kLine), each_(ceil_div(lines_, steps)) {}

  void prefetch_some() {
    for (const std::int64_t end = std::max<std::int64_t>(lines_ - each_, 0); lines_ > end;
         --lines_) {
      __builtin_prefetch(std::exchange(next_, next_ + kLine), 0, 2);
    }
  }

 private:
  static constexpr int kLine = 64;
  const std::byte* next_;
  std::int64_t lines_;
  std::int64_t each_;
};

}  // namespace cpn::cpu

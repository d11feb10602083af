#pragma once

#include <algorithm>
#include <span>

#include "cpu/parallel.hpp"

namespace cpn::cpu {

/// Brings the next block's rows into the cache, a little in each of `steps` steps.
class Upcoming {
 public:
  Upcoming(std::span<const std::byte> bytes, std::int64_t steps)
      : next_(bytes.data()),
        end_(next_ + bytes.size()),
        each_(round_up(ceil_div(std::ssize(bytes), steps), kLine)) {}

  void prefetch_some() {
    const std::int64_t bytes = std::min(each_, end_ - next_);
    for (std::int64_t at = 0; at < bytes; at += kLine) __builtin_prefetch(next_ + at, 0, 2);
    next_ += bytes;
  }

 private:
  static constexpr int kLine = 64;
  const std::byte* next_;
  const std::byte* end_;
  std::ptrdiff_t each_;
};

}  // namespace cpn::cpu

#pragma once

#include <chrono>
#include <string>

#include "cli/commands.hpp"

namespace cpn::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// One line on standard error, if that is a terminal and the work takes a while.
class ProgressBar {
 public:
  explicit ProgressBar(bool quiet);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// For a context that does not outlive the bar. It cancels once a deferred signal is pending.
  ProgressCallback callback();

  /// Says that the next calls do rows `first` to `first + count` of `total`.
  /// @throws Cancelled if a deferred signal is pending
  void begin_chunk(std::int64_t first, std::int64_t count, std::int64_t total);

  /// Makes way for other output.
  void clear();

 private:
  void draw(std::string_view stage, double fraction);

  bool enabled_;
  Stopwatch since_start_;
  Stopwatch since_drawn_;
  std::string stage_;
  double stage_began_ = 0;
  double stage_first_fraction_ = 0;
  double chunk_first_ = 0;
  double chunk_share_ = 1;
  std::size_t drawn_width_ = 0;
};

}  // namespace cpn::cli

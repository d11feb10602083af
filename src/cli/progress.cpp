#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/files.hpp"
#include "cli/job.hpp"
#include "cli/signals.hpp"

namespace cpn::cli {
namespace {

constexpr double kSecondsBeforeShowing = 0.5;
constexpr double kSecondsBetweenDraws = 0.1;
constexpr int kBarWidth = 24;

double ratio(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? std::clamp(static_cast<double>(part) / whole, 0.0, 1.0) : 0;
}

}  // namespace

ProgressBar::ProgressBar(bool quiet)
    : enabled_(!quiet && !is_helper() && ::isatty(STDERR_FILENO) == 1) {}

ProgressCallback ProgressBar::callback() {
  return [this](const Progress& progress) {
    draw(progress.stage, chunk_first_ + chunk_share_ * ratio(progress.done, progress.total));
    return !DeferredSignals::pending();
  };
}

void ProgressBar::begin_chunk(std::int64_t first, std::int64_t count, std::int64_t total) {
  if (DeferredSignals::pending()) throw Cancelled("interrupted");
  chunk_first_ = ratio(first, total);
  chunk_share_ = ratio(count, total);
  draw("recall", chunk_first_);
}

void ProgressBar::draw(std::string_view stage, double fraction) {
  if (!enabled_) return;
  const double now = since_start_.seconds();
  if (stage != stage_) {
    stage_ = stage;
    stage_began_ = now;
    stage_first_fraction_ = fraction;
  }
  if (now < kSecondsBeforeShowing || since_drawn_.seconds() < kSecondsBetweenDraws) return;
  since_drawn_ = {};

  const std::string bar(static_cast<std::size_t>(fraction * kBarWidth), '#');
  std::string line =
      fmt::format("{} [{:.<{}}] {:3}%", stage, bar, kBarWidth, static_cast<int>(100 * fraction));
  if (const double gained = fraction - stage_first_fraction_; gained > 0) {
    line += fmt::format(", {:.0f} s left", (now - stage_began_) * (1 - fraction) / gained);
  }
  drawn_width_ = std::max(drawn_width_, line.size());
  tell(fmt::format("\r{:<{}}", line, drawn_width_));
}

void ProgressBar::clear() {
  if (drawn_width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(drawn_width_), "");
  drawn_width_ = 0;
}

}  // namespace cpn::cli

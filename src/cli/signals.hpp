#pragma once

#include <array>
#include <csignal>

namespace cpn::cli {

/// Puts off the signals that end a program, so that no temporary file is left behind. Work stops at
/// its next `pending` check, and the signal takes effect when this goes. A second Ctrl-C acts at
/// once. There is one of these at a time.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  static bool pending();

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};

  std::array<struct sigaction, kSignals.size()> before_ = {};
};

}  // namespace cpn::cli

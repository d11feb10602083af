#include "cli/signals.hpp"

#include <atomic>

namespace cpn::cli {
namespace {

std::atomic<int> caught = 0;

void remember(int number) { caught = number; }

}  // namespace

DeferredSignals::DeferredSignals() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], nullptr, &before_[i]);
    if (before_[i].sa_handler == SIG_IGN) continue;  // As under nohup.
    struct sigaction action = {};
    action.sa_handler = remember;
    action.sa_flags = SA_RESTART | (kSignals[i] == SIGINT ? SA_RESETHAND : 0);
    ::sigaction(kSignals[i], &action, nullptr);
  }
}

DeferredSignals::~DeferredSignals() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], &before_[i], nullptr);
  if (const int number = caught.exchange(0)) std::raise(number);
}

bool DeferredSignals::pending() { return caught != 0; }

}  // namespace cpn::cli

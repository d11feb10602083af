#pragma once

#include <unistd.h>

#include <future>
#include <memory>
#include <optional>
#include <thread>

#include "cpn/network.hpp"
#include "gil.hpp"
#include "network/fail.hpp"

namespace cpn::python {

/// A network that Python's threads read and change at will. Every member needs the GIL.
///
/// Readers (running recalls, and arrays that view the weights) hold a snapshot. A change works in
/// place if there is none, and otherwise on a copy. So no reader holds a lock that a fork could
/// leave locked, and no array dangles.
class SharedNetwork {
 public:
  explicit SharedNetwork(Network network)
      : network_(std::make_shared<Network>(std::move(network))) {}

  /// The network as it is now, for as long as the pointer is kept. Drop it under the GIL.
  std::shared_ptr<const Network> snapshot() const {
    wait_for_change();
    return network_;
  }

  /// Runs `edit(Network&)` without the GIL.
  template <class Edit>
  auto change(const Edit& edit) {
    wait_for_change();
    const Changing changing(change_);
    const bool shared = network_.use_count() > 1;
    const std::shared_ptr<Network> before = network_;
    const WithoutGil unlocked;
    if (shared) network_ = std::make_shared<Network>(*before);
    return edit(*network_);
  }

 private:
  struct Change {
    pid_t process;
    std::thread::id thread;
    std::shared_future<void> ended;
  };

  /// Announces a change for as long as it lives.
  class Changing {
   public:
    explicit Changing(std::optional<Change>& change) : change_(change) {
      change_ = Change{getpid(), std::this_thread::get_id(), end_.get_future()};
    }
    ~Changing() {
      change_.reset();
      end_.set_value();
    }

   private:
    std::optional<Change>& change_;
    std::promise<void> end_;
  };

  void wait_for_change() const {
    while (change_) {
      if (change_->process != getpid()) {
        detail::fail<Error>("this process was forked while another thread changed the network");
      }
      if (change_->thread == std::this_thread::get_id()) {
        detail::fail<Error>("a signal handler used the network in the middle of a change to it");
      }
      const std::shared_future<void> ended = change_->ended;
      const WithoutGil unlocked;
      ended.wait();
    }
  }

  std::shared_ptr<Network> network_;
  std::optional<Change> change_;
};

}  // namespace cpn::python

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

/// A network or memory that Python's threads read and change at will. Every member needs the GIL.
///
/// Readers (running recalls, and arrays that view the weights) hold a snapshot. A change works in
/// place if there is none, and otherwise on a copy. So no reader holds a lock that a fork could
/// leave locked, and no array dangles.
template <class Model>
class Shared {
 public:
  explicit Shared(Model model) : model_(std::make_shared<Model>(std::move(model))) {}

  /// The model as it is now, for as long as the pointer is kept. Drop it under the GIL.
  std::shared_ptr<const Model> snapshot() const {
    wait_for_change();
    return model_;
  }

  /// Runs `edit(Model&)` without the GIL.
  template <class Edit>
  auto change(const Edit& edit) {
    wait_for_change();
    const Changing changing(change_);
    const bool shared = model_.use_count() > 1;
    const std::shared_ptr<Model> before = model_;
    const WithoutGil unlocked;
    if (shared) model_ = std::make_shared<Model>(*before);
    return edit(*model_);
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
        detail::fail<Error>("this process was forked while another thread changed the model");
      }
      if (change_->thread == std::this_thread::get_id()) {
        detail::fail<Error>("a signal handler used the model in the middle of a change to it");
      }
      const std::shared_future<void> ended = change_->ended;
      const WithoutGil unlocked;
      ended.wait();
    }
  }

  std::shared_ptr<Model> model_;
  std::optional<Change> change_;
};

using SharedNetwork = Shared<Network>;

/// Saving and loading, to files and to bytes.
template <class Model>
void bind_files(nanobind::class_<Shared<Model>>& model) {
  model
      .def_static("load",
                  [](const nanobind::bytes& path) {
                    const char* name = path.c_str();
                    return Shared<Model>(without_gil([&] { return Model::load(name); }));
                  })
      .def_static("from_bytes",
                  [](const nanobind::bytes& data) {
                    const std::span bytes(static_cast<const std::byte*>(data.data()), data.size());
                    return Shared<Model>(without_gil([&] { return Model::from_bytes(bytes); }));
                  })
      .def("save",
           [](const Shared<Model>& self, const nanobind::bytes& path) {
             const char* name = path.c_str();
             const auto snapshot = self.snapshot();
             without_gil([&] { snapshot->save(name); });
           })
      .def("to_bytes", [](const Shared<Model>& self) {
        const auto snapshot = self.snapshot();
        const std::vector<std::byte> bytes = without_gil([&] { return snapshot->to_bytes(); });
        return nanobind::bytes(bytes.data(), bytes.size());
      });
}

}  // namespace cpn::python

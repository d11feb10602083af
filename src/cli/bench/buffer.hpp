// A batch as the library is handed it: on the host, or resident on the context's GPU.
#pragma once

#include <memory>

#include "cpn/matrix.hpp"
#include "network/backend.hpp"

namespace cpn::bench {

template <class T>
class Buffer {
 public:
  /// `host` and `context` must outlive the buffer. A resident one holds a copy of the values.
  Buffer(Context& context, MatrixView<T> host, bool resident) : context_(context), host_(host) {
    if (bytes() == 0) return;
    view_ = host;
    if (!resident) return;
    context.backend().hold(host, device_);
    if (device_) view_ = {static_cast<T*>(device_.get()), host.rows(), host.cols(), Memory::device};
  }

  /// Left out if the buffer is empty.
  MatrixView<T> view() const { return view_; }

  /// The present values, on the host.
  MatrixView<T> fetch() const {
    if (device_) context_.backend().fetch(device_.get(), host_.data(), bytes());
    return host_;
  }

 private:
  std::int64_t bytes() const { return host_.rows() * host_.cols() * std::int64_t{sizeof(T)}; }

  Context& context_;
  MatrixView<T> host_;
  MatrixView<T> view_;
  std::shared_ptr<void> device_;
};

}  // namespace cpn::bench

// A batch as the library is handed it: on the host, or resident on the GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "cpn/matrix.hpp"

namespace cpn::bench {

/// A copy of `bytes` in the current GPU's memory.
std::shared_ptr<void> upload(std::span<const std::byte> bytes);
void download(const void* device, std::span<std::byte> bytes);

template <class T>
class Buffer {
 public:
  Buffer(Matrix<T> values, bool resident) : host_(std::move(values)) {
    if (resident && !host_.values().empty()) device_ = upload(std::as_bytes(host_.values()));
  }

  /// Left out if the buffer is empty.
  MatrixView<T> view() {
    if (host_.values().empty()) return {};
    if (!device_) return host_.view();
    return {static_cast<T*>(device_.get()), host_.rows(), host_.cols(), Memory::device};
  }

  /// The present values, on the host.
  const Matrix<T>& fetch() {
    if (device_) download(device_.get(), std::as_writable_bytes(host_.values()));
    return host_;
  }

 private:
  Matrix<T> host_;
  std::shared_ptr<void> device_;
};

}  // namespace cpn::bench

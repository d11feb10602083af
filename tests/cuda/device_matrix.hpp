#pragma once

#include "cpn/matrix.hpp"
#include "runtime.hpp"

namespace cpn::test {

/// A [rows, cols] array on the current GPU.
template <class T>
class DeviceMatrix {
 public:
  DeviceMatrix(std::int64_t rows, std::int64_t cols)
      : memory_(gpu::Block::on_device(rows * cols * sizeof(T))),
        view_(memory_.data<T>(), rows, cols, Memory::device) {}
  explicit DeviceMatrix(const Matrix<T>& values) : DeviceMatrix(values.rows(), values.cols()) {
    assign(values);
  }

  void assign(const Matrix<T>& values) const {
    gpu::copy_async(view_.data(), values.data(), memory_.bytes(), nullptr);
    gpu::wait_for(nullptr);
  }

  /// The values once `stream` has done its work.
  Matrix<T> fetch(cudaStream_t stream = nullptr) const {
    Matrix<T> values(view_.rows(), view_.cols());
    gpu::copy_async(values.data(), view_.data(), memory_.bytes(), stream);
    gpu::wait_for(stream);
    return values;
  }

  MatrixView<T> view() const { return view_; }

 private:
  gpu::Block memory_;
  MatrixView<T> view_;
};

}  // namespace cpn::test

// Strided views of memory that the caller owns, on the host or on a GPU.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cpn {

/// Where a view's pointer leads. Pinned memory is `host`; managed memory may be either.
enum class Memory : std::uint8_t { host, device };

/// The bits of an IEEE binary16 number.
struct Float16 {
  std::uint16_t bits;
};

/// The upper half of a float32.
struct BFloat16 {
  std::uint16_t bits;
};

/// The element types that inputs may have. Each value is read as the nearest float32.
enum class DType : std::uint8_t {
  float32,
  float64,
  float16,
  bfloat16,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
};

/// Bytes in one element.
constexpr std::int64_t size_of(DType dtype) {
  constexpr std::int64_t kSizes[] = {4, 8, 2, 2, 1, 2, 4, 8, 1, 2, 4, 8};
  return kSizes[static_cast<std::size_t>(dtype)];
}

template <class T>
concept Element = std::integral<T> || std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::integral<T>) {
    constexpr DType kFirst = std::is_signed_v<T> ? DType::int8 : DType::uint8;
    constexpr int kLog2Size = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(kFirst) + kLog2Size);
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    return std::same_as<T, Float16> ? DType::float16 : DType::bfloat16;
  }
}

/// A [rows, cols] array of `T`. Strides count elements, and may be negative.
/// A default-constructed view stands for an argument that is left out.
template <class T>
class MatrixView {
 public:
  constexpr MatrixView() = default;

  /// Rows that lie end to end.
  constexpr MatrixView(T* data, std::int64_t rows, std::int64_t cols, Memory memory = Memory::host)
      : MatrixView(data, rows, cols, cols, 1, memory) {}

  constexpr MatrixView(T* data, std::int64_t rows, std::int64_t cols, std::int64_t row_stride,
                       std::int64_t col_stride, Memory memory = Memory::host)
      : data_(data),
        rows_(rows),
        cols_(cols),
        row_stride_(row_stride),
        col_stride_(col_stride),
        memory_(memory) {}

  template <std::same_as<const T> Const>
  constexpr operator MatrixView<Const>() const {
    return {data_, rows_, cols_, row_stride_, col_stride_, memory_};
  }

  constexpr T* data() const { return data_; }
  constexpr std::int64_t rows() const { return rows_; }
  constexpr std::int64_t cols() const { return cols_; }
  constexpr std::int64_t row_stride() const { return row_stride_; }
  constexpr std::int64_t col_stride() const { return col_stride_; }
  constexpr Memory memory() const { return memory_; }
  constexpr bool given() const { return data_ != nullptr || rows_ != 0 || cols_ != 0; }

  constexpr T* row(std::int64_t index) const { return data_ + index * row_stride_; }
  constexpr T& operator()(std::int64_t index, std::int64_t col) const {
    return row(index)[col * col_stride_];
  }

  /// `count` rows from `first` on. A view that is left out stays so.
  constexpr MatrixView slice(std::int64_t first, std::int64_t count) const {
    return given() ? MatrixView(row(first), count, cols_, row_stride_, col_stride_, memory_)
                   : *this;
  }

  /// `count` columns from `first` on.
  constexpr MatrixView columns(std::int64_t first, std::int64_t count) const {
    return {data_ + first * col_stride_, rows_, count, row_stride_, col_stride_, memory_};
  }

  constexpr MatrixView transposed() const {
    return {data_, cols_, rows_, col_stride_, row_stride_, memory_};
  }

 private:
  T* data_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::int64_t row_stride_ = 0;
  std::int64_t col_stride_ = 0;
  Memory memory_ = Memory::host;
};

/// A read-only `MatrixView` of any element type. Every `MatrixView` and `Matrix` converts to it.
/// A default-constructed view stands for an argument that is left out.
class InputView {
 public:
  constexpr InputView() = default;

  constexpr InputView(const void* data, DType dtype, std::int64_t rows, std::int64_t cols,
                      std::int64_t row_stride, std::int64_t col_stride,
                      Memory memory = Memory::host)
      : data_(data),
        rows_(rows),
        cols_(cols),
        row_stride_(row_stride),
        col_stride_(col_stride),
        dtype_(dtype),
        memory_(memory) {}

  template <class T>
  constexpr InputView(MatrixView<T> view)
      : InputView(view.data(), dtype_of<std::remove_const_t<T>>(), view.rows(), view.cols(),
                  view.row_stride(), view.col_stride(), view.memory()) {}

  constexpr const void* data() const { return data_; }
  constexpr DType dtype() const { return dtype_; }
  constexpr std::int64_t rows() const { return rows_; }
  constexpr std::int64_t cols() const { return cols_; }
  constexpr std::int64_t row_stride() const { return row_stride_; }
  constexpr std::int64_t col_stride() const { return col_stride_; }
  constexpr Memory memory() const { return memory_; }
  constexpr bool given() const { return data_ != nullptr || rows_ != 0 || cols_ != 0; }

  const void* row(std::int64_t index) const {
    return static_cast<const std::byte*>(data_) + index * row_stride_ * size_of(dtype_);
  }

  /// `count` rows from `first` on. A view that is left out stays so.
  InputView slice(std::int64_t first, std::int64_t count) const {
    return given() ? InputView(row(first), dtype_, count, cols_, row_stride_, col_stride_, memory_)
                   : *this;
  }

 private:
  const void* data_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
  std::int64_t row_stride_ = 0;
  std::int64_t col_stride_ = 0;
  DType dtype_ = DType::float32;
  Memory memory_ = Memory::host;
};

}  // namespace cpn

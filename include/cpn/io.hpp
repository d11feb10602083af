// Arrays in files: .npy, .fvecs and IDX in; .npy and CSV out.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "cpn/error.hpp"
#include "cpn/export.hpp"
#include "cpn/matrix.hpp"
#include "cpn/view.hpp"

namespace cpn {

/// Read-only [rows, cols] values of any element type on the host. Copies share their memory.
class Array {
 public:
  /// Stands for an argument that is left out.
  Array() = default;
  Array(InputView view, std::shared_ptr<const void> owner)
      : view_(view), owner_(std::move(owner)) {}

  std::int64_t rows() const { return view_.rows(); }
  std::int64_t cols() const { return view_.cols(); }
  DType dtype() const { return view_.dtype(); }

  /// Valid while this array or a copy of it lives.
  InputView view() const { return view_; }
  operator InputView() const { return view_; }

 private:
  InputView view_;
  std::shared_ptr<const void> owner_;
};

/// Reads a .npy, IDX, .fvecs, .ivecs or .bvecs file, gzipped or not, in its own element type.
///
/// One axis makes one column, and axes after the second are flattened as NumPy's `reshape(n, -1)`
/// does. Bool is read as uint8 and long double as float64. A plain file is mapped where its layout
/// allows, and must not be cut short while the array lives.
///
/// @throws FileError that names the file and the cause
CPN_API Array read_array(const std::filesystem::path& path);

/// The nearest float32 of each value of a host view, which is how a network reads it.
CPN_API Matrix<float> to_floats(InputView values);

/// The values of a [rows, 1] host view of whole numbers, exactly.
/// @throws InvalidArgument for another shape, or with the first row that holds no such number
CPN_API std::vector<std::int64_t> to_labels(InputView values);

enum class ArrayFormat : std::uint8_t {
  npy,
  csv,  ///< no header; each number in the fewest digits that read back as the same value
};

/// Writes an array some rows at a time. `path` keeps its old content until `commit`, unless it is a
/// pipe, a device or /dev/stdout, which is written directly.
///
/// Every call throws FileError if the system refuses it, and InvalidArgument for rows that differ
/// from those announced.
class CPN_API ArrayWriter {
 public:
  /// @param shape {rows, cols}, or {rows} for a single column without an axis of its own
  ArrayWriter(const std::filesystem::path& path, ArrayFormat format, DType dtype,
              const std::vector<std::int64_t>& shape);
  ArrayWriter(ArrayWriter&&) noexcept;
  ArrayWriter& operator=(ArrayWriter&&) noexcept;
  /// Discards what has not been committed.
  ~ArrayWriter();

  /// Appends rows from the host, with any strides.
  /// @param threads share the printing of CSV, and change no byte of it
  void write(InputView rows, int threads = 1);
  /// Puts the file in place, once all its rows are written.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes [rows, cols] values from the host at once, as `ArrayWriter` does.
CPN_API void write_npy(const std::filesystem::path& path, InputView values);
CPN_API void write_csv(const std::filesystem::path& path, InputView values);

/// Throws the FileError that writing an array or a model to `path` would start with, and changes
/// nothing. Call it before long work.
CPN_API void check_writable(const std::filesystem::path& path);

}  // namespace cpn

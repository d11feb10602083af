#include <fmt/format.h>

#include "io/formats.hpp"
#include "io/shape.hpp"
#include "network/fail.hpp"

namespace cpn {
namespace {

using detail::fail;

void write_whole(const std::filesystem::path& path, ArrayFormat format, InputView values) {
  ArrayWriter writer(path, format, values.dtype(), {values.rows(), values.cols()});
  writer.write(values);
  writer.commit();
}

}  // namespace

struct ArrayWriter::State {
  explicit State(const std::filesystem::path& path) : file(path) {}

  detail::OutputFile file;
  ArrayFormat format = ArrayFormat::npy;
  DType dtype = DType::float32;
  std::int64_t rows_left = 0;
  std::int64_t cols = 0;
};

ArrayWriter::ArrayWriter(const std::filesystem::path& path, ArrayFormat format, DType dtype,
                         const std::vector<std::int64_t>& shape) {
  if (shape.empty() || shape.size() > 2 || !detail::size_in_bytes(shape, size_of(dtype))) {
    fail("write: the shape is [{}], and must be [rows] or [rows, cols]", fmt::join(shape, ", "));
  }
  state_ = std::make_unique<State>(path);
  state_->format = format;
  state_->dtype = dtype;
  state_->rows_left = shape[0];
  state_->cols = shape.size() == 2 ? shape[1] : 1;
  if (format == ArrayFormat::npy) state_->file.write(detail::npy_header(dtype, shape));
}

ArrayWriter::ArrayWriter(ArrayWriter&&) noexcept = default;
ArrayWriter& ArrayWriter::operator=(ArrayWriter&&) noexcept = default;
ArrayWriter::~ArrayWriter() = default;

void ArrayWriter::write(InputView rows, int threads) {
  if (threads < 1) fail("write: threads is {}, but must be at least 1", threads);
  if (rows.memory() != Memory::host) fail("write: the rows are on a device; copy them to the host");
  if (rows.dtype() != state_->dtype) fail("write: the rows differ in element type from the file");
  if (rows.cols() != state_->cols || rows.rows() < 0 || rows.rows() > state_->rows_left) {
    fail("write: got [{}, {}] values, but the file has room for [{}, {}]", rows.rows(), rows.cols(),
         state_->rows_left, state_->cols);
  }
  if (state_->format == ArrayFormat::npy) {
    detail::write_npy_rows(state_->file, rows);
  } else {
    detail::write_csv_rows(state_->file, rows, threads);
  }
  state_->rows_left -= rows.rows();
}

void ArrayWriter::commit() {
  if (state_->rows_left != 0) fail("commit: {} rows are still to be written", state_->rows_left);
  state_->file.commit();
}

void write_npy(const std::filesystem::path& path, InputView values) {
  write_whole(path, ArrayFormat::npy, values);
}

void write_csv(const std::filesystem::path& path, InputView values) {
  write_whole(path, ArrayFormat::csv, values);
}

void check_writable(const std::filesystem::path& path) {
  // Opening a named pipe would wait for its reader, and closing it would send that reader away.
  std::error_code absent;
  if (std::filesystem::is_fifo(path, absent)) return;
  const detail::OutputFile discarded(path);
}

}  // namespace cpn

// The file formats of arrays, one to a source file.
#pragma once

#include <string>
#include <vector>

#include "cpn/io.hpp"
#include "io/file.hpp"

namespace cpn::detail {

/// What a header says of the values that fill the rest of its file.
struct Layout {
  std::size_t offset = 0;
  std::vector<std::int64_t> shape = {};
  DType dtype = DType::float32;
  bool long_double = false;  ///< stored so, and read as `float64`
  bool big_endian = false;
  bool fortran_order = false;
};

/// Checks the layout against the file's size, and copies only what a view cannot express.
Array read_dense(const Source& source, const Layout& layout);

bool is_gzip(Bytes bytes);
Source gunzip(const Source& source);

bool is_npy(Bytes bytes);
Layout npy_layout(const Source& source);
std::string npy_header(DType dtype, const std::vector<std::int64_t>& shape);

bool is_idx(Bytes bytes);
Layout idx_layout(const Source& source);

/// Rows of `dtype`, each after its width as an int32.
Array read_vecs(const Source& source, DType dtype);

void write_npy_rows(OutputFile& file, InputView rows);
void write_csv_rows(OutputFile& file, InputView rows, int threads);

}  // namespace cpn::detail

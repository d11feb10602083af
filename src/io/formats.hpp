// The file formats of arrays, one to a source file.
#pragma once

#include <optional>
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

/// The most bytes that the header of a .npy or IDX file may take.
inline constexpr std::size_t kMaxArrayHeader = std::size_t{1} << 17;

/// The size of the file that a layout describes. Rejects one that is impossible or beyond the
/// limits.
std::size_t file_size_of(const Source& source, const Layout& layout);
/// Rejects a file of any other size than that.
void check_size(const Source& source, const Layout& layout, std::size_t size);

/// Checks the layout against the file's size, and copies only what a view cannot express.
Array read_dense(const Source& source, const Layout& layout);

/// As `read_array`. @param vecs the element type, if the name is that of .fvecs or the like
Array parse_array(const Source& source, std::optional<DType> vecs);

bool is_npy(Bytes bytes);
Layout npy_layout(const Source& source);
std::string npy_header(DType dtype, const std::vector<std::int64_t>& shape);

bool is_idx(Bytes bytes);
Layout idx_layout(const Source& source);

/// Rows of `dtype`, each after its width as an int32. Returns that, once the rows that have begun
/// agree on it.
std::int64_t check_vecs(const Source& source, DType dtype);
Array read_vecs(const Source& source, DType dtype);

void write_npy_rows(OutputFile& file, InputView rows);
void write_csv_rows(OutputFile& file, InputView rows, int threads);

}  // namespace cpn::detail

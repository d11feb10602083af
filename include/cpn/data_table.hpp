// Tables of numbers and labels, read from CSV files as people save them. See docs/csv.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cpn/csv.hpp"
#include "cpn/error.hpp"
#include "cpn/export.hpp"
#include "cpn/matrix.hpp"
#include "cpn/view.hpp"

namespace cpn {

namespace detail {
class DataTableReader;
class NameIndex;
}  // namespace detail

/// What to keep of a column.
enum class ColumnUse : std::uint8_t {
  automatic,  ///< its numbers, or nothing if it is text; numbers with stray words are an error
  numbers,    ///< its numbers; any word is an error
  text,       ///< its exact text, whatever that looks like
  id,         ///< as `text`, but only an empty cell is missing
  both,       ///< as `automatic`, and its exact text too
  drop,       ///< nothing; its cells are not looked at
};

struct ColumnRequest {
  std::string name;
  ColumnUse use = ColumnUse::automatic;
  /// Whether a table without this column is an error.
  bool required = true;
};

struct DataTableOptions {
  /// The delimiter, where ' ' stands for runs of blanks, and the encoding.
  CsvOptions csv = {};
  /// '.' or ','. If absent, the one that the numbers show.
  std::optional<char> decimal = {};
  /// Whether the first row holds names. If absent, its cells decide.
  std::optional<bool> header = {};
  /// What marks a missing cell, besides nothing, NA, N/A, #N/A, NaN, null and ?. A marker that is a
  /// number matches by value: -200 also matches -200,0.
  std::vector<std::string> missing = {};
  /// Of two requests for one column, the later holds.
  std::vector<ColumnRequest> columns = {};
  /// For the columns that `columns` does not name.
  ColumnUse others = ColumnUse::automatic;
  /// They change nothing but the time. `Context::threads` is a good number.
  int threads = 1;
};

/// A column's cells as text, each distinct text once.
struct TextColumn {
  /// In the order of their first rows.
  std::vector<std::string> values = {};
  /// For each row, an index into `values`, or -1 where the cell is missing.
  std::vector<std::int32_t> codes = {};

  /// Empty where the cell is missing.
  std::string_view operator[](std::int64_t row) const {
    return codes[row] < 0 ? std::string_view() : values[codes[row]];
  }
};

enum class ColumnKind : std::uint8_t {
  numeric,
  text,
  empty,    ///< every cell is missing; it counts as numbers, all NaN
  dropped,  ///< by `ColumnUse::drop`
};

struct DataColumn {
  /// Distinct and not empty: V1, V2 and so on, by place in the file, where that gives none.
  std::string name = {};
  ColumnKind kind = ColumnKind::empty;
  std::int64_t missing = 0;
  /// Present under `ColumnUse::text`, `id` and `both`.
  std::optional<TextColumn> text = {};
};

/// Something that the reader decided, and that the user should hear of.
struct TableNotice {
  enum class Kind : std::uint8_t {
    skipped_lines,  ///< a title, comments, or a row of units
    no_header,
    row_names,
    text_column,   ///< under `ColumnUse::automatic`, so nothing of it is kept
    mixed_column,  ///< likewise, though some of its cells are numbers
    number_format,
  };
  Kind kind;
  /// Empty unless it concerns one column.
  std::string column = {};
  /// A whole statement in lower case, without a full stop.
  std::string message = {};
};

/// One row for each row of data in a file, in the file's order.
class CPN_API DataTable {
 public:
  /// Reads a file or a pipe, gzipped or not, in one pass and in about the memory of what it keeps.
  ///
  /// @throws FileError that names the file, the line, the cause and the fix; also for a required
  ///         column that is absent
  /// @throws InvalidArgument for options that no file could meet
  static DataTable read(const std::filesystem::path& path, const DataTableOptions& options = {});

  /// May be 0, for a header alone.
  std::int64_t rows() const { return rows_; }
  bool has_header() const { return has_header_; }
  /// In the file's order, without the row names and the columns that have neither name nor value.
  const std::vector<DataColumn>& columns() const { return columns_; }
  /// An index into `columns`. As in a request, ASCII case matters only where it tells columns
  /// apart.
  std::optional<std::int64_t> find(std::string_view name) const;
  /// Those that R and pandas write in a first column without a name.
  const std::optional<TextColumn>& row_names() const { return row_names_; }
  /// Where the row starts in the file, from 1.
  std::int64_t line(std::int64_t row) const;
  const std::vector<TableNotice>& notices() const { return notices_; }

  /// A copy of these columns' numbers, [rows, columns.size()]: the nearest float32 of each cell,
  /// which is finite, or NaN where it is missing.
  /// @throws InvalidArgument for a column that has no numbers, or has them no longer
  Matrix<float> copy_numbers(std::span<const std::int64_t> columns) const;

  /// As `copy_numbers`, but in the table's own memory, which the caller may write to. The numbers
  /// of all other columns are lost, so copy the targets first. The rows lie end to end.
  /// The view is valid until the next such call, while this table or one moved from it lives.
  /// @throws InvalidArgument as `copy_numbers` does, and for a column that is given twice
  MatrixView<float> keep_numbers(std::span<const std::int64_t> columns);

 private:
  friend class detail::DataTableReader;
  DataTable() = default;

  /// From `row` on, until the next such run, each row takes one line.
  struct LineRun {
    std::int64_t row;
    std::int64_t line;
  };
  struct Free {
    CPN_API void operator()(float* numbers) const noexcept;
  };

  void reserve_numbers(std::int64_t count);
  std::vector<std::int64_t> slots_of(std::span<const std::int64_t> columns) const;

  std::int64_t rows_ = 0;
  bool has_header_ = true;
  std::vector<DataColumn> columns_;
  std::shared_ptr<const detail::NameIndex> names_;
  std::optional<TextColumn> row_names_;
  std::vector<LineRun> lines_;
  std::vector<TableNotice> notices_;
  std::unique_ptr<float, Free> numbers_;  ///< [rows_, width_]
  std::int64_t width_ = 0;
  std::vector<std::int64_t> slots_;  ///< each column's place in a row of `numbers_`, or -1
};

enum class FileKind : std::uint8_t {
  table,    ///< text, for `DataTable::read`
  array,    ///< anything else, for `read_array` to read or to explain
  unknown,  ///< a pipe, which cannot be looked into without using it up
};

/// Tells a table from an array by a file's first bytes, gzipped or not.
/// @throws FileError if it cannot be read
CPN_API FileKind file_kind(const std::filesystem::path& path);

}  // namespace cpn

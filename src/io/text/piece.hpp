// The rows of one stretch of a table's text. Threads parse a piece each.
#pragma once

#include <string>
#include <vector>

#include "cpn/data_table.hpp"
#include "io/text/cells.hpp"
#include "io/text/scanner.hpp"
#include "io/text/survey.hpp"
#include "network/storage.hpp"

namespace cpn::detail {

/// Where the cells at one place in a row go.
struct Field {
  std::int32_t slot = -1;  ///< in a row of numbers
  std::int32_t text = -1;  ///< among the columns of text
  bool must_be_empty = false;
};

/// How rows are read.
struct RowPlan {
  const Source& source;
  const Survey& survey;
  CellReader cells;
  std::vector<Field> fields = {};
  /// A row may lack the fields from here on, which must be empty.
  std::int64_t fewest_fields = 0;
  std::int32_t slots = 0;
  std::int32_t texts = 0;
};

/// The cells of a column that are not numbers.
struct Tally {
  std::int64_t missing = 0;
  std::int64_t almost = 0;
  std::int64_t words = 0;
  /// The first that is not missing either.
  std::string stray = {};
  std::int64_t stray_row = -1;
  /// Whether any differs from it.
  bool varied = false;

  std::int64_t numbers(std::int64_t rows) const { return rows - missing - almost - words; }

  void note_stray(std::string_view cell, std::int64_t row) {
    if (stray_row < 0) {
      stray = cell;
      stray_row = row;
    }
    varied = varied || cell != stray;
  }

  /// Adds the tally of the rows from `first_row` on.
  void add(const Tally& later, std::int64_t first_row) {
    missing += later.missing;
    almost += later.almost;
    words += later.words;
    if (later.stray_row >= 0) note_stray(later.stray, first_row + later.stray_row);
    varied = varied || later.varied;
  }
};

/// Cells as they were written.
struct TextCells {
  std::string text;
  std::vector<std::uint32_t> ends;
};

class Piece {
 public:
  /// Replaces the content with the rows that start before `limit`. One whose quotes are still open
  /// where the scanner's text ends is left out, unless that text is the `last`.
  /// @throws FileError
  void parse(const RowPlan& plan, Scanner scanner, const char* limit, bool last);

  /// For a piece that was parsed as if it started on line 0.
  void shift_lines(std::int64_t first) {
    for (std::int64_t& line : lines) line += first;
    end_line += first;
    first_comment_line += first;
  }

  std::int64_t rows() const { return std::ssize(lines); }

  const char* end = nullptr;
  std::int64_t end_line = 0;

  Storage<float> numbers;      ///< [rows, slots]
  std::vector<Tally> tallies;  ///< for each slot
  std::vector<TextCells> texts;
  std::vector<std::int64_t> lines;  ///< of each row

  /// The rows at the end that hold nothing but delimiters, and the text of the row before them.
  std::int64_t empty_rows = 0;
  std::string_view last_row;
  std::int64_t comments = 0;
  std::int64_t first_comment_line = 0;

 private:
  bool skip_comment(const RowPlan& plan, Scanner& scanner);
  void parse_row(const RowPlan& plan, Scanner& scanner);
  void store(const RowPlan& plan, const Field& field, std::string_view cell, float* row);
};

/// The next cell of a row of data.
inline std::string_view next_value(Scanner& scanner, const Survey& survey) {
  const std::string_view cell = scanner.cell();
  return scanner.at_line_end() && !scanner.quoted() ? unpad(cell, survey.padded) : cell;
}

}  // namespace cpn::detail

// Tables of text in CSV files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cpn/export.hpp"

namespace cpn {

struct CsvOptions {
  /// If absent, the comma, semicolon, tab or bar that the header has.
  std::optional<char> delimiter = {};
  /// Any that `iconv -l` lists.
  std::string encoding = "UTF-8";
};

/// A header of distinct names, and rows of as many cells, all in UTF-8.
///
/// Quotes are those of RFC 4180. Lines may end in LF, CRLF or CR. A byte order mark, blanks outside
/// quotes, and columns with neither a name nor a value are dropped. Empty lines are skipped, but
/// between the rows of a single column they are empty cells.
class CPN_API CsvTable {
 public:
  /// @throws FileError that names the file, the line and the cause
  static CsvTable read(const std::filesystem::path& path, const CsvOptions& options = {});

  const std::vector<std::string>& header() const { return header_; }
  std::int64_t rows() const { return std::ssize(lines_); }
  /// Valid as long as the table.
  std::string_view cell(std::int64_t row, std::int64_t col) const {
    const std::int64_t index = (row + 1) * width_ + columns_[col];
    return {text_.data() + ends_[index], text_.data() + ends_[index + 1]};
  }
  /// Where the row starts in the file, from 1.
  std::int64_t line(std::int64_t row) const { return lines_[row]; }

 private:
  std::vector<std::string> header_;
  std::vector<std::int64_t> columns_;  ///< the place of each among the file's `width_`
  std::int64_t width_ = 0;
  std::vector<char> text_;
  std::vector<std::int64_t> ends_ = {0};  ///< of each cell in `text_`, the header's first
  std::vector<std::int64_t> lines_;
};

/// Writes rows of text, which `CsvTable` reads back. `path` is treated as by `ArrayWriter`.
class CPN_API CsvWriter {
 public:
  /// @param verbatim unless set, text that a spreadsheet would run as a formula gets a ' in front
  explicit CsvWriter(const std::filesystem::path& path, bool verbatim = false);
  CsvWriter(const CsvWriter&) = delete;
  CsvWriter& operator=(const CsvWriter&) = delete;
  /// Discards what has not been committed.
  ~CsvWriter();

  void write(std::span<const std::string_view> row);
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cpn

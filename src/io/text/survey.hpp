// Where a table lies in its file and how it is written, as its first rows show.
#pragma once

#include <string>
#include <vector>

#include "cpn/data_table.hpp"
#include "io/file.hpp"

namespace cpn::detail {

struct Survey {
  char delimiter = ',';
  /// Whether lines end in commas that a spreadsheet added, not knowing the delimiter.
  bool padded = false;
  /// One for each cell of a row, and empty where the file has none.
  std::vector<std::string> names = {};
  bool has_header = true;
  /// Where the header is, or else the first row.
  std::int64_t first_line = 1;
  /// Where the rows of data start.
  std::size_t offset = 0;
  std::int64_t line = 1;
  std::vector<TableNotice> notices = {};
};

/// @param text the file's first lines
Survey survey(const Source& source, std::string_view text, const DataTableOptions& options);

/// The last cell of a row, without any commas that pad the line.
inline std::string_view unpad(std::string_view cell, bool padded) {
  const std::string_view bare = cell.substr(0, cell.find_last_not_of(',') + 1);
  return padded || bare.empty() ? bare : cell;
}

}  // namespace cpn::detail

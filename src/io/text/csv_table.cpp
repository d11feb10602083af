#include <fmt/core.h>

#include <set>

#include "cpn/csv.hpp"
#include "io/text/scanner.hpp"
#include "io/text/text_stream.hpp"

namespace cpn {
namespace {

using detail::Scanner;
using detail::Source;

char delimiter_of_header(const Source& source, std::string_view text, std::int64_t line) {
  std::optional<char> found;
  bool quoted = false;
  for (const char c : text) {
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (detail::is_break(c)) break;
    if (detail::kDelimiters.find(c) == std::string_view::npos) continue;
    if (found.value_or(c) != c) {
      source.reject(
          fmt::format("its header, on line {}, has both '{}' and '{}'; give the delimiter", line,
                      found.value_or(c), c));
    }
    found = c;
  }
  return found.value_or(',');
}

/// A scanner that stands before the header.
Scanner open(const Source& source, std::string_view text, std::optional<char> delimiter) {
  // With this delimiter a tab is no blank, so that a line of tabs stays a row.
  Scanner start(text, '\t');
  const std::optional<char> named = start.skip_opening();
  if (!delimiter) delimiter = named;
  return {start.rest(),
          delimiter ? *delimiter : delimiter_of_header(source, start.rest(), start.line()),
          start.line()};
}

}  // namespace

CsvTable CsvTable::read(const std::filesystem::path& path, const CsvOptions& options) {
  detail::check_delimiter(options.delimiter);
  detail::TextStream stream(path, options.encoding);
  const Source& source = stream.origin();
  Scanner scanner = open(source, stream.lines(SIZE_MAX, 1), options.delimiter);
  if (scanner.done()) source.reject("it is empty, but needs a header that names its columns");

  CsvTable table;
  table.text_.reserve(scanner.rest().size());
  const auto read_row = [&] {
    std::int64_t cells = 0;
    do {
      const std::string_view cell = scanner.cell();
      table.text_.insert(table.text_.end(), cell.begin(), cell.end());
      table.ends_.push_back(std::ssize(table.text_));
    } while (++cells <= detail::kMaxColumns && scanner.next_cell());
    scanner.check(source);
    return cells;
  };
  const std::int64_t header_line = scanner.line();
  table.width_ = read_row();
  detail::check_width(source, table.width_, header_line);
  while (!scanner.done()) {
    const std::int64_t after_last = scanner.line();
    while (scanner.skip_empty_line()) continue;
    if (scanner.done()) break;
    for (std::int64_t line = after_last; table.width_ == 1 && line < scanner.line(); ++line) {
      table.ends_.push_back(std::ssize(table.text_));
      table.lines_.push_back(line);
    }
    table.lines_.push_back(scanner.line());
    const std::int64_t cells = read_row();
    if (cells == table.width_) continue;
    detail::check_width(source, cells, table.lines_.back());
    source.reject(fmt::format("line {} has {} fields, but the header, on line {}, has {}",
                              table.lines_.back(), cells, header_line, table.width_));
  }

  std::set<std::string_view> names;
  for (std::int64_t place = 0; place < table.width_; ++place) {
    table.columns_.push_back(place);
    const std::int64_t col = std::ssize(table.header_);
    const std::string_view name = table.cell(-1, col);
    if (!name.empty()) {
      if (!names.insert(name).second) {
        source.reject(fmt::format("its header, on line {}, has '{}' twice", header_line, name));
      }
      table.header_.emplace_back(name);
      continue;
    }
    for (std::int64_t row = 0; row < table.rows(); ++row) {
      if (table.cell(row, col).empty()) continue;
      source.reject(
          fmt::format("column {} has a value on line {}, but no name in the header, on "
                      "line {}",
                      place + 1, table.line(row), header_line));
    }
    table.columns_.pop_back();
  }
  return table;
}

}  // namespace cpn

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <set>
#include <utility>

#include "cpn/csv.hpp"
#include "io/file.hpp"
#include "network/fail.hpp"

namespace cpn {
namespace {

using detail::Source;

constexpr std::string_view kDelimiters = ",;\t|";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string to_utf8(const Source& source, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    detail::fail("there is no encoding \"{}\"; `iconv -l` lists them", encoding);
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  char* in = const_cast<char*>(detail::as_text(source.bytes).data());
  std::size_t left = source.bytes.size();
  std::string text;
  const auto convert = [&](char** from) {
    std::size_t room = left + 16;
    text.resize(text.size() + room);
    char* out = text.data() + text.size() - room;
    const bool valid = iconv(opened, from, &left, &out, &room) != ~std::size_t{0} || errno == E2BIG;
    text.resize(text.size() - room);
    return valid;
  };
  while (left > 0 && convert(&in)) continue;
  // Some decoders hold the last letter back, in case an accent follows.
  convert(nullptr);
  if (const std::size_t good = std::min(text.find('\0'), text.size());
      left > 0 || good < text.size()) {
    source.reject(fmt::format(
        "line {} is not {} text; save the table as CSV in UTF-8, or give its encoding, such as "
        "CP1252 or UTF-16",
        1 + std::count(text.data(), text.data() + good, '\n'), encoding));
  }
  return text;
}

/// Takes a text apart, a row at a time.
class Scanner {
 public:
  Scanner(const Source& source, std::string_view text, std::optional<char> delimiter)
      : source_(source), rest_(text) {
    if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
    while (skip_empty_line()) continue;
    // Excel's way to name the delimiter.
    if (rest_.starts_with("sep=") && rest_.find_first_of("\r\n", 4) == 5) {
      delimiter = delimiter.value_or(rest_[4]);
      rest_.remove_prefix(5);
      while (skip_empty_line()) continue;
    }
    delimiter_ = delimiter ? *delimiter : delimiter_of_header();
  }

  bool done() const { return rest_.empty(); }
  std::int64_t line() const { return line_; }

  bool skip_empty_line() {
    const std::size_t blanks = std::min(rest_.find_first_not_of(' '), rest_.size());
    if (done() || (blanks < rest_.size() && !is_break(rest_[blanks]))) return false;
    rest_.remove_prefix(blanks);
    end_line();
    return true;
  }

  /// Appends the next row's cells, and returns their number.
  std::int64_t read_row(std::vector<char>& text, std::vector<std::int64_t>& ends) {
    for (std::int64_t cells = 1;; ++cells) {
      skip_blanks();
      take('"') ? read_quoted(text) : read_plain(text);
      ends.push_back(std::ssize(text));
      if (take(delimiter_)) continue;
      end_line();
      return cells;
    }
  }

 private:
  static bool is_break(char c) { return c == '\n' || c == '\r'; }
  bool is_blank(char c) const { return (c == ' ' || c == '\t') && c != delimiter_; }
  bool ends_cell(char c) const { return c == delimiter_ || is_break(c); }

  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_blanks() {
    while (!done() && is_blank(rest_.front())) rest_.remove_prefix(1);
  }

  void end_line() {
    take('\r');
    take('\n');
    ++line_;
  }

  void read_plain(std::vector<char>& text) {
    const auto* end = std::ranges::find_if(rest_, [&](char c) { return ends_cell(c); });
    std::string_view cell(rest_.begin(), end);
    rest_.remove_prefix(cell.size());
    while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
    text.insert(text.end(), cell.begin(), cell.end());
  }

  void read_quoted(std::vector<char>& text) {
    const std::int64_t opened = line_;
    while (!take('"') || rest_.starts_with('"')) {
      if (done()) source_.reject(fmt::format("the quote on line {} is never closed", opened));
      if (is_break(rest_.front()) && !rest_.starts_with("\r\n")) ++line_;
      text.push_back(rest_.front());
      rest_.remove_prefix(1);
    }
    skip_blanks();
    if (done() || ends_cell(rest_.front())) return;
    source_.reject(fmt::format(
        "text follows the quotes that open on line {}; within quotes, write a quote as \"\"",
        opened));
  }

  char delimiter_of_header() const {
    std::optional<char> found;
    bool quoted = false;
    for (const char c : rest_) {
      if (c == '"') quoted = !quoted;
      if (quoted) continue;
      if (is_break(c)) break;
      if (kDelimiters.find(c) == std::string_view::npos) continue;
      if (found.value_or(c) != c) {
        source_.reject(
            fmt::format("its header, on line {}, has both '{}' and '{}'; give the delimiter", line_,
                        found.value_or(c), c));
      }
      found = c;
    }
    return found.value_or(',');
  }

  const Source& source_;
  std::string_view rest_;
  std::int64_t line_ = 1;
  char delimiter_ = ',';
};

/// A signed number is safe, and stays a number.
bool runs_as_formula(std::string_view cell) {
  if (cell.find_first_of("=@\t\r") == 0) return true;
  if (cell.size() < 2 || cell.find_first_of("+-") != 0) return false;
  double number = 0;
  return (cell[1] != '.' && (cell[1] < '0' || cell[1] > '9')) ||
         std::from_chars(cell.begin() + 1, cell.end(), number).ptr != cell.end();
}

}  // namespace

CsvTable CsvTable::read(const std::filesystem::path& path, const CsvOptions& options) {
  if (std::string_view("\"\r\n").find(options.delimiter.value_or(',')) != std::string_view::npos) {
    detail::fail("a quote or a line break cannot be the delimiter");
  }
  const Source source = detail::read_file(path);
  const std::string text = to_utf8(source, options.encoding);
  Scanner scanner(source, text, options.delimiter);
  if (scanner.done()) source.reject("it is empty, but needs a header that names its columns");

  CsvTable table;
  table.text_.reserve(text.size());
  const std::int64_t header_line = scanner.line();
  table.width_ = scanner.read_row(table.text_, table.ends_);
  while (!scanner.done()) {
    const std::int64_t after_last = scanner.line();
    while (scanner.skip_empty_line()) continue;
    if (scanner.done()) break;
    for (std::int64_t line = after_last; table.width_ == 1 && line < scanner.line(); ++line) {
      table.ends_.push_back(std::ssize(table.text_));
      table.lines_.push_back(line);
    }
    table.lines_.push_back(scanner.line());
    const std::int64_t cells = scanner.read_row(table.text_, table.ends_);
    if (cells == table.width_) continue;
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

struct CsvWriter::State {
  detail::OutputFile file;
  bool verbatim;
  std::string pending = {};
};

CsvWriter::CsvWriter(const std::filesystem::path& path, bool verbatim)
    : state_(new State{detail::OutputFile(path), verbatim}) {}
CsvWriter::~CsvWriter() = default;

void CsvWriter::write(std::span<const std::string_view> row) {
  constexpr std::size_t kBuffer = 1 << 16;
  std::string& out = state_->pending;
  for (const std::string_view& cell : row) {
    const bool quoted = cell.empty() ? row.size() == 1
                                     : cell.front() == ' ' || cell.back() == ' ' ||
                                           cell.find_first_of(",;\t|\"\r\n") != std::string::npos;
    if (quoted) out += '"';
    if (!state_->verbatim && runs_as_formula(cell)) out += '\'';
    for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
    if (quoted) out += '"';
    out += &cell == &row.back() ? '\n' : ',';
  }
  if (out.size() < kBuffer) return;
  state_->file.write(out);
  out.clear();
}

void CsvWriter::commit() {
  state_->file.write(std::exchange(state_->pending, {}));
  state_->file.commit();
}

}  // namespace cpn

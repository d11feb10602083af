// The tokenizer of every CSV reader.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/file.hpp"

namespace cpn::detail {

inline constexpr std::int64_t kMaxColumns = 1 << 20;
/// Those that are tried unasked, the least likely to be part of a text first.
inline constexpr std::string_view kDelimiters = "\t;|,";
/// Stands for runs of spaces and tabs.
inline constexpr char kBlanks = ' ';
/// For a single column. No text holds it.
inline constexpr char kNoDelimiter = '\0';

constexpr bool is_break(char c) { return c == '\n' || c == '\r'; }
/// The number of line breaks.
std::int64_t count_lines(std::string_view text);

/// @throws InvalidArgument
void check_delimiter(std::optional<char> delimiter);
/// Rejects a row of more than `kMaxColumns` cells.
void check_width(const Source& source, std::int64_t cells, std::int64_t line);

/// Takes lines apart into cells:
///
///   do { use(scanner.cell()); } while (scanner.next_cell());
///   scanner.check(source);
///
/// Quotes are those of RFC 4180, and blanks outside them are dropped. A fault ends its row.
class Scanner {
 public:
  enum class Fault : std::uint8_t { none, open_quote, text_after_quote };

  /// @param text whole lines, the last with its break, which spares the loops a test for the end
  Scanner(std::string_view text, char delimiter, std::int64_t line = 1)
      : at_(text.data()), end_(at_ + text.size()), line_(line), delimiter_(delimiter) {}

  bool done() const { return at_ == end_; }
  std::int64_t line() const { return line_; }
  std::string_view rest() const { return {at_, end_}; }

  /// Skips a byte order mark, empty lines and Excel's `sep=;`, and returns the delimiter of that.
  std::optional<char> skip_opening();
  bool skip_empty_line();
  /// Whatever it holds.
  void skip_line();

  /// Valid until the next call.
  std::string_view cell();
  /// Whether that cell was in quotes.
  bool quoted() const { return quoted_; }
  bool at_line_end() const { return is_break(*at_); }

  /// For a caller that has read a cell up to `end` by itself. Fails unless the cell ends there.
  bool skip_cell(const char* end) {
    if (!ends_cell(*end)) return false;
    at_ = end;
    return true;
  }

  /// Moves on to the row's next cell if it has one, and otherwise to the next row.
  bool next_cell() {
    const bool delimited = !at_line_end();
    if (delimited) ++at_;
    skip_blanks();
    if (delimited && (delimiter_ != kBlanks || !at_line_end())) return true;
    end_line();
    return false;
  }

  Fault fault() const { return fault_; }
  /// Rejects the file if there has been a fault.
  void check(const Source& source) const;

 private:
  bool is_blank(char c) const {
    return (c == ' ' || c == '\t') && (c != delimiter_ || c == kBlanks);
  }
  bool ends_cell(char c) const {
    return c == delimiter_ || is_break(c) || (c == '\t' && delimiter_ == kBlanks);
  }
  void skip_blanks() {
    while (is_blank(*at_)) ++at_;
  }
  void end_line() {
    at_ += rest().starts_with("\r\n") ? 2 : 1;
    ++line_;
  }
  std::string_view quoted_cell();

  const char* at_;
  const char* end_;
  std::int64_t line_;
  char delimiter_;
  bool quoted_ = false;
  Fault fault_ = Fault::none;
  std::int64_t fault_line_ = 0;
  std::string unescaped_;
};

}  // namespace cpn::detail

#include "io/text/scanner.hpp"

#include <algorithm>

#include "network/fail.hpp"

namespace cpn::detail {

std::int64_t count_lines(std::string_view text) {
  std::int64_t count = 0;
  char last = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && last != '\r');
    last = c;
  }
  return count;
}

void check_delimiter(std::optional<char> delimiter) {
  if (delimiter && (*delimiter == '"' || is_break(*delimiter))) {
    fail("a quote or a line break cannot be the delimiter");
  }
}

void check_width(const Source& source, std::int64_t cells, std::int64_t line) {
  if (cells <= kMaxColumns) return;
  source.reject(
      fmt::format("line {} has more than {} fields, the most that cpn reads", line, kMaxColumns));
}

std::optional<char> Scanner::skip_opening() {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest().starts_with(kByteOrderMark)) at_ += kByteOrderMark.size();
  while (skip_empty_line()) continue;
  if (!rest().starts_with("sep=") || rest().find_first_of("\"\r\n") != 5) return {};
  const char delimiter = at_[4];
  skip_line();
  while (skip_empty_line()) continue;
  return delimiter;
}

bool Scanner::skip_empty_line() {
  if (done()) return false;
  skip_blanks();
  if (!at_line_end()) return false;
  end_line();
  return true;
}

void Scanner::skip_line() {
  while (!at_line_end()) ++at_;
  end_line();
}

std::string_view Scanner::cell() {
  skip_blanks();
  quoted_ = *at_ == '"';
  if (quoted_) return quoted_cell();
  const char* const start = at_;
  const char* end = start;
  while (!ends_cell(*end)) ++end;
  at_ = end;
  while (end != start && is_blank(end[-1])) --end;
  return {start, end};
}

std::string_view Scanner::quoted_cell() {
  const auto give_up = [&, opened = line_](Fault fault) {
    fault_ = fault;
    fault_line_ = opened;
    while (!at_line_end()) ++at_;
    return std::string_view();
  };
  const std::string_view inside = rest().substr(1);
  std::size_t close = inside.find('"');
  const bool escapes = close != inside.npos && inside[close + 1] == '"';
  while (close != inside.npos && inside[close + 1] == '"') close = inside.find('"', close + 2);
  if (close == inside.npos) return give_up(Fault::open_quote);

  const char* after = inside.data() + close + 1;
  while (!ends_cell(*after) && is_blank(*after)) ++after;
  if (!skip_cell(after)) return give_up(Fault::text_after_quote);
  const std::string_view text = inside.substr(0, close);
  line_ += count_lines(text);
  if (!escapes) return text;
  unescaped_.clear();
  for (std::size_t at = 0; at < close; at += text[at] == '"' ? 2 : 1) unescaped_ += text[at];
  return unescaped_;
}

void Scanner::check(const Source& source) const {
  if (fault_ == Fault::open_quote) {
    source.reject(fmt::format("the quote on line {} is never closed", fault_line_));
  }
  if (fault_ == Fault::text_after_quote) {
    source.reject(fmt::format(
        "text follows the quotes that open on line {}; within quotes, write a quote as \"\"",
        fault_line_));
  }
}

}  // namespace cpn::detail

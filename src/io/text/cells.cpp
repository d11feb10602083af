#include "io/text/cells.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>

namespace cpn::detail {
namespace {

using Tokens = std::initializer_list<std::string_view>;

constexpr std::string_view kUsualMarkers[] = {"",    "NA",  "N/A",  "n/a",  "#N/A", "<NA>", "NaN",
                                              "nan", "NAN", "-nan", "NULL", "null", "?"};
/// Longer cells are words.
constexpr std::size_t kLongestNumber = 400;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take(std::string_view& text, Tokens tokens) {
  for (const std::string_view token : tokens) {
    if (!text.starts_with(token)) continue;
    text.remove_prefix(token.size());
    return true;
  }
  return false;
}

bool take_last(std::string_view& text, Tokens tokens) {
  for (const std::string_view token : tokens) {
    if (!text.ends_with(token)) continue;
    text.remove_suffix(token.size());
    return true;
  }
  return false;
}

/// A number as `std::from_chars` takes it, if the cell is one.
class Spelling {
 public:
  Spelling(std::string_view cell, char mark, bool sure) : rest_(cell) {
    valid_ = cell.size() <= kLongestNumber && spell(mark, sure);
  }

  /// Nothing for a number that is too large, and 0 for one that is too small.
  template <class T>
  std::optional<T> value() const {
    if (!valid_) return {};
    T value = 0;
    if (std::from_chars(text_, text_ + size_, value).ec == std::errc()) return value;
    long double wide = 0;
    if (std::from_chars(text_, text_ + size_, wide).ec != std::errc() || std::abs(wide) > 1)
      return {};
    return static_cast<T>(wide);
  }

  bool valid() const { return valid_; }

 private:
  std::size_t copy_digits() {
    const std::size_t count = std::ranges::find_if_not(rest_, is_digit) - rest_.begin();
    size_ += rest_.copy(text_ + size_, count);
    rest_.remove_prefix(count);
    return count;
  }

  void copy_sign() {
    if (take(rest_, {"-", "\u2212"})) {
      text_[size_++] = '-';
    } else {
      take(rest_, {"+"});
    }
  }

  bool spell(char mark, bool sure) {
    while (take(rest_, {" ", "\u00A0"}) || take_last(rest_, {" ", "\u00A0"})) continue;
    copy_sign();
    std::size_t digits = copy_digits();
    bool in_doubt = false;
    if (digits >= 1 && digits <= 3 && text_[size_ - digits] != '0') {
      const std::string_view other = mark == ',' ? "." : ",";
      in_doubt = rest_.starts_with(other) && !sure;
      while (in_doubt || sure ? take(rest_, {other}) || take_space() : take_space()) {
        if (copy_digits() != 3) return false;
      }
    }
    if (take(rest_, {{&mark, 1}})) {
      text_[size_++] = '.';
      digits += copy_digits();
      in_doubt = false;
    }
    if (take(rest_, {"e", "E"})) {
      text_[size_++] = 'e';
      copy_sign();
      if (copy_digits() == 0) return false;
    }
    return digits > 0 && rest_.empty() && !in_doubt;
  }

  /// Takes what parts thousands and can be nothing else.
  bool take_space() { return take(rest_, {" ", "\u00A0", "\u202F", "'", "\u2019"}); }

  std::string_view rest_;
  char text_[kLongestNumber];
  std::size_t size_ = 0;
  bool valid_ = false;
};

}  // namespace

bool is_number(std::string_view cell, char mark, bool sure) {
  return Spelling(cell, mark, sure).valid();
}

bool is_meant_as_number(std::string_view cell) {
  if (cell.size() > kLongestNumber) return false;
  // Most words are told by this.
  if (!cell.empty() && (cell[0] | ' ') >= 'a' && (cell[0] | ' ') <= 'z' && (cell[0] | ' ') != 'i')
    return false;
  const Tokens before = {" ", "\u00A0", "<", ">", "=", "≤", "≥", "~", "(",
                         "'", "+",      "-", "–", "$", "€", "£", "¥"};
  const Tokens after = {" ", "\u00A0", "%", "‰", ")", "-", "*", "$", "€", "£", "¥"};
  while (take(cell, before) || take_last(cell, after)) continue;
  if (take(cell, {"infinity", "Infinity", "inf", "Inf", "INF", "∞"})) return cell.empty();
  return is_number(cell, '.', true) || is_number(cell, ',', true);
}

std::string quote(std::string_view cell) {
  constexpr std::size_t kShown = 60;
  std::size_t size = std::min(cell.size(), kShown);
  while (size < cell.size() && (cell[size] & 0xC0) == 0x80) ++size;
  std::string shown(cell.substr(0, size));
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' '; }, ' ');
  return "'" + shown + (size < cell.size() ? "...'" : "'");
}

CellReader::CellReader(std::span<const std::string> missing, char mark, bool sure)
    : missing_words_(missing.begin(), missing.end()), mark_(mark), sure_(sure) {
  for (const std::string& marker : missing) {
    const auto number = Spelling(marker, is_number(marker, '.') ? '.' : ',', false).value<double>();
    if (number) missing_numbers_.push_back(*number);
  }
}

bool CellReader::is_missing(std::string_view cell) const {
  if (std::ranges::count(kUsualMarkers, cell) + std::ranges::count(missing_words_, cell) > 0)
    return true;
  if (missing_numbers_.empty()) return false;
  // A marker such as -200.0 counts even before a number has shown the mark.
  const char mark = mark_ != kNoMark ? mark_ : is_number(cell, '.') ? '.' : ',';
  const auto number = Spelling(cell, mark, sure_).value<double>();
  return number && std::ranges::count(missing_numbers_, *number) > 0;
}

CellKind CellReader::read(std::string_view cell, float& value) const {
  if (is_missing(cell)) return CellKind::missing;
  if (const auto number = Spelling(cell, mark_, sure_).value<float>()) {
    value = *number;
    return CellKind::number;
  }
  return is_meant_as_number(cell) ? CellKind::almost : CellKind::word;
}

CellKind CellReader::guess(std::string_view cell) const {
  if (is_number(cell, '.', true) || is_number(cell, ',', true)) return CellKind::number;
  if (is_missing(cell)) return CellKind::missing;
  return is_meant_as_number(cell) ? CellKind::almost : CellKind::word;
}

}  // namespace cpn::detail

// What the text of one cell stands for.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cpn::detail {

/// The decimal mark until a number has shown one. UTF-8 never holds it.
inline constexpr char kNoMark = '\xFF';

enum class CellKind : std::uint8_t {
  missing,
  number,
  almost,  ///< a word that is meant as a number, such as <0.5, 12% or inf
  word,
};

/// Reads a plain number such as -1.5e3 into `value`, as the nearest float32, and returns its end.
/// Returns null for other text and for the few numbers that need more care. `text` must go on to
/// some character that ends a number.
inline const char* read_plain_number(const char* text, char mark, float& value) {
  // Any 19 digits times one of these is 0 or a normal float32.
  constexpr int kLowest = -37;
  static constexpr std::array kPowers = {
      1e-37, 1e-36, 1e-35, 1e-34, 1e-33, 1e-32, 1e-31, 1e-30, 1e-29, 1e-28, 1e-27, 1e-26,
      1e-25, 1e-24, 1e-23, 1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14,
      1e-13, 1e-12, 1e-11, 1e-10, 1e-9,  1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,
      1e-1,  1e0,   1e1,   1e2,   1e3,   1e4,   1e5,   1e6,   1e7,   1e8,   1e9,   1e10,
      1e11,  1e12,  1e13,  1e14,  1e15,  1e16,  1e17,  1e18,  1e19};
  const auto read_digits = [&text](std::uint64_t& sum) {
    const char* const first = text;
    for (unsigned digit = 0; (digit = static_cast<unsigned char>(*text) - unsigned{'0'}) < 10;
         ++text) {
      sum = 10 * sum + digit;
    }
    return text - first;
  };

  const bool negative = *text == '-';
  text += negative;
  std::uint64_t digits = 0;
  std::int64_t count = read_digits(digits);
  std::int64_t power = 0;
  if (*text == mark) {
    ++text;
    power = -read_digits(digits);
    count -= power;
  }
  if ((*text | ' ') == 'e') {
    const bool down = *++text == '-';
    text += down || *text == '+';
    std::uint64_t exponent = 0;
    if (const auto length = read_digits(exponent); length < 1 || length > 3) return nullptr;
    power += static_cast<std::int64_t>(down ? 0 - exponent : exponent);
  }
  if (count < 1 || count > 19 || power < kLowest || power >= kLowest + std::ssize(kPowers))
    return nullptr;

  // Three roundings leave this within 4 units of the last place. So it rounds to the right float32,
  // unless its 29 lowest bits are that close to a half.
  const auto near =
      std::bit_cast<std::uint64_t>(static_cast<double>(digits) * kPowers[power - kLowest]);
  if (((near - 0x10000000 + 4) & 0x1FFFFFFF) <= 8) return nullptr;
  value = static_cast<float>(std::bit_cast<double>(near | std::uint64_t{negative} << 63));
  return text;
}

/// Whether the cell is a number with this decimal mark.
/// @param sure whether the other mark may part thousands where this one is absent, as in 1,234
bool is_number(std::string_view cell, char mark, bool sure = false);

/// Whether the cell is meant as a number, whatever its decimal mark, currency or comparison.
bool is_meant_as_number(std::string_view cell);

/// The cell in quotes, on one line, and cut short if it is long.
std::string quote(std::string_view cell);

/// Reads the cells of one table.
class CellReader {
 public:
  /// @param missing markers besides the usual ones
  /// @param sure    as for `is_number`
  CellReader(std::span<const std::string> missing, char mark, bool sure);

  char mark() const { return mark_; }
  bool is_missing(std::string_view cell) const;
  bool has_numeric_markers() const { return !missing_numbers_.empty(); }
  /// Whether a cell of this value can be a marker, so that only `read` can tell.
  bool may_be_missing(float value) const {
    for (const double marker : missing_numbers_) {
      if (static_cast<float>(marker) == value) return true;
    }
    return false;
  }

  /// Sets `value` if the cell is a number.
  CellKind read(std::string_view cell, float& value) const;
  /// The same but for the value, taking either decimal mark.
  CellKind guess(std::string_view cell) const;

 private:
  std::vector<std::string> missing_words_;
  std::vector<double> missing_numbers_;
  char mark_;
  bool sure_;
};

}  // namespace cpn::detail

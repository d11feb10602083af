// NumPy's .npy: magic, a version, the header's length, then a Python dict that describes the
// values.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "io/formats.hpp"
#include "network/fail.hpp"

namespace cpn::detail {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLengthAt = kMagic.size() + 2;
constexpr std::size_t kAlignment = 64;
/// Bytes of a strided view that are gathered for one system call.
constexpr std::size_t kWriteBlock = std::size_t{1} << 18;

/// In the order of `DType`. NumPy has no bfloat16.
constexpr std::array<std::string_view, 12> kTypeCodes = {"f4", "f8", "f2", "?",  "i1", "i2",
                                                         "i4", "i8", "u1", "u2", "u4", "u8"};

/// A header may spell a type in any way that `numpy.dtype` takes. These are alike on every machine.
constexpr std::pair<std::string_view, std::string_view> kTypeAliases[] = {
    {"b1", "u1"},     {"?", "u1"},       {"bool", "u1"},   {"e", "f2"},       {"float16", "f2"},
    {"f", "f4"},      {"float32", "f4"}, {"d", "f8"},      {"float64", "f8"}, {"b", "i1"},
    {"int8", "i1"},   {"h", "i2"},       {"int16", "i2"},  {"i", "i4"},       {"int32", "i4"},
    {"q", "i8"},      {"int64", "i8"},   {"B", "u1"},      {"uint8", "u1"},   {"H", "u2"},
    {"uint16", "u2"}, {"I", "u4"},       {"uint32", "u4"}, {"Q", "u8"},       {"uint64", "u8"},
    {"half", "f2"},   {"single", "f4"},  {"double", "f8"}, {"float", "f8"}};

/// The tokens of a header: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
class Scanner {
 public:
  Scanner(const Source& source, std::string_view text) : source_(source), rest_(text) {}

  bool take(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  bool done() {
    skip_space();
    return rest_.empty();
  }

  void expect(bool condition) const {
    if (!condition) source_.reject("it is damaged: its .npy header does not parse");
  }

  std::string_view string() {
    const char quote = take("\"") ? '"' : '\'';
    expect(quote == '"' || take("'"));
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    expect(text.size() < rest_.size() &&
           std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }));
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  bool boolean() {
    const bool value = take("True");
    expect(value || take("False"));
    return value;
  }

  std::int64_t integer() {
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    expect(error == std::errc());
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2 wrote these.
    return value;
  }

  /// Calls `item` for each entry of a list, which may end in a comma.
  template <class Item>
  void list(std::string_view open, std::string_view close, Item item) {
    expect(take(open));
    while (!take(close)) {
      item();
      if (!take(",")) return expect(take(close));
    }
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  const Source& source_;
  std::string_view rest_;
};

std::string_view kind_of(std::string_view code) {
  if (code.starts_with('c')) return "complex numbers";
  if (code.starts_with('O')) return "Python objects";
  if (code.starts_with('U') || code.starts_with('S')) return "strings";
  if (code.starts_with('M') || code.starts_with('m')) return "dates or durations";
  return "values of an unknown kind";
}

void read_descr(const Source& source, Scanner& scanner, Layout& layout) {
  if (scanner.take("[")) {
    source.reject(
        "it has a structured dtype; save one plain array of real numbers, such as "
        "numpy.lib.recfunctions.structured_to_unstructured gives");
  }
  const std::string_view descr = scanner.string();
  layout.big_endian = descr.starts_with('>');
  std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const auto& [alias, meant] : kTypeAliases) {
    if (code == alias) code = meant;
  }
  layout.long_double = code == "f16" && sizeof(long double) == 16;
  if (layout.long_double) code = "f8";
  const auto* const found = std::ranges::find(kTypeCodes, code);
  if (found == kTypeCodes.end()) {
    source.reject(fmt::format("it holds {} (dtype '{}'); save an array of real numbers",
                              kind_of(code), descr));
  }
  layout.dtype = static_cast<DType>(found - kTypeCodes.begin());
}

/// The header's text. The values follow it.
std::string_view header_of(const Source& source) {
  std::string_view rest = as_text(source.bytes);
  const auto take = [&](std::size_t size) {
    if (size > rest.size()) source.reject("it is truncated within its header");
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  };
  take(kMagic.size());
  const int version = static_cast<unsigned char>(take(1).front());
  const int minor = static_cast<unsigned char>(take(1).front());
  if (version < 1 || version > 3 || minor != 0) {
    source.reject(
        fmt::format("it has .npy version {}.{}, and cpn reads 1.0, 2.0 and 3.0", version, minor));
  }
  const std::string_view digits = take(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, digits.data(), digits.size());
  if (const std::size_t size = kLengthAt + digits.size() + length; size > kMaxArrayHeader) {
    source.reject(
        fmt::format("its header claims {} bytes, and cpn reads up to {}", size, kMaxArrayHeader));
  }
  return take(length);
}

}  // namespace

bool is_npy(Bytes bytes) { return as_text(bytes).starts_with(kMagic); }

Layout npy_layout(const Source& source) {
  const std::string_view header = header_of(source);
  Layout layout;
  layout.offset = header.data() + header.size() - as_text(source.bytes).data();
  Scanner scanner(source, header);
  std::set<std::string_view> keys;
  scanner.list("{", "}", [&] {
    const std::string_view key = scanner.string();
    scanner.expect(keys.insert(key).second && scanner.take(":"));
    if (key == "descr") {
      read_descr(source, scanner, layout);
    } else if (key == "fortran_order") {
      layout.fortran_order = scanner.boolean();
    } else {
      scanner.expect(key == "shape");
      scanner.list("(", ")", [&] { layout.shape.push_back(scanner.integer()); });
    }
  });
  scanner.expect(keys.size() == 3 && scanner.done());
  return layout;
}

std::string npy_header(DType dtype, const std::vector<std::int64_t>& shape) {
  if (dtype == DType::bfloat16) fail("write: .npy has no bfloat16; convert to float32, or use CSV");
  std::string dict =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(dtype) == 1 ? '|' : '<', kTypeCodes[static_cast<std::size_t>(dtype)],
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const std::size_t before = kLengthAt + 2;
  dict.append(kAlignment - 1 - (before + dict.size()) % kAlignment, ' ').push_back('\n');
  const std::array<char, 4> version_and_length = {1, 0, static_cast<char>(dict.size() & 0xFF),
                                                  static_cast<char>(dict.size() >> 8)};
  return std::string(kMagic).append(version_and_length.data(), version_and_length.size()) + dict;
}

void write_npy_rows(OutputFile& file, InputView rows) {
  const std::int64_t width = size_of(rows.dtype());
  const std::int64_t row_bytes = rows.cols() * width;
  if (rows.col_stride() == 1 && rows.row_stride() == rows.cols()) {
    return file.write(Bytes(static_cast<const std::byte*>(rows.data()), rows.rows() * row_bytes));
  }
  std::vector<std::byte> block;
  for (std::int64_t r = 0; r < rows.rows(); ++r) {
    for (std::int64_t c = 0; c < rows.cols(); ++c) {
      const auto* value =
          static_cast<const std::byte*>(rows.row(r)) + c * rows.col_stride() * width;
      block.insert(block.end(), value, value + width);
    }
    if (block.size() >= kWriteBlock || r + 1 == rows.rows()) {
      file.write(block);
      block.clear();
    }
  }
}

}  // namespace cpn::detail

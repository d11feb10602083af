// Tables of numbers. The last byte picks the options.
#include <fmt/format.h>

#include <cmath>

#include "harness.hpp"
#include "io/text/reader.hpp"

namespace cpn::fuzz {
namespace {

DataTableOptions options_for(int choice) {
  constexpr std::optional<char> kDelimiters[] = {{}, {}, ';', ' '};
  constexpr std::optional<bool> kHeaders[] = {{}, {}, true, false};
  DataTableOptions options = {.csv = {kDelimiters[choice % 4]}, .header = kHeaders[choice / 4 % 4]};
  if ((choice & 16) != 0) options.decimal = ',';
  if ((choice & 32) != 0) options.missing = {"-200", "x"};
  if ((choice & 64) != 0) options.others = ColumnUse::both;
  if ((choice & 128) != 0) {
    options.columns = {
        {"a", ColumnUse::numbers}, {"b", ColumnUse::text, false}, {"V3", ColumnUse::drop, false}};
  }
  return options;
}

/// All that a table holds, once its parts are seen to agree.
std::string spell(const DataTable& table) {
  std::string out;
  for (const TableNotice& notice : table.notices()) out += notice.message;
  for (std::int64_t r = 0; r < table.rows(); ++r) {
    require(r == 0 || table.line(r) > table.line(r - 1), "lines ascend");
    out += std::to_string(table.line(r));
    if (const auto& names = table.row_names()) out += (*names)[r];
  }
  for (std::int64_t c = 0; c < std::ssize(table.columns()); ++c) {
    const DataColumn& column = table.columns()[c];
    require(table.find(column.name) == c, "names are distinct");
    out += fmt::format("{} {}", column.name, column.missing);
    if (const auto& text = column.text) {
      require(std::ssize(text->codes) == table.rows(), "each row has a cell");
      for (std::int64_t r = 0; r < table.rows(); ++r) out += (*text)[r];
    }
    if (column.kind != ColumnKind::numeric) continue;
    const Matrix<float> numbers = table.copy_numbers({&c, 1});
    std::int64_t gaps = 0;
    for (const float value : numbers.values()) {
      require(!std::isinf(value), "numbers are finite");
      gaps += std::isnan(value);
      out += std::to_string(std::bit_cast<std::uint32_t>(value));
    }
    require(gaps == column.missing, "only a missing cell is NaN");
  }
  return out;
}

std::string outcome(const std::uint8_t* data, std::size_t size, std::size_t piece_bytes) {
  try {
    return spell(
        detail::read_table(file_of(data, size - 1), options_for(data[size - 1]), piece_bytes));
  } catch (const FileError& error) {
    return error.what();
  }
}

}  // namespace
}  // namespace cpn::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cpn::fuzz;
  if (size > 0)
    require(outcome(data, size, 0) == outcome(data, size, 1 + size % 8), "cuts change nothing");
  return 0;
}

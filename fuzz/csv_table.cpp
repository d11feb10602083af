// Tables of text. The last byte picks the options.
#include "cpn/csv.hpp"
#include "harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cpn;
  if (size == 0) return 0;
  constexpr std::optional<char> kDelimiters[] = {{}, ',', ' ', '\t'};
  constexpr const char* kEncodings[] = {"UTF-8", "UTF-8", "UTF-16", "CP1258"};
  const int choice = data[size - 1];
  try {
    const CsvTable table = CsvTable::read(fuzz::file_of(data, size - 1),
                                          {kDelimiters[choice % 4], kEncodings[choice / 4 % 4]});
    for (std::int64_t r = 0; r < table.rows(); ++r) {
      fuzz::require(r == 0 || table.line(r) > table.line(r - 1), "lines ascend");
      for (std::int64_t c = 0; c < std::ssize(table.header()); ++c) {
        fuzz::require(table.cell(r, c).find('\0') == std::string_view::npos, "cells are text");
      }
    }
  } catch (const FileError&) {
    return 0;
  }
  return 0;
}

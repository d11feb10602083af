#include <charconv>
#include <utility>

#include "cpn/csv.hpp"
#include "io/file.hpp"

namespace cpn {
namespace {

/// A signed number is safe, and stays a number.
bool runs_as_formula(std::string_view cell) {
  if (cell.find_first_of("=@\t\r") == 0) return true;
  if (cell.size() < 2 || cell.find_first_of("+-") != 0) return false;
  double number = 0;
  return (cell[1] != '.' && (cell[1] < '0' || cell[1] > '9')) ||
         std::from_chars(cell.begin() + 1, cell.end(), number).ptr != cell.end();
}

}  // namespace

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

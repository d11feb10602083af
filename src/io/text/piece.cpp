#include "io/text/piece.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace cpn::detail {
namespace {

struct RowShape {
  std::int64_t cells = 0;
  bool empty = true;
};

RowShape skip_row(Scanner& scanner, const Survey& survey) {
  RowShape shape;
  do {
    ++shape.cells;
    shape.empty &= next_value(scanner, survey).empty();
  } while (scanner.next_cell());
  return shape;
}

bool fits(const RowPlan& plan, std::int64_t cells) {
  return cells >= plan.fewest_fields && cells <= std::ssize(plan.fields);
}

[[noreturn]] void reject_ragged(const RowPlan& plan, std::int64_t cells, std::int64_t line) {
  const Survey& survey = plan.survey;
  plan.source.reject(
      fmt::format("line {} has {} field{}, but the {}, on line {}, has {}; {}", line, cells,
                  cells == 1 ? "" : "s", survey.has_header ? "header" : "first row",
                  survey.first_line, plan.fields.size(),
                  cells < plan.fewest_fields
                      ? "give every row all its cells, or start a note with \"# \""
                      : "put quotes around a cell that holds the delimiter, or give --delimiter"));
}

/// Whether a row might be other than a row of data. It spares most rows a second look.
bool needs_a_look(const RowPlan& plan, std::string_view rest) {
  const char first = rest.front();
  return first == plan.survey.delimiter || first == ',' || first == '"' || is_break(first);
}

}  // namespace

// A row of data may start with # too, as in #N/A or #12, so a comment must not look like one.
bool Piece::skip_comment(const RowPlan& plan, Scanner& scanner) {
  const std::string_view rest = scanner.rest();
  if (!rest.starts_with('#')) return false;
  Scanner after = scanner;
  after.skip_line();
  Scanner line({rest.data(), after.rest().data()}, plan.survey.delimiter);
  const std::int64_t cells = skip_row(line, plan.survey).cells;
  const bool like_data = fits(plan, cells) || line.fault() == Scanner::Fault::open_quote;
  const bool comment = rest.starts_with("# ")
                           ? !fits(plan, cells) || cells == 1 || plan.survey.delimiter == kBlanks
                           : !like_data && cells == 1;
  if (!comment) return false;
  if (comments++ == 0) first_comment_line = scanner.line();
  scanner = after;
  return true;
}

void Piece::store(const RowPlan& plan, const Field& field, std::string_view cell, float* row) {
  if (field.text >= 0) {
    TextCells& cells = texts[field.text];
    cells.ends.push_back(cells.text.append(cell).size());
  }
  if (field.slot < 0) return;
  float& value = row[field.slot];
  // Whatever follows a cell in memory ends a number, or else fails the test of its length.
  if (!cell.empty() &&
      read_plain_number(cell.data(), plan.cells.mark(), value) == cell.data() + cell.size() &&
      !plan.cells.may_be_missing(value)) {
    return;
  }
  const CellKind kind = plan.cells.read(cell, value);
  if (kind == CellKind::number) return;
  value = std::numeric_limits<float>::quiet_NaN();
  Tally& tally = tallies[field.slot];
  ++(kind == CellKind::missing  ? tally.missing
     : kind == CellKind::almost ? tally.almost
                                : tally.words);
  if (kind != CellKind::missing) tally.note_stray(cell, rows());
}

void Piece::parse_row(const RowPlan& plan, Scanner& scanner) {
  const std::int64_t line = scanner.line();
  numbers.resize(numbers.size() + plan.slots);
  float* const row = numbers.data() + numbers.size() - plan.slots;
  // In 1,2 the comma is the delimiter, though it may be the decimal mark within quotes.
  const char mark = plan.cells.mark() == plan.survey.delimiter ? kNoMark : plan.cells.mark();
  std::int64_t cells = 0;
  std::int64_t unnamed = 0;
  bool more = true;
  for (const Field& field : plan.fields) {
    ++cells;
    const char* const stop = field.slot >= 0 && field.text < 0
                                 ? read_plain_number(scanner.rest().data(), mark, row[field.slot])
                                 : nullptr;
    if (stop == nullptr || plan.cells.may_be_missing(row[field.slot]) || !scanner.skip_cell(stop)) {
      const std::string_view cell = next_value(scanner, plan.survey);
      if (field.must_be_empty && !cell.empty()) unnamed = cells;
      store(plan, field, cell, row);
    }
    more = scanner.next_cell();
    if (!more) break;
  }
  if (more) cells += skip_row(scanner, plan.survey).cells;
  if (scanner.fault() != Scanner::Fault::none) return;
  if (!fits(plan, cells)) reject_ragged(plan, cells, line);
  if (unnamed > 0) {
    plan.source.reject(
        fmt::format("column {0} has a value on line {1}, but no name in the header, on line {2}; "
                    "name it, or in training give --drop V{0}",
                    unnamed, line, plan.survey.first_line));
  }
  lines.push_back(line);
}

void Piece::parse(const RowPlan& plan, Scanner scanner, const char* limit, bool last) {
  const Scanner first = scanner;
  numbers.clear();
  tallies.assign(plan.slots, {});
  texts.assign(plan.texts, {});
  lines.clear();
  empty_rows = comments = first_comment_line = 0;
  last_row = {};

  // In a single column an empty line is a missing cell.
  const bool skips_empty_lines = plan.fields.size() > 1;
  while (scanner.rest().data() < limit) {
    if ((skips_empty_lines && scanner.skip_empty_line()) || skip_comment(plan, scanner)) continue;
    const char* const start = scanner.rest().data();
    bool empty = false;
    if (!skips_empty_lines || needs_a_look(plan, scanner.rest())) {
      Scanner ahead = scanner;
      empty = next_value(ahead, plan.survey).empty();
      if (empty) {
        ahead = scanner;
        const RowShape shape = skip_row(ahead, plan.survey);
        empty = shape.empty && ahead.fault() == Scanner::Fault::none;
        if (empty && !fits(plan, shape.cells)) {
          scanner = ahead;
          continue;
        }
      }
    }
    parse_row(plan, scanner);
    // Parsing the rows before it again is the simplest way to take back half a row.
    if (scanner.fault() == Scanner::Fault::open_quote && !last)
      return parse(plan, first, start, last);
    scanner.check(plan.source);
    empty_rows = empty ? empty_rows + 1 : 0;
    if (!empty) last_row = {start, scanner.rest().data()};
  }
  end = scanner.rest().data();
  end_line = scanner.line();
}

}  // namespace cpn::detail

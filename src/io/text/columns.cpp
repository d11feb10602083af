#include "io/text/columns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text/names.hpp"

namespace cpn::detail {
namespace {

[[noreturn]] void reject_absent(const RowPlan& plan, std::span<const PlannedColumn> columns,
                                const std::string& name) {
  constexpr std::size_t kShown = 20;
  std::string list;
  for (const PlannedColumn& column : columns.first(std::min(kShown, columns.size()))) {
    list += (list.empty() ? "" : ", ") + quote(column.name);
  }
  if (columns.size() > kShown) list += fmt::format(" and {} more", columns.size() - kShown);
  plan.source.reject(
      fmt::format("it has no column {}; {} {}", quote(name),
                  plan.survey.has_header
                      ? fmt::format("its header, on line {},", plan.survey.first_line) + " has"
                      : "it has no header, so its columns are",
                  list));
}

std::vector<PlannedColumn> name_columns(const RowPlan& plan, ColumnUse use, NameIndex& index) {
  const std::vector<std::string>& names = plan.survey.names;
  std::vector<PlannedColumn> columns;
  for (const std::string& name : names) {
    const bool repeated = !name.empty() && !index.add(name, std::ssize(columns));
    columns.push_back({.name = name, .named = !name.empty(), .repeated = repeated, .use = use});
  }
  for (std::int64_t c = 0; c < std::ssize(columns); ++c) {
    if (columns[c].named) continue;
    columns[c].name = fmt::format("V{}", c + 1);
    while (!index.add(columns[c].name, c)) columns[c].name += '_';
  }
  return columns;
}

/// A name may stand twice only if nothing is kept of it.
void drop_repeats(const RowPlan& plan, const NameIndex& index, std::span<PlannedColumn> columns) {
  for (PlannedColumn& column : columns) {
    if (!column.repeated) continue;
    column.use = columns[index.find(column.name).value()].use;
    if (column.use == ColumnUse::drop) continue;
    plan.source.reject(
        fmt::format("its header, on line {}, has {} twice; rename one, or give --no-header if "
                    "that line is data",
                    plan.survey.first_line, quote(column.name)));
  }
}

/// What to do about a stray cell.
std::string remedy(const RowPlan& plan, const PlannedColumn& column, std::string_view stray) {
  const char mark = plan.cells.mark();
  const char other = mark == ',' ? '.' : ',';
  if (is_number(stray, mark))
    return "it is beyond float32, so correct it or change the column's unit";
  if (is_number(stray, mark, true))
    return fmt::format("if its '{}' parts thousands, give --decimal {}", other, mark);
  if (is_number(stray, other))
    return fmt::format(
        "the table's decimal mark is '{}', so correct the cell, or give --decimal {}", mark, other);
  return fmt::format(
      "correct the cell, or give --missing {} if it marks a missing value{}", quote(stray),
      column.use == ColumnUse::automatic
          ? fmt::format(", or --drop {0} or --id {0} if it is no input", quote(column.name))
          : "");
}

}  // namespace

std::vector<PlannedColumn> plan_columns(const DataTableOptions& options, RowPlan& plan) {
  NameIndex index;
  std::vector<PlannedColumn> columns = name_columns(plan, options.others, index);
  // pandas gives its index this name once it has read it back.
  bool row_names = plan.survey.has_header && (!columns[0].named || columns[0].name == "Unnamed: 0");
  for (const ColumnRequest& request : options.columns) {
    const auto found = index.find(request.name);
    if (!found && request.required) reject_absent(plan, columns, request.name);
    if (!found) continue;
    columns[*found].use = request.use;
    columns[*found].named = true;
    row_names &= *found != 0;
  }
  drop_repeats(plan, index, columns);
  if (row_names) {
    columns[0].row_names = true;
    columns[0].use = ColumnUse::id;
  }

  // A value beyond the last name is what a ragged row looks like if lines end in a delimiter.
  plan.fewest_fields = std::ssize(columns);
  while (plan.survey.has_header && plan.fewest_fields > 1 &&
         !columns[plan.fewest_fields - 1].named) {
    PlannedColumn& column = columns[--plan.fewest_fields];
    column.use = ColumnUse::drop;
    column.field.must_be_empty = true;
  }
  for (PlannedColumn& column : columns) {
    const bool only_text = column.use == ColumnUse::text || column.use == ColumnUse::id;
    if (column.use != ColumnUse::drop && !only_text) column.field.slot = plan.slots++;
    if (column.use == ColumnUse::both || only_text) column.field.text = plan.texts++;
    plan.fields.push_back(column.field);
  }
  return columns;
}

char find_decimal_mark(const RowPlan& plan, Scanner scanner) {
  constexpr int kEnoughVotes = 1000;
  int points = 0;
  int commas = 0;
  std::string doubt;
  std::int64_t doubt_line = 0;
  while (!scanner.done() && points + commas < kEnoughVotes &&
         scanner.fault() == Scanner::Fault::none) {
    const std::int64_t line = scanner.line();
    if (scanner.rest().starts_with("# ")) {
      scanner.skip_line();
      continue;
    }
    std::size_t c = 0;
    do {
      const std::string_view cell = next_value(scanner, plan.survey);
      if (c >= plan.fields.size() || plan.fields[c++].slot < 0) continue;
      if (std::ranges::none_of(cell, [](char x) { return x == '.' || x == ','; })) continue;
      const bool point = is_number(cell, '.', true);
      const bool comma = is_number(cell, ',', true);
      // 1.234 is in doubt only between semicolons, which those who write 1,5 use.
      const bool usual = plan.survey.delimiter != ';' && cell.find(',') == std::string_view::npos;
      if (point != comma) {
        ++(point ? points : commas);
      } else if (point && (doubt.empty() || !usual) && doubt_line == 0) {
        doubt = cell;
        doubt_line = usual ? 0 : line;
      }
    } while (scanner.next_cell());
  }
  if (points + commas > 0) return commas > points ? ',' : '.';
  if (doubt_line > 0) {
    plan.source.reject(
        fmt::format("{} on line {} could have decimals or thousands, and no number near it shows "
                    "which; give --decimal . or --decimal ,",
                    quote(doubt), doubt_line));
  }
  return doubt.empty() ? kNoMark : '.';
}

ColumnKind judge_column(const RowPlan& plan, const PlannedColumn& column, const Tally& tally,
                        std::int64_t rows, std::int64_t line) {
  const std::int64_t strays = tally.almost + tally.words;
  const std::int64_t numbers = tally.numbers(rows);
  if (strays == 0) return numbers == 0 ? ColumnKind::empty : ColumnKind::numeric;
  // One word among numbers, such as "n.d.", is a marker however often it occurs.
  const bool meant = numbers + tally.almost >= tally.words || (numbers > 0 && !tally.varied);
  if (!meant && column.use != ColumnUse::numbers) return ColumnKind::text;
  plan.source.reject(fmt::format(
      "line {} has {} in column {}, where a number is expected{}; {}", line, quote(tally.stray),
      quote(column.name),
      strays == 1
          ? ""
          : fmt::format(" ({} of the column's {} cells are not numbers)", strays, strays + numbers),
      remedy(plan, column, tally.stray)));
}

}  // namespace cpn::detail

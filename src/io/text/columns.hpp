// What becomes of each column: planned from its name, and judged by its cells.
#pragma once

#include <string>
#include <vector>

#include "cpn/data_table.hpp"
#include "io/text/piece.hpp"

namespace cpn::detail {

struct PlannedColumn {
  std::string name = {};
  /// By the file or by a request. Other columns vanish if they have no values.
  bool named = false;
  /// Whether an earlier column has its name.
  bool repeated = false;
  bool row_names = false;
  ColumnUse use = ColumnUse::automatic;
  Field field = {};
};

/// One for each cell of a row. Fills in the plan's fields.
std::vector<PlannedColumn> plan_columns(const DataTableOptions& options, RowPlan& plan);

/// The decimal mark that most numbers in these rows show, or `kNoMark` if none has one. Rejects the
/// file if they all read both ways.
char find_decimal_mark(const RowPlan& plan, Scanner scanner);

/// Rejects a column of numbers with stray cells.
/// @param line of the first of those
ColumnKind judge_column(const RowPlan& plan, const PlannedColumn& column, const Tally& tally,
                        std::int64_t rows, std::int64_t line);

}  // namespace cpn::detail

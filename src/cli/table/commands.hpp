// What the command line can ask of a table, beside what it can ask of arrays.
#pragma once

#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cpn/table_rows.hpp"

namespace cpn::cli {

struct TableArguments {
  Path path;
  DataTableOptions reading;
  ColumnRoles roles;
  /// Whether --missing error was given.
  bool refuse_missing = false;
  TableOptions options;
  bool verbatim = false;
};

/// The arguments of a command that takes either arrays or a table.
template <class Arguments>
struct WithTable {
  Arguments common;
  TableArguments table;
};

void store_table(const StoreArguments& arguments, const TableArguments& table);
void train_table(const TrainArguments& arguments, const TableArguments& table);
void recall_table(const RecallArguments& arguments, const TableArguments& table);
void eval_table(const EvalArguments& arguments, const TableArguments& table);

}  // namespace cpn::cli

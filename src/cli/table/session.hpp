#pragma once

#include "cli/progress.hpp"
#include "cli/table/commands.hpp"

namespace cpn::cli {

/// The context of a command on a table, and the reading of that table.
class TableSession {
 public:
  TableSession(const MachineArguments& machine, const TableArguments& table);

  /// As the command line has them, with the context's threads.
  DataTableOptions reading() const;

  /// Shows the rows' notices, and holds them to --missing error.
  TableRows accept(TableRows rows) const;

  ProgressBar bar;
  Context context;

 private:
  const TableArguments& table_;
};

}  // namespace cpn::cli

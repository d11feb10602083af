#include "cli/table/session.hpp"

#include "cli/files.hpp"

namespace cpn::cli {

TableSession::TableSession(const MachineArguments& machine, const TableArguments& table)
    : bar(machine.quiet), context(machine.context), table_(table) {
  context.set_progress(bar.callback());
}

DataTableOptions TableSession::reading() const {
  DataTableOptions options = table_.reading;
  options.threads = context.threads();
  return options;
}

// Even under --quiet: a notice may be all that shows a table to have been misunderstood.
TableRows TableSession::accept(TableRows rows) const {
  if (table_.refuse_missing) rows.refuse_missing();
  for (const std::string& notice : rows.notices()) tell("note: " + notice + "\n");
  return rows;
}

}  // namespace cpn::cli

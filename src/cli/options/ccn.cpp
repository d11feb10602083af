// The options of cpn ccn.
#include "cli/ccn.hpp"
#include "cli/options/options.hpp"

namespace cpn::cli {
namespace {

void add_reading(Command command, CcnArguments& arguments) {
  add_csv(Group(command, "Reading CSV"), arguments.csv);
  add_machine(command, arguments.machine);
}

void add_ccn_store(Command ccn) {
  const Command command = ccn.add("store", "Give each distinct row of a table a neuron");
  auto& arguments = command.runs(ccn_store);
  const Group data(command, "Data");
  data.input("TABLE", arguments.table, "CSV with a header; each column is a zone").required();
  data.output("-o,--output", arguments.output, "The memory to write").required();
  const Option base =
      data.input("--add-to", arguments.memory, "A memory to start from; -o may be it");
  data.number("--neurons", arguments.options.neurons, "The most records; 0 sets no limit")
      .excludes(base);
  data.number("--tolerance", arguments.options.tolerance, "Symbols lie over twice this apart")
      .excludes(base);
  add_reading(command, arguments);
}

void add_ccn_recall(Command ccn) {
  const Command command = ccn.add("recall", "Complete each row of a table of cues");
  auto& arguments = command.runs(ccn_recall);
  const Group data(command, "Data");
  data.input("MEMORY", arguments.memory, "From ccn store").required();
  data.input("CUES", arguments.table, "CSV with some of its columns; empty cells are open")
      .required();
  data.output("-o,--output", arguments.output, "CSV: each cue's record, and how many tied")
      .shows("-");
  data.choice("--match", arguments.match, "all fields, the best record, or the first with any");
  add_verbatim(data, arguments.verbatim);
  add_reading(command, arguments);
}

void add_ccn_remove(Command ccn) {
  const Command command = ccn.add("remove", "Free the neurons of a table's rows");
  auto& arguments = command.runs(ccn_remove);
  const Group data(command, "Data");
  data.input("MEMORY", arguments.memory, "From ccn store").required();
  data.input("TABLE", arguments.table, "CSV with all of its columns").required();
  data.output("-o,--output", arguments.output, "The memory to write; may be MEMORY").required();
  add_reading(command, arguments);
}

}  // namespace

void add_ccn(Command program) {
  const Command ccn = program.add("ccn", "Recall whole records of a table from any part");
  ccn.needs_subcommand();
  add_ccn_store(ccn);
  add_ccn_recall(ccn);
  add_ccn_remove(ccn);
}

}  // namespace cpn::cli

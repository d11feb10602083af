// The options of cpn recall, eval and info.
#include "cli/options/options.hpp"

namespace cpn::cli {
namespace {

/// The options that only one kind of model takes. Which kind it is shows when the command runs.
struct Kinds {
  std::vector<Option> for_arrays;
  std::vector<Option> for_tables;

  void check(bool table_model, const TableArguments& table) const {
    if (table_model)
      return refuse_given(for_arrays, "is for a model of arrays, and this is a table's");
    refuse_given(for_tables, "is for a table's model, and this is one of arrays");
    refuse_marks(table);
  }
};

template <class Arguments>
struct Query : WithTable<Arguments> {
  Kinds kinds;
};

void recall_either(const Query<RecallArguments>& given) {
  const RecallArguments& arguments = given.common;
  // A pipe cannot be looked into, so there the queries tell.
  const bool table = file_kind(arguments.model) == FileKind::unknown
                         ? file_kind(arguments.queries) == FileKind::table
                         : TableModel::is_in(arguments.model);
  given.kinds.check(table, given.table);
  table ? recall_table(arguments, given.table) : recall(arguments);
}

void eval_either(const Query<EvalArguments>& given) {
  const bool table = !given.table.path.empty();
  if (!table && TableModel::is_in(given.common.model)) {
    throw InvalidArgument("the model is a table's, so give it a TABLE in place of --x");
  }
  given.kinds.check(table, given.table);
  table ? eval_table(given.common, given.table) : eval(given.common);
}

Kinds add_querying(Command command, QueryArguments& arguments, TableArguments& table) {
  const Group group(command, "Recall");
  group.number("-k", table.options.k, "Winners for each row; 1, or as a table's model has it");
  command.checks([&] { arguments.options.k = table.options.k.value_or(arguments.options.k); });
  group.choice("--blend", arguments.options.blend,
               "auto, proportional, inverse_distance or barycentric");
  add_missing(group, arguments.options.missing, table);
  const Option reverse =
      group.flag("--reverse", arguments.reverse, "Recall x from y, in a full network");
  std::vector<Option> for_arrays = add_thresholds(command, arguments.thresholds, true);
  for (const Option option : for_arrays) option.excludes(reverse);
  for_arrays.push_back(reverse);
  return {for_arrays, add_table_reading(command, table)};
}

}  // namespace

void add_recall(Command program) {
  const Command command = program.add("recall", "Answer each row of a table or an array");
  auto& query = command.runs(recall_either);
  RecallArguments& arguments = query.common;
  const Group data(command, "Data");
  data.input("MODEL", arguments.model, "From store or train").required();
  data.input("QUERIES", arguments.queries, "A table, or rows of x, or with --reverse of y")
      .required();
  const Option y =
      data.input("--y", arguments.y, "Rows of y, to recall from both halves of a full network");

  const Group out(command, "Results (.npy or .csv; - is CSV on standard output)");
  out.output("-o,--output", arguments.output, "Outputs or labels").shows("-");
  const Option class_scores = out.flag("--class-scores", arguments.class_scores,
                                       "Give each class's score in place of the label");
  out.number("--no-winner", arguments.no_winner, "The label of a row that no unit takes")
      .shows("-1");
  out.output("--winners", arguments.winners, "Each row's k units, best first");
  out.output("--scores", arguments.scores, "Those units' scores");
  out.output("--x-output", arguments.x_output, "A full network's x, whatever the cue");
  out.output("--y-output", arguments.y_output, "Its y or class scores, whatever the cue");
  query.kinds = add_querying(command, arguments, query.table);
  for (const char* name :
       {"--y", "--no-winner", "--winners", "--scores", "--x-output", "--y-output"}) {
    query.kinds.for_arrays.push_back(command.option(name));
  }
  const Group table(command, "A table's results (always CSV, with class scores and winners)");
  query.kinds.for_tables.push_back(add_columns(table, "--id", query.table.roles.ids,
                                               "Columns to copy; by default those of training"));
  query.kinds.for_tables.push_back(add_verbatim(table, query.table.verbatim));
  add_machine(command, arguments.machine);
  add_split(command, arguments.split);
  for (const char* other :
       {"--reverse", "--max-distance", "--max-angle", "--threshold", "--thresholds"}) {
    y.excludes(command.option(other));
  }
  class_scores.excludes(command.option("--reverse"));
}

void add_eval(Command program) {
  const Command command = program.add("eval", "Measure a model's accuracy or RMSE");
  auto& query = command.runs(eval_either);
  EvalArguments& arguments = query.common;
  const Group data(command, "Data");
  data.input("MODEL", arguments.model, "From store or train").required();
  const Option table = data.input("TABLE", query.table.path, "With the inputs and the targets");
  const Option x =
      data.input("--x", arguments.x, "Or an array of inputs, one to a row").excludes(table);
  data.input("--y", arguments.y, "Their true outputs or labels; x for an autoassociative model")
      .excludes(table);
  data.flag("--labels", arguments.labels, "Fail unless the model has classes").excludes(table);
  command.checks([=] {
    if (!table.given() && !x.given()) throw InvalidArgument("a TABLE or --x is required");
  });
  data.flag("--json", arguments.json, "Print one JSON object");
  query.kinds = add_querying(command, arguments, query.table);
  add_machine(command, arguments.machine);
}

void add_info(Command program) {
  const Command command = program.add("info", "Describe a model, or this machine's backends");
  auto& arguments = command.runs(info);
  const Group data(command, "Data");
  data.input("MODEL", arguments.model, "A model to check and describe");
  data.flag("--json", arguments.json, "Print one JSON object");
  add_machine(command, arguments.machine);
}

}  // namespace cpn::cli

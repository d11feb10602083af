// The options of cpn recall, eval and info.
#include "cli/options/options.hpp"

namespace cpn::cli {
namespace {

void add_querying(Command command, QueryArguments& arguments) {
  const Group group(command, "Recall");
  group.number("-k", arguments.options.k, "Winners for each row");
  group.choice("--blend", arguments.options.blend,
               "auto, proportional, inverse_distance or barycentric");
  group.choice("--missing", arguments.options.missing, "What NaN means: error or mask");
  const Option reverse =
      group.flag("--reverse", arguments.reverse, "Recall x from y, in a full network");
  for (const Option option : add_thresholds(command, arguments.thresholds, true)) {
    option.excludes(reverse);
  }
}

}  // namespace

void add_recall(Command program) {
  const Command command = program.add("recall", "Answer each row of an array");
  auto& arguments = command.runs(recall);
  const Group data(command, "Data");
  data.input("MODEL", arguments.model, "From store or train").required();
  data.input("QUERIES", arguments.queries, "Rows of x, or with --reverse of y").required();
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
  add_querying(command, arguments);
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
  auto& arguments = command.runs(eval);
  const Group data(command, "Data");
  data.input("MODEL", arguments.model, "From store or train").required();
  data.input("--x", arguments.x, "Inputs, one to a row").required();
  data.input("--y", arguments.y, "Their true outputs or labels; x for an autoassociative model");
  data.flag("--labels", arguments.labels, "Fail unless the model has classes");
  data.flag("--json", arguments.json, "Print one JSON object");
  add_querying(command, arguments);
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

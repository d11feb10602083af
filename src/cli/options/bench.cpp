// The options of cpn bench.
#include "cli/bench/command.hpp"
#include "cli/options/options.hpp"

namespace cpn::cli {

void add_bench(Command program) {
  const Command command = program.add("bench", "Time and verify recalls on this machine");
  auto& arguments = command.runs(benchmark);
  const Group cases(command, "Cases");
  const Option shape = cases.list("--shape", "NxHxD", arguments.shapes, bench::Shape::parse,
                                  "Rows x units x dim, in place of the standard shapes");
  cases.choice("--data", arguments.source, bench::kSourceNames).needs(shape);
  cases.choice("--task", arguments.task, bench::kTaskNames).needs(shape);
  cases.text("--only", "TEXT", "The cases whose names hold this",
             [&](const std::string& given) { arguments.only = given; });
  cases.list("-k", "N", arguments.ks, parse_number<std::int64_t>, "Winners for each row")
      .shows("1,3");
  cases.number("--outputs", arguments.outputs, "The width of y; 0 finds winners and scores only");
  cases.number("--scale", arguments.scale, "Shrink rows and units by this, in (0, 1]");
  cases.number("--seed", arguments.seed, "Decides the data");
  cases.flag("--list", arguments.list, "Name the cases, and stop");

  const Group runs(command, "Runs");
  const Option batches = runs.choice("--batches", arguments.batches, kBatchesNames);
  const Option direct =
      runs.flag("--direct", arguments.direct, "Also run the direct float32 search");
  runs.flag("--sweep", arguments.sweep, "Run every CUDA tuning, and name the fastest")
      .excludes(batches)
      .excludes(direct);
  runs.number("--seconds", arguments.seconds, "Repeat each case for at least this long");
  runs.flag("--check", arguments.check, "Verify without timing");
  runs.flag("--json", arguments.json, "Print one JSON object in place of the table");
  runs.output("-o,--output", arguments.output, "Write the JSON to a file as well");
  add_machine(command, arguments.machine);
}

}  // namespace cpn::cli

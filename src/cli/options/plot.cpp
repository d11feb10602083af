// cpn plot.
#include "cpn/plot.hpp"

#include "cli/files.hpp"
#include "cli/options/options.hpp"
#include "cpn/any_model.hpp"

namespace cpn::cli {
namespace {

struct PlotArguments {
  Path model;
  Path output;
  PlotOptions options;
};

void plot(const PlotArguments& arguments) {
  const Path output = arguments.output.empty() ? kStandardOutput : arguments.output;
  if (output.has_extension() && output.extension() != ".svg") {
    throw InvalidArgument(
        fmt::format("a plot is an SVG file, so '{}' must end in .svg", output.string()));
  }
  check_files({arguments.model}, {output});
  const AnyModel model = load_any(arguments.model);
  if (const auto* table = std::get_if<TableModel>(&model)) {
    write_plot(output, *table, arguments.options);
  } else if (const auto* network = std::get_if<Network>(&model)) {
    write_plot(output, *network, arguments.options);
  } else {
    throw InvalidArgument(
        fmt::format("'{}' is a CCN memory, which has no map", arguments.model.string()));
  }
}

}  // namespace

void add_plot(Command program) {
  const Command command = program.add("plot", "Draw a map's classes, hits, U-matrix and weights");
  auto& arguments = command.runs(plot);
  const Group data(command, "Data");
  data.input("MODEL", arguments.model, "From train --map").required();
  data.output("-o,--output", arguments.output, "The SVG file to write").shows("-");
  data.list("--planes", "COLUMN", arguments.options.planes, std::identity(),
            "The inputs, targets or classes to draw; by default, the six inputs that vary most")
      .repeats();
}

}  // namespace cpn::cli

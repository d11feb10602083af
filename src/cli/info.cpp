// cpn info: a model, or without one, this machine.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/ccn.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cpn/any_model.hpp"

namespace cpn::cli {
namespace {

Report describe_units(const Network& network) {
  Report report;
  report.add("units", network.units());
  report.add("live_units", network.live_units());
  if (const Map map = network.map(); map.given()) {
    report.add("map", fmt::format("{}x{}", map.width, map.height));
    report.add("topology", std::string(name_of(map.topology)));
    report.add("toroidal", map.toroidal);
  }
  report.add("inputs", network.inputs());
  report.add("outputs", network.outputs());
  report.add("activation", std::string(name_of(network.activation())));
  return report;
}

Report describe(const Network& network) {
  const auto is_set = [](float threshold) { return !std::isnan(threshold); };
  Report report = describe_units(network);
  report.add("autoassociative", network.autoassociative());
  report.add("full", network.full());
  if (network.full()) report.add("balance", double{network.balance()});
  report.add("thresholds", std::int64_t{std::ranges::count_if(network.thresholds(), is_set)});
  report.add("classes", std::vector(network.classes().begin(), network.classes().end()));
  return report;
}

Report describe(const TableModel& model) {
  const Network& network = model.network();
  const Schema& schema = model.schema();
  Report report = describe_units(network);
  report.add("columns", schema.inputs);
  report.add("targets", schema.targets);
  report.add("classes", schema.classes);
  report.add("ids", schema.ids);
  report.add("missing", schema.missing);
  report.add("scaling", std::string(name_of(model.scaling())));
  report.add("winners_on", std::string(name_of(network.full() ? WinnersOn::xy : WinnersOn::x)));
  if (network.full()) report.add("balance", double{network.balance()});
  report.add("k", model.k());
  report.add("blend", std::string(name_of(model.blend())));
  report.add("max_distance", double{model.domain().max_distance});
  report.add("min_observed", model.domain().min_observed);
  return report;
}

Report describe(const Context& context) {
  Report report;
  report.add("version", std::string(version()));
  report.add("backend", context.description());
  report.add("threads", std::int64_t{context.threads()});
  report.add("simd_targets", simd_targets());
  report.add("gpus", std::int64_t{cuda_device_count()});
  return report;
}

}  // namespace

void info(const InfoArguments& arguments) {
  const Report report = arguments.model.empty()
                            ? describe(Context(arguments.machine.context))
                            : std::visit([](const auto& model) { return describe(model); },
                                         load_any(arguments.model));
  report.print(arguments.json);
}

}  // namespace cpn::cli

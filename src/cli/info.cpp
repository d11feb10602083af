// cpn info: a model, or without one, this machine.
#include <algorithm>
#include <cmath>

#include "cli/ccn.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cpn/any_model.hpp"

namespace cpn::cli {
namespace {

Report describe(const Network& network) {
  const auto is_set = [](float threshold) { return !std::isnan(threshold); };
  Report report;
  report.add("units", network.units());
  report.add("live_units", network.live_units());
  report.add("inputs", network.inputs());
  report.add("outputs", network.outputs());
  report.add("activation", std::string(name_of(network.activation())));
  report.add("autoassociative", network.autoassociative());
  report.add("full", network.full());
  if (network.full()) report.add("balance", double{network.balance()});
  report.add("thresholds", std::int64_t{std::ranges::count_if(network.thresholds(), is_set)});
  report.add("classes", std::vector(network.classes().begin(), network.classes().end()));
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

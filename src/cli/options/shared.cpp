// Options that several commands have.
#include "cli/options/options.hpp"

namespace cpn::cli {

void add_machine(Command command, MachineArguments& arguments) {
  ContextOptions& context = arguments.context;
  const Group group(command, "Machine (these change the time, never the answer)");
  group
      .text("--device", "NAME", "auto, cpu, cuda, cuda:N, cuda:N,M,... or reference",
            [&](const std::string& given) { context.device = given; })
      .shows(context.device);
  group.number("--threads", context.threads, "CPU threads; 0 takes all that are available");
  group.number("--memory-budget", context.memory_budget, "The most scratch memory, such as 256M")
      .in_bytes()
      .shows(fmt::format("{}M", context.memory_budget >> 20));
  group.choice("--search", context.search, "auto, screen or direct");
  group.flag("-q,--quiet", arguments.quiet, "No progress bar and no summary");
}

void add_split(Command command, Split& split) {
  Group(command, "Under mpirun or srun (what each rank takes)")
      .choice("--split", split, kSplitNames);
}

std::vector<Option> add_thresholds(Command command, ThresholdArguments& arguments,
                                   bool for_each_unit) {
  const Group group(command, "Thresholds (outside its own, a unit cannot win a recall from x)");
  std::vector options = {
      group.number("--max-distance", arguments.distance, "For euclidean: the greatest distance"),
      group.number("--max-angle", arguments.degrees, "For cosine: the greatest angle, in degrees"),
      group.number("--threshold", arguments.score, "The worst score that may win; nan for none")};
  if (for_each_unit) {
    options.push_back(group.input("--thresholds", arguments.file, "That score for each unit"));
  }
  for (std::size_t one = 0; one < options.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) options[one].excludes(options[other]);
  }
  return options;
}

Option add_verbatim(const Group& group, bool& verbatim) {
  return group.flag("--verbatim", verbatim, "Put no ' before text that looks like a formula");
}

std::vector<Option> add_csv(const Group& group, CsvOptions& options) {
  const auto take_delimiter = [&options](const std::string& given) {
    if (given.size() != 1 && given != "tab" && given != "space") {
      throw InvalidArgument(fmt::format("'{}' is neither one character, tab nor space", given));
    }
    options.delimiter = given == "tab" ? '\t' : given == "space" ? ' ' : given.front();
  };
  const auto take_encoding = [&options](const std::string& given) { options.encoding = given; };
  return {group.text("--delimiter", "CHAR", "A character, tab or space; by default the file's own",
                     take_delimiter),
          group.text("--encoding", "NAME", "Such as CP1252 or UTF-16", take_encoding)
              .shows(options.encoding)};
}

}  // namespace cpn::cli

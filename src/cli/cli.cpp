// The command line: its options, their help, and the exit status. CLI11 stays in this file.
#include "cli/cli.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <sstream>

#include "cli/bench/command.hpp"
#include "cli/ccn.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"

namespace cpn::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

/// Decimal and in range. CLI11's own conversions would read 010 as 8, and -1 as a huge seed.
template <class T>
T parse_number(const std::string& text) {
  T value = {};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  if constexpr (std::integral<T>) {
    throw InvalidArgument(fmt::format("'{}' is not a whole number in range", text));
  } else {
    throw InvalidArgument(fmt::format("'{}' is not a number in range, such as 0.25", text));
  }
}

std::string spell(const Schedule& schedule) {
  if (schedule.decay == Decay::constant) return fmt::format("{}", schedule.start);
  if (schedule.decay == Decay::inverse_wins) return std::string(name_of(schedule.decay));
  return fmt::format("{}:{}:{}", name_of(schedule.decay), schedule.start, schedule.end);
}

/// Declares the options of one heading of a command's help. Each shows its variable's first value
/// as its default.
class Group {
 public:
  Group(CLI::App& command, std::string heading) : command_(command), heading_(std::move(heading)) {}

  CLI::Option* text(const std::string& name, const std::string& kind, const std::string& help,
                    const std::function<void(const std::string&)>& take) {
    const auto callback = [name, take](const CLI::results_t& values) {
      try {
        take(values.front());
      } catch (const InvalidArgument& error) {
        throw CLI::ValidationError(name, error.what());
      }
      return true;
    };
    return command_.add_option(name, CLI::callback_t(callback), help)
        ->type_name(kind)
        ->group(heading_);
  }

  CLI::Option* flag(const std::string& name, bool& value, const std::string& help) {
    return command_.add_flag(name, value, help)->group(heading_);
  }

  CLI::Option* input(const std::string& name, Path& path, const std::string& help) {
    return file(name, path, help, kStandardInput);
  }
  CLI::Option* output(const std::string& name, Path& path, const std::string& help) {
    return file(name, path, help, kStandardOutput);
  }

  template <class T>
  CLI::Option* number(const std::string& name, T& value, const std::string& help) {
    return text(name, "N", help,
                [&value](const std::string& given) { value = parse_number<T>(given); })
        ->default_str(fmt::format("{}", value));
  }
  template <class T>
  CLI::Option* number(const std::string& name, std::optional<T>& value, const std::string& help) {
    return text(name, "N", help,
                [&value](const std::string& given) { value = parse_number<T>(given); });
  }

  template <class Choice>
  CLI::Option* choice(const std::string& name, Choice& value, const std::string& help) {
    return text(name, "NAME", help,
                [&value](const std::string& given) { value = parse<Choice>(given); })
        ->default_str(std::string(name_of(value)));
  }

  /// For a choice that the library does not name.
  template <class Choice, std::size_t kCount>
  CLI::Option* choice(const std::string& name, Choice& value,
                      const std::array<std::string_view, kCount>& names) {
    const std::string list = fmt::format("{}", fmt::join(names, ", "));
    const auto take = [&value, &names, list](const std::string& given) {
      const auto found = std::ranges::find(names, given);
      if (found == names.end())
        throw InvalidArgument(fmt::format("'{}' is none of {}", given, list));
      value = static_cast<Choice>(found - names.begin());
    };
    return text(name, "NAME", list, take)
        ->default_str(std::string(names[static_cast<std::size_t>(value)]));
  }

  /// Items with commas between them.
  template <class T, class Parse>
  CLI::Option* list(const std::string& name, const std::string& kind, std::vector<T>& values,
                    Parse parse_item, const std::string& help) {
    return text(name, kind + ",...", help, [&values, parse_item](const std::string& given) {
      std::istringstream items(given + ",");
      for (std::string item; std::getline(items, item, ',');) values.push_back(parse_item(item));
    });
  }

  template <class Rate>
  CLI::Option* schedule(const std::string& name, Rate& value, const std::string& help) {
    return text(name, "RATE", help,
                [&value](const std::string& given) { value = Schedule::parse(given); });
  }

 private:
  CLI::Option* file(const std::string& name, Path& path, const std::string& help,
                    const char* dash) {
    return text(name, "FILE", help, [&path, dash](const std::string& given) {
      if (given.empty()) throw InvalidArgument("the file name is empty");
      path = given == "-" ? dash : given;
    });
  }

  CLI::App& command_;
  std::string heading_;
};

void add_machine(CLI::App& command, MachineArguments& arguments) {
  ContextOptions& context = arguments.context;
  Group group(command, "Machine (these change the time, never the answer)");
  group
      .text("--device", "NAME", "auto, cpu, cuda, cuda:N or reference",
            [&](const std::string& given) { context.device = given; })
      ->default_str(context.device);
  group.number("--threads", context.threads, "CPU threads; 0 takes all that are available");
  group.number("--memory-budget", context.memory_budget, "The most scratch memory, such as 256M")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE")
      ->default_str(fmt::format("{}M", context.memory_budget >> 20));
  group.choice("--search", context.search, "auto, screen or direct");
  group.flag("-q,--quiet", arguments.quiet, "No progress bar and no summary");
}

/// @return the options, which exclude each other
std::vector<CLI::Option*> add_thresholds(CLI::App& command, ThresholdArguments& arguments,
                                         bool for_each_unit) {
  Group group(command, "Thresholds (outside its own, a unit cannot win a recall from x)");
  std::vector options = {
      group.number("--max-distance", arguments.distance, "For euclidean: the greatest distance"),
      group.number("--max-angle", arguments.degrees, "For cosine: the greatest angle, in degrees"),
      group.number("--threshold", arguments.score, "The worst score that may win; nan for none")};
  if (for_each_unit) {
    options.push_back(group.input("--thresholds", arguments.file, "That score for each unit"));
  }
  for (CLI::Option* one : options) {
    for (CLI::Option* other : options) {
      if (one != other) one->excludes(other);
    }
  }
  return options;
}

/// @param options StoreOptions or TrainOptions
template <class Options>
void add_learning(CLI::App& command, LearnArguments& arguments, Options& options) {
  Group data(command, "Data");
  data.input("--x", arguments.x, "Inputs, one to a row")->required();
  auto* y = data.input("--y", arguments.y, "Their outputs; without it, each row is its own");
  data.flag("--labels", arguments.labels, "Take y's whole numbers as classes")->needs(y);
  data.output("-o,--output", arguments.model, "The model to write")->required();

  Group network(command, "Network");
  network.choice("--activation", options.activation, "euclidean, cosine or dot");
  network.choice("--missing", options.missing, "What NaN means: error or mask");
  auto* full = network.flag("--full", options.full, "Also recall x from y");
  network.number("--balance", options.balance, "The weight of y beside x, in (0, 1)")->needs(full);
}

void add_querying(CLI::App& command, QueryArguments& arguments) {
  Group group(command, "Recall");
  group.number("-k", arguments.options.k, "Winners for each row");
  group.choice("--blend", arguments.options.blend,
               "auto, proportional, inverse_distance or barycentric");
  group.choice("--missing", arguments.options.missing, "What NaN means: error or mask");
  auto* reverse = group.flag("--reverse", arguments.reverse, "Recall x from y, in a full network");
  for (CLI::Option* option : add_thresholds(command, arguments.thresholds, true)) {
    option->excludes(reverse);
  }
}

void add_store(CLI::App& app, StoreArguments& arguments) {
  CLI::App& command = *app.add_subcommand("store", "Make a unit of each pair, without training");
  add_learning(command, arguments, arguments.options);
  add_thresholds(command, arguments.thresholds, true);
  add_machine(command, arguments.machine);
}

void take_init(const std::string& given, TrainArguments& arguments) {
  try {
    arguments.options.init = parse<Start>(given);
  } catch (const InvalidArgument& error) {
    if (std::error_code absent; !std::filesystem::exists(given, absent)) {
      throw InvalidArgument(fmt::format("there is no such file, and {}", error.what()));
    }
    arguments.initial_instar = given;
  }
}

void add_train(CLI::App& app, TrainArguments& arguments) {
  CLI::App& command = *app.add_subcommand("train", "Learn a smaller set of units from the pairs");
  TrainOptions& options = arguments.options;
  add_learning(command, arguments, options);

  Group group(command, "Training");
  auto* units = group.number("--units", options.units, "The most hidden units");
  group.choice("--rule", options.rule, "batch, minibatch or online");
  group.number("--epochs", options.epochs, "The most passes over the rows");
  group
      .text("--init", "NAME|FILE", "kmeans++, rows, classes, unit_vectors, or an array of instars",
            [&](const std::string& given) { take_init(given, arguments); })
      ->default_str(std::string(name_of(options.init)));
  group.number("--seed", options.seed, "Decides every random draw");
  group.number("--tolerance", options.tolerance, "Stop at this output error; 0 never does");
  group.flag("--report", arguments.report, "Print each epoch's errors as CSV");
  auto* checkpoint = group.output("--checkpoint", options.checkpoint, "Save the state as it goes");
  group.number("--checkpoint-every", options.checkpoint_every, "Epochs between checkpoints")
      ->needs(checkpoint);
  group.flag("--resume", options.resume, "Go on from the checkpoint, if it exists")
      ->needs(checkpoint);
  auto* shuffle = group.flag("--no-shuffle{false}", options.shuffle,
                             "Online and minibatch: take the rows in order");
  auto* restart = group.flag("--no-restart-dead{false}", options.restart_dead,
                             "Batch and minibatch: leave units that win nothing");
  auto* batch_size = group.number("--batch-size", options.batch_size, "Minibatch: rows to a step");

  Group online(command,
               "Online rule (a RATE is 0.1, linear:FROM:TO, exponential:FROM:TO or inverse_wins)");
  const std::vector online_only = {
      online.schedule("--alpha", options.alpha, "Of the instars")
          ->default_str(spell(options.alpha)),
      online.schedule("--beta", options.beta, "Of the outstars")->default_str(spell(options.beta)),
      online.schedule("--alpha-y", options.alpha_y, "Of the instars for y, if not alpha")
          ->needs("--full"),
      online.schedule("--beta-x", options.beta_x, "Of the outstars for x, if not beta")
          ->needs("--full"),
      online.flag("--together", options.together, "Train both layers at once"),
      online.number("--conscience", options.conscience,
                    "Bench a unit above this multiple of its share of wins"),
      online.input("--init-outstar", arguments.initial_outstar, "An array of starting outstars")};
  add_thresholds(command, arguments.thresholds, false);
  add_machine(command, arguments.machine);

  command.callback([=, &arguments] {
    arguments.units_given = units->count() > 0;
    const Rule rule = arguments.options.rule;
    const auto check = [rule](const CLI::Option* option, bool applies, std::string_view rules) {
      if (applies || option->count() == 0) return;
      throw CLI::ValidationError(fmt::format("{} needs --rule {}; the {} rule would ignore it",
                                             option->get_name(), rules, name_of(rule)));
    };
    for (const CLI::Option* option : online_only) check(option, rule == Rule::online, "online");
    check(shuffle, rule != Rule::batch, "online or minibatch");
    check(restart, rule != Rule::online, "batch or minibatch");
    check(batch_size, rule == Rule::minibatch, "minibatch");
  });
}

void add_recall(CLI::App& app, RecallArguments& arguments) {
  CLI::App& command = *app.add_subcommand("recall", "Answer each row of an array");
  Group data(command, "Data");
  data.input("MODEL", arguments.model, "From store or train")->required();
  data.input("QUERIES", arguments.queries, "Rows of x, or with --reverse of y")->required();
  auto* y =
      data.input("--y", arguments.y, "Rows of y, to recall from both halves of a full network");

  Group out(command, "Results (.npy or .csv; - is CSV on standard output)");
  out.output("-o,--output", arguments.output, "Outputs or labels")->default_str("-");
  auto* class_scores = out.flag("--class-scores", arguments.class_scores,
                                "Give each class's score in place of the label");
  out.number("--no-winner", arguments.no_winner, "The label of a row that no unit takes")
      ->default_str("-1");
  out.output("--winners", arguments.winners, "Each row's k units, best first");
  out.output("--scores", arguments.scores, "Those units' scores");
  out.output("--x-output", arguments.x_output, "A full network's x, whatever the cue");
  out.output("--y-output", arguments.y_output, "Its y or class scores, whatever the cue");
  add_querying(command, arguments);
  add_machine(command, arguments.machine);
  y->excludes("--reverse", "--max-distance", "--max-angle", "--threshold", "--thresholds");
  class_scores->excludes("--reverse");
}

void add_eval(CLI::App& app, EvalArguments& arguments) {
  CLI::App& command = *app.add_subcommand("eval", "Measure a model's accuracy or RMSE");
  Group data(command, "Data");
  data.input("MODEL", arguments.model, "From store or train")->required();
  data.input("--x", arguments.x, "Inputs, one to a row")->required();
  data.input("--y", arguments.y, "Their true outputs or labels; x for an autoassociative model");
  data.flag("--labels", arguments.labels, "Fail unless the model has classes");
  data.flag("--json", arguments.json, "Print one JSON object");
  add_querying(command, arguments);
  add_machine(command, arguments.machine);
}

void add_info(CLI::App& app, InfoArguments& arguments) {
  CLI::App& command = *app.add_subcommand("info", "Describe a model, or this machine's backends");
  Group data(command, "Data");
  data.input("MODEL", arguments.model, "A model to check and describe");
  data.flag("--json", arguments.json, "Print one JSON object");
  add_machine(command, arguments.machine);
}

void add_bench(CLI::App& app, BenchArguments& arguments) {
  CLI::App& command = *app.add_subcommand("bench", "Time and verify recalls on this machine");
  Group cases(command, "Cases");
  auto* shape = cases.list("--shape", "NxHxD", arguments.shapes, bench::Shape::parse,
                           "Rows x units x dim, in place of the standard shapes");
  cases.choice("--data", arguments.source, bench::kSourceNames)->needs(shape);
  cases.choice("--task", arguments.task, bench::kTaskNames)->needs(shape);
  cases.text("--only", "TEXT", "The cases whose names hold this",
             [&](const std::string& given) { arguments.only = given; });
  cases.list("-k", "N", arguments.ks, parse_number<std::int64_t>, "Winners for each row")
      ->default_str("1,3");
  cases.number("--outputs", arguments.outputs, "The width of y; 0 finds winners and scores only");
  cases.number("--scale", arguments.scale, "Shrink rows and units by this, in (0, 1]");
  cases.number("--seed", arguments.seed, "Decides the data");
  cases.flag("--list", arguments.list, "Name the cases, and stop");

  Group runs(command, "Runs");
  auto* batches = runs.choice("--batches", arguments.batches, kBatchesNames);
  auto* direct = runs.flag("--direct", arguments.direct, "Also run the direct float32 search");
  runs.flag("--sweep", arguments.sweep, "Run every CUDA tuning, and name the fastest")
      ->excludes(batches, direct);
  runs.number("--seconds", arguments.seconds, "Repeat each case for at least this long");
  runs.flag("--check", arguments.check, "Verify without timing");
  runs.flag("--json", arguments.json, "Print one JSON object in place of the table");
  runs.output("-o,--output", arguments.output, "Write the JSON to a file as well");
  add_machine(command, arguments.machine);
}

void add_table(CLI::App& command, CcnArguments& arguments) {
  Group group(command, "Reading CSV");
  group.text("--delimiter", "CHAR", "A character or tab; by default the header's , ; | or tab",
             [&](const std::string& given) {
               if (given.size() != 1 && given != "tab") {
                 throw InvalidArgument(fmt::format("'{}' is neither one character nor tab", given));
               }
               arguments.csv.delimiter = given == "tab" ? '\t' : given.front();
             });
  group
      .text("--encoding", "NAME", "Such as CP1252 or UTF-16",
            [&](const std::string& given) { arguments.csv.encoding = given; })
      ->default_str(arguments.csv.encoding);
  add_machine(command, arguments.machine);
}

CLI::App& add_ccn(CLI::App& app, CcnArguments& arguments) {
  CLI::App& ccn = *app.add_subcommand("ccn", "Recall whole records of a table from any part");
  ccn.require_subcommand(1);

  CLI::App& store = *ccn.add_subcommand("store", "Give each distinct row of a table a neuron");
  Group storing(store, "Data");
  storing.input("TABLE", arguments.table, "CSV with a header; each column is a zone")->required();
  storing.output("-o,--output", arguments.output, "The memory to write")->required();
  auto* base = storing.input("--add-to", arguments.memory, "A memory to start from; -o may be it");
  storing.number("--neurons", arguments.options.neurons, "The most records; 0 sets no limit")
      ->excludes(base);
  storing.number("--tolerance", arguments.options.tolerance, "Symbols lie over twice this apart")
      ->excludes(base);

  CLI::App& recall = *ccn.add_subcommand("recall", "Complete each row of a table of cues");
  Group recalling(recall, "Data");
  recalling.input("MEMORY", arguments.memory, "From ccn store")->required();
  recalling.input("CUES", arguments.table, "CSV with some of its columns; empty cells are open")
      ->required();
  recalling.output("-o,--output", arguments.output, "CSV: each cue's record, and how many tied")
      ->default_str("-");
  recalling.choice("--match", arguments.match,
                   "all fields, the best record, or the first with any");
  recalling.flag("--verbatim", arguments.verbatim,
                 "Put no ' before text that looks like a formula");

  CLI::App& remove = *ccn.add_subcommand("remove", "Free the neurons of a table's rows");
  Group removing(remove, "Data");
  removing.input("MEMORY", arguments.memory, "From ccn store")->required();
  removing.input("TABLE", arguments.table, "CSV with all of its columns")->required();
  removing.output("-o,--output", arguments.output, "The memory to write; may be MEMORY")
      ->required();

  for (CLI::App* command : {&store, &recall, &remove}) add_table(*command, arguments);
  return ccn;
}

/// Help without the lists of which options need and exclude which.
class BriefHelp : public CLI::Formatter {
 public:
  BriefHelp() { column_width(kHelpColumn); }

  std::string make_option_name(const CLI::Option* option, bool positional) const override {
    const std::string name = Formatter::make_option_name(option, positional);
    return name.substr(0, name.find('{'));
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 || option->get_positional() ? ""
                                                                    : " " + option->get_type_name();
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    if (option->get_required() && option->nonpositional()) text += " (required)";
    if (option->get_type_size() > 0 && !option->get_default_str().empty()) {
      text += " [" + option->get_default_str() + "]";
    }
    return text;
  }

 private:
  static constexpr int kHelpColumn = 26;
};

int dispatch(int argc, const char* const* argv) {
  CLI::App app("Counterpropagation networks and associative memories, exact on CPUs and GPUs.",
               "cpn");
  app.formatter(std::make_shared<BriefHelp>());
  app.footer("Arrays are .npy, IDX, .fvecs, .ivecs or .bvecs files, gzipped or not.");
  app.set_version_flag("--version", fmt::format("cpn {}", version()));
  app.require_subcommand(0, 1);

  StoreArguments storing;
  TrainArguments training;
  RecallArguments recalling;
  EvalArguments evaluating;
  InfoArguments describing;
  BenchArguments timing;
  add_store(app, storing);
  add_train(app, training);
  add_recall(app, recalling);
  add_eval(app, evaluating);
  add_info(app, describing);
  CcnArguments records;
  const CLI::App& ccn = add_ccn(app, records);
  add_bench(app, timing);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text, text);
    print(text.str());
    return 0;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    tell(fmt::format("cpn: {}\nSee `cpn {}--help`.\n", error.what(),
                     chosen.empty() ? "" : chosen.front()->get_name() + " "));
    return kBadUsage;
  }

  if (app.get_subcommands().empty()) {
    tell(app.help());
    return kBadUsage;
  }
  if (app.got_subcommand("store")) store(storing);
  if (app.got_subcommand("train")) train(training);
  if (app.got_subcommand("recall")) recall(recalling);
  if (app.got_subcommand("eval")) eval(evaluating);
  if (app.got_subcommand("info")) info(describing);
  if (ccn.got_subcommand("store")) ccn_store(records);
  if (ccn.got_subcommand("recall")) ccn_recall(records);
  if (ccn.got_subcommand("remove")) ccn_remove(records);
  if (app.got_subcommand("bench")) benchmark(timing);
  return 0;
}

}  // namespace

int run(int argc, const char* const* argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    tell("cpn: out of memory\n");
  } catch (const std::exception& error) {
    tell(fmt::format("cpn: {}\n", error.what()));
  }
  return kFailed;
}

}  // namespace cpn::cli

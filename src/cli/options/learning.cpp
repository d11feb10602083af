// The options of cpn store and cpn train.
#include "cli/options/options.hpp"

namespace cpn::cli {
namespace {

std::string spell(const Schedule& schedule) {
  if (schedule.decay == Decay::constant) return fmt::format("{}", schedule.start);
  if (schedule.decay == Decay::inverse_wins) return std::string(name_of(schedule.decay));
  return fmt::format("{}:{}:{}", name_of(schedule.decay), schedule.start, schedule.end);
}

template <class Rate>
Option add_rate(const Group& group, const std::string& name, Rate& value, const std::string& help) {
  return group.text(name, "RATE", help,
                    [&value](const std::string& given) { value = Schedule::parse(given); });
}

/// @param options StoreOptions or TrainOptions
template <class Options>
void add_learning(Command command, LearnArguments& arguments, Options& options) {
  const Group data(command, "Data");
  data.input("--x", arguments.x, "Inputs, one to a row").required();
  const Option y = data.input("--y", arguments.y, "Their outputs; without it, each row is its own");
  data.flag("--labels", arguments.labels, "Take y's whole numbers as classes").needs(y);
  data.output("-o,--output", arguments.model, "The model to write").required();

  const Group network(command, "Network");
  network.choice("--activation", options.activation, "euclidean, cosine or dot");
  network.choice("--missing", options.missing, "What NaN means: error or mask");
  const Option full = network.flag("--full", options.full, "Also recall x from y");
  network.number("--balance", options.balance, "The weight of y beside x, in (0, 1)").needs(full);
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

}  // namespace

void add_store(Command program) {
  const Command command = program.add("store", "Make a unit of each pair, without training");
  auto& arguments = command.runs(store);
  add_learning(command, arguments, arguments.options);
  add_thresholds(command, arguments.thresholds, true);
  add_machine(command, arguments.machine);
}

void add_train(Command program) {
  const Command command = program.add("train", "Learn a smaller set of units from the pairs");
  auto& arguments = command.runs(train);
  TrainOptions& options = arguments.options;
  add_learning(command, arguments, options);

  const Group group(command, "Training");
  const Option units = group.number("--units", options.units, "The most hidden units");
  group.choice("--rule", options.rule, "batch, minibatch or online");
  group.number("--epochs", options.epochs, "The most passes over the rows");
  group
      .text("--init", "NAME|FILE", "kmeans++, rows, classes, unit_vectors, or an array of instars",
            [&](const std::string& given) { take_init(given, arguments); })
      .shows(std::string(name_of(options.init)));
  group.number("--seed", options.seed, "Decides every random draw");
  group.number("--tolerance", options.tolerance, "Stop at this output error; 0 never does");
  group.flag("--report", arguments.report, "Print each epoch's errors as CSV");
  const Option checkpoint =
      group.output("--checkpoint", options.checkpoint, "Save the state as it goes");
  group.number("--checkpoint-every", options.checkpoint_every, "Epochs between checkpoints")
      .needs(checkpoint);
  group.flag("--resume", options.resume, "Go on from the checkpoint, if it exists")
      .needs(checkpoint);
  const Option shuffle = group.flag("--no-shuffle{false}", options.shuffle,
                                    "Online and minibatch: take the rows in order");
  const Option restart = group.flag("--no-restart-dead{false}", options.restart_dead,
                                    "Batch and minibatch: leave units that win nothing");
  const Option batch_size =
      group.number("--batch-size", options.batch_size, "Minibatch: rows to a step");

  const Group online(
      command, "Online rule (a RATE is 0.1, linear:FROM:TO, exponential:FROM:TO or inverse_wins)");
  const std::vector online_only = {
      add_rate(online, "--alpha", options.alpha, "Of the instars").shows(spell(options.alpha)),
      add_rate(online, "--beta", options.beta, "Of the outstars").shows(spell(options.beta)),
      add_rate(online, "--alpha-y", options.alpha_y, "Of the instars for y, if not alpha")
          .needs(command.option("--full")),
      add_rate(online, "--beta-x", options.beta_x, "Of the outstars for x, if not beta")
          .needs(command.option("--full")),
      online.flag("--together", options.together, "Train both layers at once"),
      online.number("--conscience", options.conscience,
                    "Bench a unit above this multiple of its share of wins"),
      online.input("--init-outstar", arguments.initial_outstar, "An array of starting outstars")};
  add_thresholds(command, arguments.thresholds, false);
  add_machine(command, arguments.machine);
  add_split(command, arguments.split);

  command.checks([=, &arguments] {
    arguments.units_given = units.given();
    const Rule rule = arguments.options.rule;
    const auto check = [rule](const Option option, bool applies, std::string_view rules) {
      if (applies || !option.given()) return;
      throw InvalidArgument(fmt::format("{} needs --rule {}; the {} rule would ignore it",
                                        option.name(), rules, name_of(rule)));
    };
    for (const Option option : online_only) check(option, rule == Rule::online, "online");
    check(shuffle, rule != Rule::batch, "online or minibatch");
    check(restart, rule != Rule::online, "batch or minibatch");
    check(batch_size, rule == Rule::minibatch, "minibatch");
  });
}

}  // namespace cpn::cli

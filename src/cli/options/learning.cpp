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

void add_roles(Command command, TableArguments& table, Option path) {
  const Group columns(command, "A table's columns (every other column of numbers is an input)");
  const Option target = add_columns(columns, "--target", table.roles.targets, "What to predict");
  columns.choice("--target-type", table.roles.target_type, "auto, classes or numbers")
      .needs(target);
  const Group model(command, "A table's model");
  for (const Option option :
       {target, add_columns(columns, "--id", table.roles.ids, "What names the rows"),
        add_columns(columns, "--drop", table.roles.drop, "What to leave out"),
        model.choice("--scale", table.options.scaling,
                     "standard, range, snv or none; auto is standard but for pixels or bits"),
        model.number("-k", table.options.k, "Winners for each row; by default what errs least"),
        model.choice("--blend", table.options.blend, "As in recall; auto takes what errs least"),
        model.number("--coverage", table.options.coverage, "The share of rows in the domain")}) {
    option.needs(path);
  }
  for (const Option option : add_table_reading(command, table)) option.needs(path);
}

/// @param Arguments StoreArguments or TrainArguments
template <class Arguments>
void add_learning(Command command, Arguments& arguments, TableArguments& table) {
  const Group data(command, "Data");
  const Option path = data.input("TABLE", table.path, "A CSV file, in place of --x");
  const Option x =
      data.input("--x", arguments.x, "An array of inputs, one to a row").excludes(path);
  const Option y = data.input("--y", arguments.y, "Their outputs; without it, each row is its own")
                       .excludes(path);
  data.flag("--labels", arguments.labels, "Take y's whole numbers as classes").needs(y);
  const Option model = data.output("-o,--output", arguments.model,
                                   "The model to write; for a table, a new file by default");
  add_missing(data, arguments.options.missing, table);
  add_roles(command, table, path);

  const Group network(command, "Network");
  network.choice("--activation", arguments.options.activation, "euclidean, cosine or dot");
  network.flag("--full", arguments.options.full, "Also recall x from y");
  const Option balance =
      network.number("--balance", arguments.options.balance, "The weight of y beside x, in (0, 1)")
          .shows(
              fmt::format("{}; for a table {}", arguments.options.balance, table.options.balance));
  const std::vector thresholds =
      add_thresholds(command, arguments.thresholds, std::is_same_v<Arguments, StoreArguments>);

  command.checks([=, &arguments, &table] {
    const WinnersOn winners = table.options.winners_on;
    if (winners == WinnersOn::x && arguments.options.full) {
      throw InvalidArgument("--full chooses winners on x and y, so --winners-on cannot be x");
    }
    const bool implied = path.given() && winners == WinnersOn::automatic && balance.given() &&
                         std::is_same_v<Arguments, TrainArguments>;
    if (winners == WinnersOn::xy || implied) arguments.options.full = true;
    if (!arguments.options.full) {
      refuse_given({balance}, std::is_same_v<Arguments, StoreArguments>
                                  ? "requires --full"
                                  : "requires --full or --winners-on xy");
    }
    if (balance.given()) table.options.balance = arguments.options.balance;
    if (path.given())
      return refuse_given(thresholds, "is for arrays; a table's model has a domain");
    if (!x.given()) throw InvalidArgument("a TABLE or --x is required");
    if (!model.given()) throw InvalidArgument("--output is required");
    refuse_marks(table);
  });
}

void add_map(Command command, TrainOptions& options, Option units) {
  const Group group(command, "Map (the winner's neighbours on a grid learn with it)");
  const auto take_size = [&options](const std::string& given) {
    const Map size = Map::parse(given);
    options.map.width = size.width;
    options.map.height = size.height;
  };
  const Option map = group.text("--map", "WxH", "Such as 10x10", take_size).excludes(units);
  group.choice("--topology", options.map.topology, "hexagonal or rectangular").needs(map);
  group.flag("--toroidal", options.map.toroidal, "Opposite edges meet").needs(map);
  group.choice("--neighbourhood", options.neighbourhood, "gaussian or bubble").needs(map);
  add_rate(group, "--radius", options.radius, "Such as 2 or linear:5:0.5; by default it shrinks")
      .needs(map);
}

void store_either(const WithTable<StoreArguments>& given) {
  given.table.path.empty() ? store(given.common) : store_table(given.common, given.table);
}

void train_either(const WithTable<TrainArguments>& given) {
  given.table.path.empty() ? train(given.common) : train_table(given.common, given.table);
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
  auto& arguments = command.runs(store_either);
  add_learning(command, arguments.common, arguments.table);
  add_machine(command, arguments.common.machine);
  command.option("--full").excludes(command.option("TABLE"));
}

void add_train(Command program) {
  const Command command = program.add("train", "Learn a smaller set of units from the pairs");
  auto& both = command.runs(train_either);
  TrainArguments& arguments = both.common;
  TrainOptions& options = arguments.options;
  add_learning(command, arguments, both.table);

  const Group group(command, "Training");
  const Option units = group.number("--units", options.units, "The most hidden units");
  group.choice("--rule", options.rule, "batch, minibatch or online");
  group.choice("--winners-on", both.table.options.winners_on,
               "x, or xy as --full; auto is xy for a table's classes");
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
  add_map(command, options, units);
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

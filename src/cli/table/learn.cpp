// cpn store TABLE and cpn train TABLE.
#include <fmt/core.h>

#include "cli/files.hpp"
#include "cli/learning.hpp"
#include "cli/signals.hpp"
#include "cli/table/session.hpp"

namespace cpn::cli {
namespace {

/// In the working folder, named after the table, and numbered so that it replaces no file.
Path unused_name(const Path& table) {
  const Path name = table.extension() == ".gz" ? table.stem() : table.filename();
  std::error_code absent;
  const bool named = table != kStandardInput && std::filesystem::is_regular_file(table, absent);
  const std::string stem = named ? name.stem().string() : "model";
  Path model = stem + ".safetensors";
  for (int number = 2; exists(std::filesystem::symlink_status(model, absent)); ++number) {
    model = fmt::format("{}-{}.safetensors", stem, number);
  }
  return model;
}

/// The steps that storing and training share.
class TableLearning : public TableSession {
 public:
  TableLearning(const LearnArguments& arguments, const TableArguments& table)
      : TableSession(arguments.machine, table),
        path(arguments.model.empty() ? unused_name(table.path) : arguments.model),
        table_(table),
        silent_(arguments.machine.quiet && !arguments.model.empty()) {
    refuse_terminal(path);
  }

  TableRows read() const {
    if (file_kind(table_.path) == FileKind::array) {
      throw InvalidArgument(fmt::format("'{}' is not a table in text; an array goes after --x",
                                        table_.path.string()));
    }
    return accept(TableRows::to_learn(table_.path, table_.roles, reading()));
  }

  void save(const TableModel& model, std::string_view verb) {
    bar.clear();
    if (table_.options.scaling == Scaling::automatic && model.scaling() == Scaling::range) {
      tell(
          "note: most inputs share one bounded scale, so all are scaled by range; --scale standard "
          "divides each by its deviation\n");
    }
    const DeferredSignals deferred;
    model.save(path);
    if (silent_) return;
    const Schema& schema = model.schema();
    const std::string answers =
        !schema.classes.empty()   ? fmt::format("classes {}", schema.classes.size())
        : !schema.targets.empty() ? fmt::format("targets {}", schema.targets.size())
                                  : "no --target";
    tell(fmt::format("{} '{}': units {}, inputs {}, {}, k {} ({:.2f} s)\n", verb, path.string(),
                     model.network().live_units(), schema.inputs.size(), answers, model.k(),
                     stopwatch_.seconds()));
  }

  const Path path;

 private:
  const TableArguments& table_;
  bool silent_;
  Stopwatch stopwatch_;
};

}  // namespace

void store_table(const StoreArguments& arguments, const TableArguments& table) {
  TableLearning learning(arguments, table);
  check_files({table.path}, {learning.path});
  const TableRows rows = learning.read();
  learning.save(TableModel::store(learning.context, rows.samples(), table.options,
                                  arguments.options.activation),
                "stored");
}

void train_table(const TrainArguments& arguments, const TableArguments& table) {
  TrainOptions options = arguments.options;
  TableLearning learning(arguments, table);
  check_files({table.path, arguments.initial_instar, arguments.initial_outstar},
              {learning.path, options.checkpoint, arguments.report ? kStandardOutput : ""});
  const InitialWeights weights(arguments, options);
  const TableRows rows = learning.read();
  if (!arguments.units_given) options.units = TableModel::usual_units(rows.rows());
  if (arguments.report) options.on_epoch = epoch_printer(learning.bar);
  const auto train = [&] {
    std::optional<DeferredSignals> deferred;
    if (!options.checkpoint.empty()) deferred.emplace();
    return TableModel::train(learning.context, rows.samples(), table.options, options);
  };
  learning.save(train(), "trained");
}

}  // namespace cpn::cli

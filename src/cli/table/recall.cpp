// cpn recall with a table's model: a row of CSV for each row of the table.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/files.hpp"
#include "cli/signals.hpp"
#include "cli/table/session.hpp"

namespace cpn::cli {
namespace {

/// Results for enough rows that every backend runs at full speed.
constexpr std::int64_t kValuesAtOnce = 1 << 22;

/// Writes predictions under their header. What a row does not have is an empty cell.
class PredictionWriter {
 public:
  PredictionWriter(const Path& path, bool verbatim, const TableModel& model,
                   std::span<const TableRows::Id> ids)
      : writer_(path, verbatim),
        classes_(model.schema().classes),
        map_(model.network().map()),
        ids_(ids) {
    std::vector<std::string> header;
    const auto add = [&](std::string name) {
      const auto taken = std::span(header).first(std::min(header.size(), ids.size()));
      while (std::ranges::count(taken, name) > 0) name += '_';
      header.push_back(std::move(name));
    };
    for (const TableRows::Id& id : ids) add(id.name);
    if (!classes_.empty()) add("predicted_" + model.schema().targets[0]);
    for (const std::string& name : model.output_names()) {
      add((classes_.empty() ? "predicted_" : "score_") + name);
    }
    add("unit");
    if (map_.given()) add("map_column"), add("map_row");
    add("distance"), add("in_domain");
    cells_.assign(header.begin(), header.end());
    writer_.write(cells_);
    digits_.resize(header.size());
  }

  /// @param first the row of the table at which `found` starts
  void write(const Predictions& found, std::int64_t first) {
    for (std::int64_t r = 0; r < found.outputs.rows(); ++r) {
      if (DeferredSignals::pending()) throw Cancelled("recall: cancelled");
      cells_.clear();
      for (const TableRows::Id& id : ids_) cells_.push_back(id.cells[first + r]);
      if (const std::int32_t unit = found.units[r]; unit >= 0) {
        if (!classes_.empty()) cells_.push_back(classes_[found.classes[r]]);
        for (std::int64_t c = 0; c < found.outputs.cols(); ++c) add(found.outputs(r, c));
        add(unit);
        if (map_.given()) add(unit % map_.width), add(unit / map_.width);
        add(found.distances[r]);
      }
      cells_.resize(digits_.size() - 1);
      cells_.emplace_back(found.in_domain[r] != 0 ? "true" : "false");
      writer_.write(cells_);
    }
  }

  void commit() { writer_.commit(); }

 private:
  /// In the fewest digits that read back as the same value.
  template <class T>
  void add(T value) {
    auto& room = digits_[cells_.size()];
    cells_.emplace_back(room.begin(), std::to_chars(room.begin(), room.end(), value).ptr);
  }

  CsvWriter writer_;
  const std::vector<std::string>& classes_;
  Map map_;
  std::span<const TableRows::Id> ids_;
  std::vector<std::string_view> cells_;
  std::vector<std::array<char, 32>> digits_;  ///< for each cell
};

}  // namespace

void recall_table(const RecallArguments& arguments, const TableArguments& table) {
  const Path output = arguments.output.empty() ? kStandardOutput : arguments.output;
  if (output.extension() == ".npy") {
    throw InvalidArgument(fmt::format(
        "the predictions for a table are CSV, so '{}' would be misnamed", output.string()));
  }
  check_files({arguments.model, arguments.queries}, {output});
  TableSession session(arguments.machine, table);
  const TableModel model = TableModel::load(arguments.model);

  // An array has no names, so its columns go by their order.
  std::optional<TableRows> rows;
  Array array;
  if (file_kind(arguments.queries) == FileKind::array) {
    array = read_array(arguments.queries);
  } else {
    rows = session.accept(TableRows::to_predict(arguments.queries, model.schema(), table.roles.ids,
                                                session.reading()));
  }
  const InputView x = rows ? rows->x() : array.view();

  PredictOptions options = {.k = table.options.k, .blend = arguments.options.blend};
  model.predict(session.context, x.slice(0, 0), options);  // Bad options then leave no header.
  const DeferredSignals deferred;
  PredictionWriter writer(output, table.verbatim, model,
                          rows ? rows->ids() : std::span<const TableRows::Id>());
  const std::int64_t step = kValuesAtOnce / (model.network().outputs() + 4) + 1;
  std::int64_t outside = 0;
  for (std::int64_t& first = options.first_row; first < x.rows(); first += step) {
    const std::int64_t count = std::min(step, x.rows() - first);
    session.bar.begin_chunk(first, count, x.rows());
    const Predictions found = model.predict(session.context, x.slice(first, count), options);
    session.bar.clear();
    writer.write(found, first);
    outside += std::ranges::count(found.in_domain, 0);
  }
  writer.commit();
  if (outside > 0 && !arguments.machine.quiet) {
    tell(fmt::format("rows outside the model's domain: {} of {}\n", outside, x.rows()));
  }
}

}  // namespace cpn::cli

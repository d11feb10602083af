// cpn eval MODEL TABLE.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/figures.hpp"
#include "cli/table/session.hpp"

namespace cpn::cli {

void eval_table(const EvalArguments& arguments, const TableArguments& table) {
  TableSession session(arguments.machine, table);
  const TableModel model = TableModel::load(arguments.model);
  const TableRows rows =
      session.accept(TableRows::to_evaluate(table.path, model.schema(), session.reading()));
  if (rows.rows() == 0) {
    throw InvalidArgument(fmt::format("eval: '{}' has no rows", table.path.string()));
  }
  const Stopwatch stopwatch;
  const Predictions found = model.predict(session.context, rows.x(),
                                          {.k = table.options.k, .blend = arguments.options.blend});
  const double seconds = stopwatch.seconds();
  session.bar.clear();

  Report report;
  const Schema& schema = rows.schema();
  if (schema.classes.empty()) {
    Residuals residuals(found.outputs.cols());
    residuals.add(schema.targets.empty() ? rows.x() : rows.y().view(), found.outputs);
    add_figures(report, residuals, model.output_names());
  } else {
    std::vector<std::int32_t> truth(rows.rows());
    std::ranges::transform(rows.y().values(), truth.begin(), [](float index) {
      return std::isnan(index) ? -1 : static_cast<std::int32_t>(index);
    });
    Confusion confusion(std::ssize(schema.classes));
    confusion.add(truth, found.classes);
    add_figures(report, confusion, schema.classes);
    report.add_detail("classes", schema.classes);
  }
  report.add("in_domain", std::int64_t{std::ranges::count(found.in_domain, 1)});
  add_run(report,
          {rows.rows(), std::ranges::count(found.units, -1), table.options.k.value_or(model.k()),
           seconds},
          session.context);
  report.print(arguments.json);
}

}  // namespace cpn::cli

// cpn eval: how well a model's answers match known ones.
#include <fmt/core.h>

#include <cmath>
#include <map>

#include "cli/figures.hpp"
#include "cli/files.hpp"
#include "cli/queries.hpp"
#include "cli/report.hpp"

namespace cpn::cli {
namespace {

/// A row with no winner counts as wrong.
EvalRun measure_accuracy(Queries& queries, const RecallOptions& options, InputView x, InputView y,
                         Report& report) {
  // Labels that the model lacks follow its own.
  std::vector<std::int64_t> classes;
  std::map<std::int64_t, std::int32_t> indices;
  const auto index_of = [&](std::int64_t label) {
    const auto [entry, added] = indices.emplace(label, classes.size());
    if (added) classes.push_back(label);
    return entry->second;
  };
  std::ranges::for_each(queries.network.classes(), index_of);
  std::vector<std::int32_t> truth(y.rows());
  std::ranges::transform(to_labels(y), truth.begin(), index_of);

  const Stopwatch stopwatch;
  const std::vector<std::int32_t> found = queries.network.classify(queries.context, x, options);
  const double seconds = stopwatch.seconds();
  Confusion confusion(std::ssize(classes));
  confusion.add(truth, found);
  std::vector<std::string> labels(classes.size());
  std::ranges::transform(classes, labels.begin(), [](auto label) { return std::to_string(label); });
  add_figures(report, confusion, labels);
  report.add_detail("classes", classes);
  return {x.rows(), std::ranges::count(found, -1), options.k, seconds};
}

/// Over all values but those of rows with no winner, and those masked in the truth.
EvalRun measure_rmse(Queries& queries, const RecallOptions& options, const Cue& cue,
                     InputView truth, Report& report) {
  const bool forward = cue.x.given();
  const char* const name = forward ? "y" : "x";
  const std::int64_t cols = forward ? queries.network.outputs() : queries.network.inputs();
  if (truth.cols() != cols) {
    throw InvalidArgument(fmt::format("eval: {} has {} columns but the model answers with {}", name,
                                      truth.cols(), cols));
  }
  EvalRun run = {.rows = truth.rows(), .k = options.k};
  Residuals residuals(cols);
  Matrix<float> room(queries.chunk_rows(cue, 2 * cols), cols);
  queries.in_chunks(cue, room.rows(), [&](const Cue& chunk, std::int64_t count) {
    const MatrixView<float> answers = room.view().slice(0, count);
    const Stopwatch stopwatch;
    queries.network.recall_into(queries.context, chunk,
                                forward ? Results{.y = answers} : Results{.x = answers}, options);
    run.seconds += stopwatch.seconds();

    const Matrix<float> expected = to_floats(truth.slice(chunk.first_row, count));
    for (std::int64_t r = 0; r < count; ++r) {
      run.no_winner += std::isnan(answers(r, 0)) ? 1 : 0;
      for (std::int64_t c = 0; c < cols; ++c) {
        const double value = expected(r, c);
        if (std::isnan(value) && options.missing == Missing::mask) continue;
        if (!std::isfinite(value)) {
          throw InvalidArgument(fmt::format("eval: {} holds {} at row {}, column {}{}", name, value,
                                            chunk.first_row + r, c,
                                            std::isnan(value) ? "; --missing mask skips it" : ""));
        }
      }
    }
    residuals.add(expected, answers);
  });
  add_figures(report, residuals);
  return run;
}

EvalRun measure(const EvalArguments& arguments, Queries& queries, const Array& x, const Array& y,
                Report& report) {
  if (arguments.labels && !queries.labelled()) {
    throw InvalidArgument("--labels: the model has no classes; store or train it with --labels");
  }
  if (arguments.y.empty() && !queries.network.autoassociative()) {
    throw InvalidArgument("eval needs --y, the answers to compare with");
  }
  if (x.rows() == 0) throw InvalidArgument("eval: x has no rows");
  check_paired(x, y);
  const Array& paired = arguments.y.empty() ? x : y;
  if (arguments.reverse) {
    return measure_rmse(queries, arguments.options, {.y = queries.as_cue(paired)}, x, report);
  }
  if (queries.labelled()) return measure_accuracy(queries, arguments.options, x, y, report);
  return measure_rmse(queries, arguments.options, {.x = x}, paired, report);
}

}  // namespace

void eval(const EvalArguments& arguments) {
  Queries queries(arguments);
  const Array x = read_array(arguments.x);
  const Array y = read_if_given(arguments.y);
  Report report;
  try {
    const EvalRun run = measure(arguments, queries, x, y, report);
    add_run(report, run, queries.context);
  } catch (const InvalidArgument& error) {
    refuse_with_files(error, {{"x", arguments.x, x}, {"y", arguments.y, y}});
  }
  queries.bar.clear();
  report.print(arguments.json);
}

}  // namespace cpn::cli

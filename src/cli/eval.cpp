// cpn eval: how well a model's answers match known ones.
#include <fmt/core.h>

#include <cmath>

#include "cli/files.hpp"
#include "cli/queries.hpp"
#include "cli/report.hpp"

namespace cpn::cli {
namespace {

struct Tally {
  std::int64_t no_winner = 0;
  double seconds = 0;  ///< spent recalling
};

/// A row with no winner counts as wrong.
Tally measure_accuracy(Queries& queries, const RecallOptions& options, InputView x, InputView y,
                       Report& report) {
  const std::vector<std::int64_t> truth = to_labels(y);
  const Stopwatch stopwatch;
  const std::vector<std::int32_t> found = queries.network.classify(queries.context, x, options);
  Tally tally = {.seconds = stopwatch.seconds()};
  std::int64_t correct = 0;
  for (std::int64_t row = 0; row < x.rows(); ++row) {
    if (found[row] < 0) {
      ++tally.no_winner;
    } else if (queries.network.classes()[found[row]] == truth[row]) {
      ++correct;
    }
  }
  const double accuracy = static_cast<double>(correct) / x.rows();
  report.add("accuracy", accuracy, fmt::format("{:.2f}%", 100 * accuracy));
  report.add("correct", correct);
  return tally;
}

/// Over all values but those of rows with no winner, and those masked in the truth.
Tally measure_rmse(Queries& queries, const RecallOptions& options, const Cue& cue, InputView truth,
                   Report& report) {
  const bool forward = cue.x.given();
  const char* const name = forward ? "y" : "x";
  const std::int64_t cols = forward ? queries.network.outputs() : queries.network.inputs();
  if (truth.cols() != cols) {
    throw InvalidArgument(fmt::format("eval: {} has {} columns but the model answers with {}", name,
                                      truth.cols(), cols));
  }
  Tally tally;
  double squares = 0;
  std::int64_t values = 0;
  Matrix<float> room(queries.chunk_rows(cue, 2 * cols), cols);
  queries.in_chunks(cue, room.rows(), [&](const Cue& chunk, std::int64_t count) {
    const MatrixView<float> answers = room.view().slice(0, count);
    const Stopwatch stopwatch;
    queries.network.recall_into(queries.context, chunk,
                                forward ? Results{.y = answers} : Results{.x = answers}, options);
    tally.seconds += stopwatch.seconds();

    const Matrix<float> expected = to_floats(truth.slice(chunk.first_row, count));
    for (std::int64_t r = 0; r < count; ++r) {
      const bool answered = !std::isnan(answers(r, 0));
      tally.no_winner += answered ? 0 : 1;
      for (std::int64_t c = 0; c < cols; ++c) {
        const double value = expected(r, c);
        if (std::isnan(value) && options.missing == Missing::mask) continue;
        if (!std::isfinite(value)) {
          throw InvalidArgument(fmt::format("eval: {} holds {} at row {}, column {}{}", name, value,
                                            chunk.first_row + r, c,
                                            std::isnan(value) ? "; --missing mask skips it" : ""));
        }
        if (!answered) continue;
        squares += (answers(r, c) - value) * (answers(r, c) - value);
        ++values;
      }
    }
  });
  report.add("rmse", std::sqrt(squares / values), values > 0 ? "" : "none");
  return tally;
}

Tally measure(const EvalArguments& arguments, Queries& queries, const Array& x, const Array& y,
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
  Tally tally;
  try {
    tally = measure(arguments, queries, x, y, report);
  } catch (const InvalidArgument& error) {
    refuse_with_files(error, {{"x", arguments.x, x}, {"y", arguments.y, y}});
  }
  report.add("rows", x.rows());
  report.add("no_winner", tally.no_winner);
  report.add("k", arguments.options.k);
  report.add("seconds", tally.seconds, fmt::format("{:.3f}", tally.seconds));
  report.add("backend", queries.context.description());
  queries.bar.clear();
  report.print(arguments.json);
}

}  // namespace cpn::cli

// cpn recall: results stream to their files a chunk of rows at a time.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/files.hpp"
#include "cli/job.hpp"
#include "cli/launcher.hpp"
#include "cli/queries.hpp"
#include "cli/signals.hpp"

namespace cpn::cli {
namespace {

/// One kind of result: room for this rank's rows of a chunk if it is wanted, and on rank 0 the
/// files that get everyone's.
template <class T>
class Result {
 public:
  explicit Result(std::int64_t cols) : cols_(cols) {}

  void want() { wanted_ = true; }
  std::int64_t values_per_row() const { return wanted_ ? cols_ : 0; }

  void send_to(const Path& path, const std::vector<std::int64_t>& shape) {
    if (path.empty()) return;
    wanted_ = sent_ = true;
    if (!is_helper()) files_.emplace_back(path, format_of(path), dtype_of<T>(), shape);
  }
  void send_to(const Path& path, std::int64_t rows) { send_to(path, std::vector{rows, cols_}); }

  /// Room for the next chunk; left out unless wanted.
  MatrixView<T> next(std::int64_t rows) {
    if (!wanted_) return {};
    values_.resize(rows * cols_);
    return chunk_ = {values_.data(), rows, cols_};
  }

  /// Writes a chunk of `rows` rows, of which each of `ranks` has its portion.
  void write(Ranks& ranks, std::int64_t rows, int threads) {
    if (sent_ && ranks.size() > 1) {
      gathered_.resize(files_.empty() ? 0 : rows * cols_);
      ranks.gather(std::as_bytes(std::span(values_)), std::as_writable_bytes(std::span(gathered_)),
                   Ranks::To::first);
      chunk_ = {gathered_.data(), rows, cols_};
    }
    for (ArrayWriter& file : files_) file.write(chunk_, threads);
  }
  void commit() {
    for (ArrayWriter& file : files_) file.commit();
  }

 private:
  std::int64_t cols_;
  bool wanted_ = false;
  bool sent_ = false;
  std::vector<T> values_;
  std::vector<T> gathered_;
  MatrixView<T> chunk_;
  std::vector<ArrayWriter> files_;
};

std::int64_t label_for_no_winner(const RecallArguments& arguments, const Network& network,
                                 std::int64_t row) {
  if (arguments.no_winner) return *arguments.no_winner;
  if (std::ranges::count(network.classes(), -1) == 0) return -1;
  throw InvalidArgument(fmt::format(
      "row {} has no winner, and -1 is one of the classes; choose its label with --no-winner",
      row));
}

void name_classes(const RecallArguments& arguments, const Network& network, std::int64_t first_row,
                  MatrixView<const float> class_scores, MatrixView<std::int64_t> labels) {
  for (std::int64_t r = 0; r < labels.rows(); ++r) {
    const std::span scores(class_scores.row(r), class_scores.cols());
    const auto best = std::ranges::max_element(scores);
    labels(r, 0) = std::isnan(*best) ? label_for_no_winner(arguments, network, first_row + r)
                                     : network.classes()[best - scores.begin()];
  }
}

void stream(const RecallArguments& arguments, const Path& answer, Queries& queries,
            const Cue& cue) {
  const Network& network = queries.network;
  const std::int64_t rows = rows_of(cue);
  Result<std::int32_t> units(arguments.options.k);
  Result<float> scores(arguments.options.k);
  Result<float> x(network.inputs());
  Result<float> y(network.outputs());
  Result<std::int64_t> labels(1);
  const auto each = [&](auto visit) {
    visit(units), visit(scores), visit(x), visit(y), visit(labels);
  };

  if (arguments.reverse) {
    x.send_to(answer, rows);
  } else if (!queries.labelled() || arguments.class_scores) {
    y.send_to(answer, rows);
  } else if (!answer.empty()) {
    labels.send_to(answer, std::vector{rows});
    y.want();
  }
  units.send_to(arguments.winners, rows);
  scores.send_to(arguments.scores, rows);
  x.send_to(arguments.x_output, rows);
  y.send_to(arguments.y_output, rows);

  std::int64_t values = 0;
  each([&](const auto& result) { values += result.values_per_row(); });
  Ranks& ranks = queries.row_ranks();
  // Where units are split, rank 0 has all the rows.
  const bool only_searches = is_helper() && ranks.size() == 1;
  queries.in_chunks(
      cue, queries.chunk_rows(cue, values), [&](const Cue& chunk, std::int64_t count) {
        if (only_searches) return queries.recall_into(chunk, {}, arguments.options);
        const Portion own = ranks.portion(count);
        const Results results = {units.next(own.count), scores.next(own.count), y.next(own.count),
                                 x.next(own.count)};
        queries.recall_into(chunk, results, arguments.options);
        name_classes(arguments, network, chunk.first_row + own.first, results.y,
                     labels.next(own.count));
        if (answer.empty() || answer == kStandardOutput) queries.bar.clear();
        each([&](auto& result) { result.write(ranks, count, queries.context.threads()); });
      });
  each([](auto& result) { result.commit(); });
}

/// Has the library check shapes and options on no rows, before they size any buffer or file.
void rehearse(const RecallArguments& arguments, Queries& queries, const Cue& cue) {
  const Network& network = queries.network;
  if (arguments.class_scores && !queries.labelled()) {
    throw InvalidArgument("--class-scores needs a model that was made with --labels");
  }
  Results results = {.y = {nullptr, 0, network.outputs()}};
  if (!arguments.x_output.empty()) results.x = {nullptr, 0, network.inputs()};
  queries.in_chunks({cue.x.slice(0, 0), cue.y.slice(0, 0)}, 1, [&](const Cue& none, std::int64_t) {
    queries.recall_into(none, results, arguments.options);
  });
}

}  // namespace

void recall(const RecallArguments& arguments) {
  const auto extras = {arguments.winners, arguments.scores, arguments.x_output, arguments.y_output};
  Path answer = arguments.output;
  if (answer.empty() && std::ranges::count(extras, kStandardOutput) == 0) answer = kStandardOutput;
  const auto outputs = {answer, arguments.winners, arguments.scores, arguments.x_output,
                        arguments.y_output};
  std::ranges::for_each(outputs, format_of);
  check_files({arguments.model, arguments.queries, arguments.y, arguments.thresholds.file},
              outputs);

  const Path x_path = arguments.reverse ? Path() : arguments.queries;
  const Path y_path = arguments.reverse ? arguments.queries : arguments.y;
  const auto is_file = [](const Path& path) { return !path.empty() && path != kStandardOutput; };

  Ranks& ranks =
      enlist_ranks({arguments.model, arguments.queries, arguments.y, arguments.thresholds.file});
  if (arguments.split == Split::units && ranks.size() == 1 && in_job() && launched_tasks() > 1) {
    throw InvalidArgument("--split units needs inputs that every rank can read, and not a pipe");
  }
  // A signal ends a rank only after it has told the others, so that rank 0 can discard its files.
  std::optional<DeferredSignals> deferred;
  ranks.together([&] {
    Queries queries(arguments, ranks);
    const Array x = read_if_given(x_path);
    const Array y = read_if_given(y_path);
    if (std::ranges::any_of(outputs, is_file)) deferred.emplace();
    try {
      check_paired(x, y);
      const Array y_cue = queries.as_cue(y);
      rehearse(arguments, queries, {x, y_cue});
      stream(arguments, answer, queries, {x, y_cue});
    } catch (const InvalidArgument& error) {
      refuse_with_files(error, {{"x", x_path, x}, {"y", y_path, y}});
    }
  });
}

}  // namespace cpn::cli

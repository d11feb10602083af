#include "cli/queries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "cli/thresholds.hpp"

namespace cpn::cli {
namespace {

/// Results for enough rows that every backend runs at full speed.
constexpr std::int64_t kChunkBytes = std::int64_t{32} << 20;

/// Rank 0 holds a chunk's results from all ranks, so beyond this many each gets fewer rows.
constexpr int kMostFullChunks = 8;

using Model = std::variant<Network, ShardedNetwork>;

Model load(const QueryArguments& arguments, Ranks& ranks) {
  if (arguments.split == Split::rows || ranks.size() == 1) return Network::load(arguments.model);
  return ShardedNetwork::load(ranks, arguments.model);
}

}  // namespace

Queries::Queries(const QueryArguments& arguments, Ranks& ranks)
    : bar(arguments.machine.quiet),
      context(ranks.context(arguments.machine.context)),
      model_(load(arguments, ranks)),
      network(model_.index() == 0 ? std::get<0>(model_) : std::get<1>(model_).own()),
      row_ranks_(model_.index() == 0 ? &ranks : &Ranks::alone()),
      memory_budget_(arguments.machine.context.memory_budget) {
  context.set_progress(bar.callback());
  const auto thresholds = read_thresholds(arguments.thresholds, network.activation());
  if (!thresholds.empty())
    std::visit([&](auto& model) { model.set_thresholds(thresholds); }, model_);
}

void Queries::recall_into(const Cue& chunk, const Results& results, const RecallOptions& options) {
  if (auto* sharded = std::get_if<ShardedNetwork>(&model_)) {
    return sharded->recall_into(context, chunk, results, options);
  }
  const Portion own = row_ranks_->portion(rows_of(chunk));
  const Cue cue = {chunk.x.slice(own.first, own.count), chunk.y.slice(own.first, own.count),
                   chunk.first_row};
  row_ranks_->recall_into(context, network, cue, results, options);
}

bool Queries::holds_labels(InputView y) const {
  return labelled() && network.full() && y.cols() == 1;
}

Array Queries::as_cue(const Array& y) const {
  if (!holds_labels(y)) return y;
  std::unordered_map<std::int64_t, std::int64_t> column_of;
  for (const std::int64_t label : network.classes()) column_of.emplace(label, column_of.size());
  const auto owner = std::make_shared<std::vector<std::int64_t>>(to_labels(y));
  std::vector<std::int64_t>& labels = *owner;
  for (std::int64_t row = 0; row < y.rows(); ++row) {
    const auto found = column_of.find(labels[row]);
    if (found == column_of.end()) {
      throw InvalidArgument(fmt::format(
          "labels: row {} holds {}, which is none of the model's classes; `cpn info` lists them",
          row, labels[row]));
    }
    labels[row] = found->second;
  }
  return {MatrixView(labels.data(), y.rows(), 1), owner};
}

std::int64_t Queries::chunk_rows(const Cue& cue, std::int64_t values) const {
  if (holds_labels(cue.y)) values += network.outputs() / size_of(DType::float32);
  const std::int64_t fit = std::min(kChunkBytes, memory_budget_) / size_of(DType::float32) /
                           std::max<std::int64_t>(values, 1);
  const int ranks = std::min(row_ranks_->size(), kMostFullChunks);
  return std::max<std::int64_t>(std::min(fit * ranks, rows_of(cue)), 1);
}

void Queries::in_chunks(const Cue& cue, std::int64_t chunk_rows, const Work& work) {
  const std::int64_t rows = rows_of(cue);
  for (std::int64_t first = 0; first == 0 || first < rows; first += chunk_rows) {
    const std::int64_t count = std::min(chunk_rows, rows - first);
    bar.begin_chunk(first, count, rows);
    Cue chunk = {cue.x.slice(first, count), cue.y.slice(first, count), first};
    Matrix<std::uint8_t> class_scores;
    if (holds_labels(cue.y)) {
      class_scores = Matrix<std::uint8_t>(count, network.outputs());
      const std::vector<std::int64_t> columns = to_labels(chunk.y);
      for (std::int64_t r = 0; r < count; ++r) class_scores(r, columns[r]) = 1;
      chunk.y = class_scores;
    }
    work(chunk, count);
  }
  bar.clear();
}

void check_paired(InputView x, InputView y) {
  if (x.given() && y.given() && x.rows() != y.rows()) {
    throw InvalidArgument(
        fmt::format("x has {} rows but y has {}; each row needs its pair", x.rows(), y.rows()));
  }
}

}  // namespace cpn::cli

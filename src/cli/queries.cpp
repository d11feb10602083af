#include "cli/queries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "cli/thresholds.hpp"

namespace cpn::cli {
namespace {

/// Results for enough rows that every backend runs at full speed.
constexpr std::int64_t kChunkBytes = std::int64_t{32} << 20;

}  // namespace

Queries::Queries(const QueryArguments& arguments)
    : bar(arguments.machine.quiet),
      context(arguments.machine.context),
      network(Network::load(arguments.model)),
      memory_budget_(arguments.machine.context.memory_budget) {
  context.set_progress(bar.callback());
  const auto thresholds = read_thresholds(arguments.thresholds, network.activation());
  if (!thresholds.empty()) network.set_thresholds(thresholds);
}

Array Queries::as_cue(const Array& y) const {
  if (!labelled() || !network.full() || y.cols() != 1) return y;
  std::unordered_map<std::int64_t, std::int64_t> column_of;
  for (const std::int64_t label : network.classes()) column_of.emplace(label, column_of.size());
  const std::vector<std::int64_t> labels = to_labels(y);
  const auto one_hot = std::make_shared<Matrix<std::uint8_t>>(y.rows(), network.outputs());
  for (std::int64_t row = 0; row < y.rows(); ++row) {
    const auto found = column_of.find(labels[row]);
    if (found == column_of.end()) {
      throw InvalidArgument(fmt::format(
          "labels: row {} holds {}, which is none of the model's classes; `cpn info` lists them",
          row, labels[row]));
    }
    (*one_hot)(row, found->second) = 1;
  }
  return {*one_hot, one_hot};
}

std::int64_t Queries::chunk_rows(const Cue& cue, std::int64_t values) const {
  const std::int64_t fit = std::min(kChunkBytes, memory_budget_) / size_of(DType::float32) /
                           std::max<std::int64_t>(values, 1);
  return std::max<std::int64_t>(std::min(fit, rows_of(cue)), 1);
}

void Queries::in_chunks(const Cue& cue, std::int64_t chunk_rows, const Work& work) {
  const std::int64_t rows = rows_of(cue);
  for (std::int64_t first = 0; first == 0 || first < rows; first += chunk_rows) {
    const std::int64_t count = std::min(chunk_rows, rows - first);
    bar.begin_chunk(first, count, rows);
    work({cue.x.slice(first, count), cue.y.slice(first, count), first}, count);
  }
  bar.clear();
}

void check_paired(const Array& x, const Array& y) {
  if (x.view().given() && y.view().given() && x.rows() != y.rows()) {
    throw InvalidArgument(
        fmt::format("x has {} rows but y has {}; each row needs its pair", x.rows(), y.rows()));
  }
}

}  // namespace cpn::cli

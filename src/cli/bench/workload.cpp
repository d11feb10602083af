#include "cli/bench/workload.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace cpn::bench {
namespace {

Network store(const Shape& shape, std::int64_t outputs, std::uint64_t seed) {
  Context host({.device = "cpu"});
  return Network::store(
      host, draw(shape.source, Split::train, shape.units, shape.dim, seed),
      draw(Source::gaussian, Split::train, shape.units, std::max<std::int64_t>(outputs, 1), seed));
}

/// Within 5% of the median score of a winner, so that some rows find no unit and some find many.
void limit(Network& network, const Matrix<float>& x, std::uint64_t seed) {
  Context host({.device = "cpu"});
  Winners found = network.winners(host, x.view().slice(0, std::min<std::int64_t>(x.rows(), 64)));
  std::ranges::sort(found.scores.values());
  const float median = found.scores(found.scores.rows() / 2, 0);
  Matrix<float> thresholds = draw(Source::uniform, Split::train, network.units(), 1, seed);
  for (float& threshold : thresholds.values()) threshold = median * (0.95F + 0.1F * threshold);
  network.set_thresholds(thresholds.values());
}

std::int64_t sampled_rows(const Workload& workload) {
  const Network& network = workload.network;
  const std::int64_t affordable = (std::int64_t{1} << 28) / (network.units() * network.inputs());
  return std::min(workload.queries.rows(), std::clamp<std::int64_t>(affordable, 4, 1024));
}

template <class T>
bool same_bits(const Matrix<T>& one, std::int64_t row, const Matrix<T>& other, std::int64_t at) {
  return one.cols() == 0 || std::memcmp(one.row(row), other.row(at), sizeof(T) * one.cols()) == 0;
}

}  // namespace

Answers::Answers(std::int64_t rows, std::int64_t k, std::int64_t outputs)
    : units(rows, k, -2),
      scores(rows, k, -1),
      y(rows, outputs, std::numeric_limits<float>::max()) {}

Workload::Workload(const Problem& problem, std::int64_t width, std::uint64_t seed)
    : network(store(problem.shape, width, seed)),
      queries(draw(problem.shape.source, Split::test, problem.shape.rows, problem.shape.dim, seed)),
      missing(problem.task == Task::partial ? Missing::mask : Missing::error),
      outputs(width) {
  if (problem.task == Task::partial) hide_half(queries);
  if (problem.task == Task::thresholds) limit(network, queries, seed);
}

double Workload::bytes(std::int64_t k) const {
  return static_cast<double>(4 * queries.rows() * (queries.cols() + 2 * k + outputs) +
                             network.units() * network.inputs());
}

Sample::Sample(const Workload& workload, std::int64_t k)
    : expected_(sampled_rows(workload), k, workload.outputs),
      step_(workload.queries.rows() / rows()),
      first_(workload.queries.rows() - 1 - (rows() - 1) * step_) {
  const std::int64_t dim = workload.queries.cols();
  const MatrixView<const float> x(workload.queries.row(first_), rows(), dim, step_ * dim, 1);
  Results results = {.units = expected_.units, .scores = expected_.scores};
  if (workload.outputs > 0) results.y = expected_.y;
  Context reference({.device = "reference"});
  workload.network.recall_into(reference, {.x = x}, results, {.k = k, .missing = workload.missing});
}

void Sample::verify(const Answers& found) const {
  for (std::int64_t row = 0, at = first_; row < rows(); ++row, at += step_) {
    const bool right = same_bits(expected_.units, row, found.units, at) &&
                       same_bits(expected_.scores, row, found.scores, at) &&
                       same_bits(expected_.y, row, found.y, at);
    if (!right) throw Error("row " + std::to_string(at) + " differs from the reference's");
  }
}

RecallJob::RecallJob(const Workload& workload, std::int64_t k, const ContextOptions& options,
                     bool resident)
    : workload_(workload),
      context_(options),
      answers_(workload.queries.rows(), k, workload.outputs),
      x_(context_, workload.queries, resident),
      units_(context_, answers_.units, resident),
      scores_(context_, answers_.scores, resident),
      y_(context_, answers_.y, resident) {}

void RecallJob::run() {
  workload_.network.recall_into(context_, {.x = x_.view()},
                                {.units = units_.view(), .scores = scores_.view(), .y = y_.view()},
                                {.k = answers_.units.cols(), .missing = workload_.missing});
  context_.synchronize();
}

const Answers& RecallJob::answers() {
  units_.fetch();
  scores_.fetch();
  y_.fetch();
  return answers_;
}

}  // namespace cpn::bench

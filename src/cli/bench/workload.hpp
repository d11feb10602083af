// The recalls that are timed: float32 rows in; winners, scores and blended outputs out.
#pragma once

#include "cli/bench/buffer.hpp"
#include "cli/bench/data.hpp"
#include "cli/bench/problem.hpp"
#include "cpn/network.hpp"

namespace cpn::bench {

struct Answers {
  /// Filled with values that no recall writes.
  Answers(std::int64_t rows, std::int64_t k, std::int64_t outputs);

  Matrix<std::int32_t> units;
  Matrix<float> scores;
  Matrix<float> y;
};

/// A problem's network and queries, which any number of contexts may recall from.
struct Workload {
  /// @param width of y; 0 asks for winners and scores only
  Workload(const Problem& problem, std::int64_t width, std::uint64_t seed);

  /// The fewest bytes that a recall moves: the queries, the answers, and one for each weight.
  double bytes(std::int64_t k) const;

  Network network;
  Matrix<float> queries;
  Missing missing;
  std::int64_t outputs;
};

/// The reference's answers for evenly spaced rows, the last among them.
class Sample {
 public:
  /// Takes as many rows as the reference can do in about a second.
  Sample(const Workload& workload, std::int64_t k);

  std::int64_t rows() const { return expected_.units.rows(); }
  /// @throws Error if a sampled row of `found` differs in any bit
  void verify(const Answers& found) const;

 private:
  Answers expected_;
  std::int64_t step_;
  std::int64_t first_;
};

/// One way to run a workload, with its buffers ready.
class RecallJob {
 public:
  /// @param resident whether queries and answers lie in the device's memory
  RecallJob(const Workload& workload, std::int64_t k, const ContextOptions& options, bool resident);

  /// Recalls every query, and waits.
  void run();
  /// Those of the last run.
  const Answers& answers();
  Statistics statistics() { return context_.statistics(); }

 private:
  const Workload& workload_;
  Context context_;
  Answers answers_;
  Buffer<const float> x_;
  Buffer<std::int32_t> units_;
  Buffer<float> scores_;
  Buffer<float> y_;
};

}  // namespace cpn::bench

#pragma once

#include <functional>
#include <variant>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cpn/io.hpp"
#include "cpn/ranks.hpp"

namespace cpn::cli {

/// A loaded model, and the context that `recall` and `eval` ask it on.
class Queries {
 public:
  using Work = std::function<void(const Cue& chunk, std::int64_t count)>;

  /// Collective. The `ranks` split the rows or the model's units, as the arguments say.
  explicit Queries(const QueryArguments& arguments, Ranks& ranks = Ranks::alone());

  /// The ranks among which rows are split: this one alone, where units are.
  Ranks& row_ranks() const { return *row_ranks_; }

  /// Collective. Recalls this rank's portion of a chunk, among `row_ranks()`.
  void recall_into(const Cue& chunk, const Results& results, const RecallOptions& options);

  bool labelled() const { return !network.classes().empty(); }

  /// An array of y for `in_chunks`. A labelled model takes a column of labels as well as class
  /// scores, into which they are turned a chunk at a time.
  Array as_cue(const Array& y) const;

  /// How many rows to recall at a time, if each has `values` results.
  std::int64_t chunk_rows(const Cue& cue, std::int64_t values) const;

  /// Calls `work(chunk, count)` for each `chunk_rows` rows in turn, and once if there are
  /// none.
  void in_chunks(const Cue& cue, std::int64_t chunk_rows, const Work& work);

  ProgressBar bar;
  Context context;

 private:
  std::variant<Network, ShardedNetwork> model_;

 public:
  /// Where units are split, it has only this rank's.
  const Network& network;

 private:
  bool holds_labels(InputView y) const;

  Ranks* row_ranks_;
  std::int64_t memory_budget_;
};

inline std::int64_t rows_of(const Cue& cue) { return (cue.x.given() ? cue.x : cue.y).rows(); }

/// Refuses x and y of different lengths.
void check_paired(InputView x, InputView y);

}  // namespace cpn::cli

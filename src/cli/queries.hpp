#pragma once

#include <functional>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cpn/io.hpp"
#include "cpn/network.hpp"

namespace cpn::cli {

/// A loaded model, and the context that `recall` and `eval` ask it on.
class Queries {
 public:
  using Work = std::function<void(const Cue& chunk, std::int64_t count)>;

  explicit Queries(const QueryArguments& arguments);

  bool labelled() const { return !network.classes().empty(); }

  /// An array of y as a cue. A labelled model takes a column of labels, as well as class scores.
  Array as_cue(const Array& y) const;

  /// How many rows to recall at a time, if each has `values` results.
  std::int64_t chunk_rows(const Cue& cue, std::int64_t values) const;

  /// Calls `work(chunk, count)` for each `chunk_rows` rows in turn, and once if there are
  /// none.
  void in_chunks(const Cue& cue, std::int64_t chunk_rows, const Work& work);

  ProgressBar bar;
  Context context;
  Network network;

 private:
  std::int64_t memory_budget_;
};

inline std::int64_t rows_of(const Cue& cue) { return (cue.x.given() ? cue.x : cue.y).rows(); }

/// Refuses x and y of different lengths.
void check_paired(const Array& x, const Array& y);

}  // namespace cpn::cli

// What a processor must do for a network. Everything else is written once, above this.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <span>
#include <string>

#include "cpn/context.hpp"
#include "network/layer.hpp"
#include "network/rows.hpp"
#include "network/split/partial_sums.hpp"
#include "rules/grid.hpp"

namespace cpn::detail {

/// A blend of the winners' rows of `outstar`.
struct Output {
  const Table* outstar = nullptr;  ///< null if this output is not wanted
  MatrixView<float> values = {};   ///< [rows, outstar->dim()]
  bool class_scores = false;       ///< whether to apply `rules::clip_class_score`
};

/// One recall, with its shapes checked. There is at least one row, and 1 <= k <= units.
struct Query {
  const Layer* layer;
  Rows rows;
  int k = 1;
  MatrixView<std::int32_t> units = {};  ///< [rows, k], or left out
  MatrixView<float> scores = {};        ///< [rows, k], or left out
  Blend blend = Blend::inverse_distance;
  std::array<Output, 2> outputs = {};

  bool blends() const { return outputs[0].outstar != nullptr || outputs[1].outstar != nullptr; }

  /// How many of the views that are given lie in `memory`.
  int views_in(Memory memory) const {
    const auto count = [=](const auto&... views) {
      return (static_cast<int>(views.given() && views.memory() == memory) + ...);
    };
    return count(rows.first.values, rows.second.values, units, scores, outputs[0].values,
                 outputs[1].values);
  }

  Query slice(std::int64_t first, std::int64_t count) const {
    Query some = *this;
    some.rows = rows.slice(first, count);
    some.units = units.slice(first, count);
    some.scores = scores.slice(first, count);
    for (Output& output : some.outputs) output.values = output.values.slice(first, count);
    return some;
  }
};

/// A stretch of the online rule. The spans are on the host, with an entry for each step unless
/// noted. The rows have been checked, and the layer has no thresholds and no removed units.
struct Walk {
  Rows rows;
  std::span<const std::int64_t> order;  ///< the row that each step takes
  /// For each part of the rows, the rate of its columns; see `rules::rate_at`.
  std::array<std::span<const float>, 2> rates;
  double share;                     ///< see `rules::allowed_wins`
  std::int64_t seen;                ///< steps before this stretch
  std::span<std::int64_t> wins;     ///< [units], updated
  std::span<std::int32_t> winners;  ///< out; -1 for a row with nothing observed
  std::span<float> distances;       ///< out: squared, to the winner before it moved; NaN beside -1
  rules::Reach reach = {};          ///< the units that move with a winner
};

/// Every backend gives the reference's bits. Views may have any strides. Those in device memory are
/// refused by a backend without a device; a backend with one takes any mix of the two.
class Backend {
 public:
  /// `options.threads` is at least 1.
  explicit Backend(ContextOptions options) : options_(std::move(options)) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  const ContextOptions& options() const { return options_; }
  void set_progress(ProgressCallback progress) { options_.progress = std::move(progress); }

  virtual std::string device() const = 0;
  virtual std::string description() const = 0;
  virtual Statistics statistics() = 0;
  virtual void set_stream(void* /*stream*/) {}
  virtual void synchronize() {}

  /// Where the backend computes, and so where `allocate` and `hold` put things.
  virtual Memory memory() const { return Memory::host; }
  virtual std::shared_ptr<void> allocate(std::int64_t bytes);

  /// A view of the same values, with the same type, in `memory()`; valid while `owner` and `values`
  /// are. Rows that lie end to end stay so.
  virtual InputView hold(InputView values, std::shared_ptr<void>& /*owner*/) { return values; }

  /// Gets rows ready for many passes: `hold`, as far as there is room. The view that it returns
  /// may be in either memory.
  virtual InputView keep(InputView values, std::shared_ptr<void>& owner) {
    return hold(values, owner);
  }

  /// The bytes of `memory()` that weights or rows may yet take, leaving some for scratch.
  virtual std::int64_t room() const { return std::numeric_limits<std::int64_t>::max(); }
  /// How many of them it would take to have all of a query's weights there. It reads no view.
  virtual std::int64_t missing_bytes(const Query& /*query*/) const { return 0; }
  bool fits(const Query& query) const {
    const std::int64_t missing = missing_bytes(query);
    return missing == 0 || missing <= room();
  }
  /// The fewest rows that a search of `layer` should take at once, to be worth its fixed costs.
  virtual std::int64_t shortest_stretch(const Layer& /*layer*/) const { return 1; }

  /// Copies bytes from `memory()` to the host, once queued work has written them.
  virtual void fetch(const void* from, void* to, std::int64_t bytes);

  /// Writes rows as `Part` describes, or refuses the first bad one.
  ///
  /// @param picks the rows to read, on the host; empty for all
  /// @param out   [picks or rows, rows.dim()] in either memory, with a column stride of 1; if left
  ///              out, the rows are only checked
  virtual void read(const Rows& rows, std::span<const std::int64_t> picks,
                    MatrixView<float> out) = 0;

  /// Finds the winners and blends their outstars, or refuses the first bad row. With every view in
  /// device memory it only queues the work, and leaves the refusal to the next call that waits.
  virtual void recall(const Query& query) = 0;

  /// Writes what `recall` would, given its winners. The rows have been checked. Of the instars and
  /// outstars it reads only the winners' rows, so tables of just those will do, with the keys
  /// renumbered. It waits, wherever the views are.
  ///
  /// @param winners [rows, k] on the host, best first, and then `rules::kNoWinner`
  virtual void blend(const Query& query, std::span<const rules::Key> winners) = 0;

  /// The exact sum of each unit's rows, of which there may be none. They have been checked.
  ///
  /// @param winners [rows] in `memory()`, with -1 for a row to skip; null gives all rows to unit 0
  virtual PartialSums sum_by_winner(const Rows& rows, const std::int32_t* winners,
                                    std::int64_t units) = 0;

  /// The exact mean of each unit's rows (`rules::mean_of`), counted by component, so NaN where a
  /// unit has seen nothing. It rounds `sum_by_winner`; a backend may do that where the sums lie.
  ///
  /// @param means  [units, rows.dim()] on the host, rows end to end
  /// @param counts [units, 1] on the host, the rows that each unit won
  virtual void mean_by_winner(const Rows& rows, const std::int32_t* winners,
                              MatrixView<float> means, MatrixView<std::int64_t> counts);

  /// Each row's `rules::squared_distance` to its winner's row of `table`; NaN beside winner -1.
  /// Components in which the table is NaN must be missing from the row. The rows have been checked.
  ///
  /// @param winners   as for `sum_by_winner`
  /// @param distances [rows] in `memory()`
  virtual void distance_to_winner(const Rows& rows, const std::int32_t* winners, const Table& table,
                                  float* distances) = 0;

  /// Takes the steps in turn. Of the units that the conscience allows, the one with the lowest key
  /// wins and is counted. Each unit in its reach moves by `rules::step`, at the winner's rate times
  /// its weight. Each part of that unit whose `Part::normalise` is set is then normalised, or if
  /// that part has become null, put back as it was. No row is too faint.
  virtual void learn_instars(const Walk& walk, Layer& layer) = 0;

  /// For each step in turn whose winner is not -1, moves the winner's outstar towards the step's
  /// row by `rules::step`. The spans and `outstar`, whose rows lie end to end, are on the host.
  virtual void learn_outstars(const Rows& rows, std::span<const std::int64_t> order,
                              std::span<const std::int32_t> winners, std::span<const float> rates,
                              MatrixView<float> outstar) = 0;

 private:
  ContextOptions options_;
};

inline bool on_host(const Rows& rows) {
  return rows.first.values.memory() == Memory::host && rows.second.values.memory() == Memory::host;
}

inline void add_to(Statistics& all, const Statistics& more) {
  all.screened_rows += more.screened_rows;
  all.second_pass_rows += more.second_pass_rows;
  all.direct_rows += more.direct_rows;
  all.scratch_bytes += more.scratch_bytes;
}

/// For a backend without a device: refuses views in device memory.
void require_host(const Rows& rows);
void require_host(const Query& query);

std::unique_ptr<Backend> make_reference_backend(const ContextOptions& options);
std::unique_ptr<Backend> make_cpu_backend(const ContextOptions& options);

/// @throws DeviceError that says why, if that GPU cannot be used
std::unique_ptr<Backend> make_cuda_backend(const ContextOptions& options, int device);

}  // namespace cpn::detail

// A run of training, as the starts, the rules and the checkpoints see it.
#pragma once

#include "cpn/training.hpp"
#include "network/learn/random.hpp"
#include "network/pace.hpp"
#include "network/summaries.hpp"

namespace cpn::detail {

/// An outstar layer, and what it learns.
struct Target {
  Rows rows;
  Schedule rate;
  Table outstar = Table();                 ///< NaN where it has learned nothing
  std::vector<std::int64_t> lessons = {};  ///< the online steps that each outstar has taken
};

struct Training {
  Backend& backend;
  const TrainOptions& options;
  /// What competes: x, or a full network's x and y.
  Rows rows;
  /// y, and then a full network's x. None where the instars are the outstars.
  std::vector<Target> targets;
  /// Each row's winner, after `assign`.
  Buffer<std::int32_t> winners;
  /// Whether the instars have stood still since `assign`.
  bool assigned = false;

  // With the targets' state, this is what a checkpoint holds.
  Layer layer = {};
  std::vector<std::int64_t> wins = {};  ///< in the last epoch of the batch rule, else in all
  std::int64_t epoch = 0;               ///< epochs finished
  bool done = false;                    ///< whether a stopping rule has held

  /// The epochs that the run takes unless a stopping rule holds.
  std::int64_t total_epochs() const {
    const bool two_phases = options.rule == Rule::online && !options.together && !targets.empty();
    return two_phases ? 2 * options.epochs : options.epochs;
  }

  /// Whether anything reads an epoch's errors, which cost a pass over the rows.
  bool measured() const { return options.on_epoch || options.tolerance > 0; }
  bool within_tolerance(const Epoch& report) const {
    return options.tolerance > 0 && report.output_error <= options.tolerance;
  }

  Progress progress(std::int64_t rows_done = 0) const {
    const std::int64_t total = total_epochs() * rows.count();
    return {"train", std::min(epoch * rows.count() + rows_done, total), total};
  }

  void assign() {
    if (assigned) return;
    const Query query = {.layer = &layer, .rows = rows, .units = winners.view(rows.count(), 1)};
    // Only in the batch rule is this pass the epoch itself.
    const bool advances = options.rule == Rule::batch && epoch < total_epochs();
    run_paced(backend, query, progress(), advances);
    backend.synchronize();
    assigned = true;
  }

  /// The order in which this epoch takes the rows.
  std::vector<std::int64_t> order() const {
    if (options.shuffle) {
      return Draws(options.seed, Draws::Use::shuffle, epoch).permutation(rows.count());
    }
    std::vector<std::int64_t> in_turn(rows.count());
    std::iota(in_turn.begin(), in_turn.end(), 0);
    return in_turn;
  }
};

/// The instars that training starts from.
/// @param class_of_row as `Pairs` has it, for `class_count` classes
Table starting_instars(Backend& backend, const Rows& rows, const TrainOptions& options,
                       std::span<const std::int32_t> class_of_row, std::int64_t class_count);

/// The picked rows as instars, with gaps filled. `picks` is not empty.
Table rows_as_instars(Backend& backend, const Rows& rows, std::span<const std::int64_t> picks);

// Each runs one epoch, and leaves its number to the caller.
Epoch batch_epoch(Training& training);
Epoch minibatch_epoch(Training& training);
Epoch online_epoch(Training& training);

/// How many rows each unit wins, as the instars stand.
std::vector<std::int64_t> count_wins(Training& training);

/// Sets each outstar to the mean of its unit's rows, and returns `count_wins`.
std::vector<std::int64_t> learn_mean_outstars(Training& training);

/// Saves and restores a run.
class Checkpoint {
 public:
  /// Reads all the data once, to know it again. Does nothing if the options name no file.
  explicit Checkpoint(Training& training);

  /// False if the run is to start afresh.
  /// @throws InvalidArgument if the file comes from other data or options
  bool resume();
  /// Saves, unless this epoch is saved already.
  void save();

 private:
  Training* training_;
  std::string options_;
  std::string data_;
  std::int64_t saved_epoch_ = -1;
};

}  // namespace cpn::detail

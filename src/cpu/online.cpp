// The online rule on the CPU.
//
// A block of rows is searched in parallel against the weights at its start, for each row's best few
// units. One thread then walks the block in order. A unit that has not moved still has the key that
// was found, so the winner is the best of the row's unmoved finds and of the moved units, rescored.
// Only where all the finds have moved, and none of the moved beats the last of them, is the row
// searched again. On a map, so many units move that every row is.
#include "cpu/search.hpp"
#include "rules/step.hpp"

namespace cpn::cpu {
namespace {

/// Below this many units, too many move in each block for the search ahead to pay.
constexpr std::int64_t kFewestUnitsToLookAhead = 192;

class Walker {
 public:
  Walker(Machine& machine, const detail::Walk& walk, Layer& layer)
      : machine_(machine),
        kernels_(machine.kernels),
        walk_(walk),
        layer_(layer),
        instar_(layer.dim()),
        has_moved_(layer.units()) {}

  void run() {
    const bool few = layer_.units() < kFewestUnitsToLookAhead && machine_.search != Search::screen;
    if (few || walk_.reach.weights != nullptr) {
      walk_plainly();
    } else {
      walk_ahead();
    }
    bench(INT64_MAX);
  }

 private:
  struct Row {
    const float* x;
    bool partial;
    const Key* finds;
  };

  std::int64_t steps() const { return std::ssize(walk_.order); }

  /// Seats the conscience's bench for step `first`, and returns how many steps, up to `most`, have
  /// the same number of allowed wins.
  int begin_block(std::int64_t first, std::int64_t most) {
    most = std::min(most, steps() - first);
    if (walk_.share == 1) return static_cast<int>(most);
    bench(rules::allowed_wins(walk_.share, walk_.seen + first));
    int count = 1;
    while (count < most &&
           rules::allowed_wins(walk_.share, walk_.seen + first + count) == allowed_) {
      ++count;
    }
    return count;
  }

  /// A unit on the bench is a removed one, for the time being.
  void bench(std::int64_t allowed) {
    if (std::exchange(allowed_, allowed) == allowed) return;
    for (std::int32_t unit = 0; unit < layer_.units(); ++unit) seat(unit);
  }

  void seat(std::int32_t unit) {
    layer_.set_ceiling(unit, walk_.wins[unit] > allowed_ ? -rules::infinity() : rules::infinity());
  }

  void walk_plainly() {
    const Share share = machine_.fit_pass(walk_.rows, 1);
    for (std::int64_t first = 0; first < steps();) {
      const Selection block = {0, begin_block(first, share.block_rows), &walk_.order[first]};
      const Staged staged = kernels_.stage(walk_.rows, block, {}, machine_.workspace(0));
      for (int r = 0; r < block.count; ++r, ++first) {
        const Row row = {staged.x[r], staged.observed[r] != Observed::all, nullptr};
        learn(first, row, staged.observed[r] == Observed::none ? rules::kNoWinner : search(row));
      }
    }
  }

  /// Where a few units win most rows, their finds have mostly moved, and longer lists pay.
  void walk_ahead() {
    constexpr std::int64_t kStepsPerChoice = 2048;
    int k = 2;
    for (std::int64_t first = 0; first < steps();) {
      searches_ = 0;
      first = walk_ahead(first, first + kStepsPerChoice,
                         static_cast<int>(std::min<std::int64_t>(k, layer_.units())));
      if (searches_ > kStepsPerChoice / 64) k = std::min(2 * k, 16);
      if (searches_ < kStepsPerChoice / 1024) k = std::max(k - 1, 2);
    }
  }

  /// Takes blocks of steps with `k` finds for each, from `first` until `until` is passed.
  std::int64_t walk_ahead(std::int64_t first, std::int64_t until, int k) {
    // A longer block feeds more threads, but has more moved units to rescore.
    const std::int64_t tiles =
        std::clamp<std::int64_t>(layer_.units() / 512, 1, machine_.threads());
    Searcher searcher(machine_, layer_, walk_.rows, 64 * tiles, k, 0);
    const Share share = searcher.share();
    std::vector<Row> rows(std::int64_t{share.block_rows} * share.threads);
    const std::int64_t most = std::min(std::ssize(rows), 64 * tiles);
    while (first < std::min(until, steps())) {
      const int count = begin_block(first, most);
      searcher.refresh();
      const std::span picks = walk_.order.subspan(first, count);
      // The rows and their finds must outlive each task, so each has a workspace of its own.
      parallel_for(share.threads, ceil_div(count, share.block_rows), [&](std::int64_t part, int) {
        const Selection block = block_of(part, share.block_rows, count, picks);
        const Searched found = searcher.run(block, {}, 0, layer_.units(), static_cast<int>(part));
        for (int r = 0; r < block.count; ++r) {
          rows[block.first + found.origins[r]] = {found.complete.x[r], r >= found.complete.count,
                                                  found.complete.best + r * k};
        }
      });
      for (int r = 0; r < count; ++r, ++first) {
        prefetch(first + count);
        const Key winner = settle(rows[r], k);
        learn(first, rows[r], winner);
        if (winner != rules::kNoWinner && !std::exchange(has_moved_[rules::unit_of(winner)], 1)) {
          moved_.push_back(rules::unit_of(winner));
        }
      }
      for (const std::int32_t unit : moved_) has_moved_[unit] = 0;
      moved_.clear();
    }
    return first;
  }

  /// Shuffled rows lie anywhere in memory.
  void prefetch(std::int64_t step) const {
    const InputView& values = walk_.rows.first.values;
    if (step >= steps() || values.col_stride() != 1) return;
    const auto* row = static_cast<const char*>(values.row(walk_.order[step]));
    const std::int64_t bytes =
        std::min<std::int64_t>(values.cols() * size_of(values.dtype()), 1024);
    for (std::int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(row + at, 0, 2);
  }

  Key search(const Row& row) const {
    Key best = rules::kNoWinner;
    const auto units = static_cast<std::int32_t>(layer_.units());
    kernels_.scan({&layer_, 0, units, &row.x, 1, row.partial, 1, &best});
    return best;
  }

  Key settle(const Row& row, int k) {
    if (row.finds[0] == rules::kNoWinner) return rules::kNoWinner;
    const Key moved = kernels_.best_of(layer_, row.x, row.partial, moved_);
    for (const Key find : std::span(row.finds, k)) {
      if (moved <= find) return moved;
      if (!has_moved_[rules::unit_of(find)]) return find;
    }
    ++searches_;
    return search(row);
  }

  void learn(std::int64_t step, const Row& row, Key winner) {
    const std::int32_t unit = walk_.winners[step] = rules::unit_of(winner);
    walk_.distances[step] = rules::score_of(Activation::euclidean, winner);
    if (unit < 0) return;
    if (layer_.activation() != Activation::euclidean) {
      walk_.distances[step] = kernels_.squared_distance(row.x, layer_.row(unit), layer_.dim());
    }
    ++walk_.wins[unit];
    float rates[2] = {};
    for (int p = 0; p < walk_.rows.part_count(); ++p) {
      rates[p] = rules::rate_at(walk_.rates[p][step], walk_.wins[unit]);
    }
    walk_.reach.around(unit, [&](std::int32_t near, float weight) {
      move(near, row.x, {weight * rates[0], weight * rates[1]});
    });
    seat(unit);
  }

  void move(std::int32_t unit, const float* x, std::array<float, 2> rates) {
    const float* old = layer_.row(unit);
    const Rows& rows = walk_.rows;
    for (int p = 0, at = 0; p < rows.part_count(); at += rows.part(p++).dim()) {
      const int dim = rows.part(p).dim();
      kernels_.step(old + at, x + at, rates[p], dim, &instar_[at]);
      if (rows.part(p).normalise && !kernels_.normalise(&instar_[at], dim)) {
        std::copy_n(old + at, dim, &instar_[at]);
      }
    }
    layer_.set(unit, instar_.data());
  }

  Machine& machine_;
  const Kernels& kernels_;
  const detail::Walk& walk_;
  Layer& layer_;
  std::int64_t allowed_ = INT64_MAX;
  std::int64_t searches_ = 0;  ///< rows that their finds did not settle
  std::vector<float> instar_;
  std::vector<std::int32_t> moved_;  ///< in this block
  std::vector<char> has_moved_;
};

}  // namespace

void learn_instars(Machine& machine, const detail::Walk& walk, Layer& layer) {
  Walker(machine, walk, layer).run();
}

// Outstars do not affect each other, so each thread takes the steps of a range of units.
void learn_outstars(Machine& machine, const Rows& rows, std::span<const std::int64_t> order,
                    std::span<const std::int32_t> winners, std::span<const float> rates,
                    MatrixView<float> outstar) {
  const Share share = machine.fit_pass(rows, std::ssize(order));
  const std::int64_t range = ceil_div(outstar.rows(), rows.dim() < 64 ? 1 : share.threads);
  parallel_for(share.threads, ceil_div(outstar.rows(), range), [&](std::int64_t part, int worker) {
    std::vector<std::int64_t> steps;
    std::vector<std::int64_t> picks;
    for (std::int64_t next = 0; next < std::ssize(order); steps.clear(), picks.clear()) {
      for (; next < std::ssize(order) && std::ssize(steps) < share.block_rows; ++next) {
        if (winners[next] < part * range || winners[next] >= (part + 1) * range) continue;
        steps.push_back(next);
        picks.push_back(order[next]);
      }
      const Selection block = {0, static_cast<int>(picks.size()), picks.data()};
      const Staged staged = machine.kernels.stage(rows, block, {}, machine.workspace(worker));
      for (int r = 0; r < block.count; ++r) {
        float* v = outstar.row(winners[steps[r]]);
        machine.kernels.step(v, staged.x[r], rates[steps[r]], rows.dim(), v);
      }
    }
  });
}

}  // namespace cpn::cpu

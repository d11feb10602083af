// Where the instars start.
#include "cpu/primitives.hpp"
#include "network/learn/training.hpp"
#include "ranks/backend.hpp"

namespace cpn::detail {
namespace {

/// Turns rows that have been read into instars.
class GapFiller {
 public:
  GapFiller(Backend& backend, const Rows& rows)
      : rows_(rows), means_(rows.masked ? column_means(backend, rows) : Table()) {}

  /// Fills the gaps with column means, and leaves the length as that makes it.
  bool fill(float* row) const { return rows_.masked && fill_gaps(rows_, means_, row); }

  /// Also restores length 1 where the rows have it. A part with no direction takes the first axis.
  void finish(float* row, bool is_normalised) const {
    if (!fill(row) && is_normalised) return;
    for (int p = 0; p < rows_.part_count(); row += rows_.part(p++).dim()) {
      if (rows_.part(p).normalise && !cpu::normalise(row, rows_.part(p).dim())) *row = 1;
    }
  }

 private:
  Rows rows_;
  Table means_;
};

/// k-means++, exactly, for about the price of one epoch whatever the number of units.
///
/// Each row has a stale weight: its squared distance to the centres as of the last pass. A row is
/// proposed by that weight, and accepted with the probability current / stale, for which only the
/// few centres since that pass need scoring. Accepted rows so follow the current distances. A new
/// pass, batched over those centres, runs when too many proposals fail.
///
/// A rank keeps the weights of its own rows. All ranks draw the same proposals, and judge them
/// alike.
class KMeansPlusPlus {
 public:
  KMeansPlusPlus(Backend& backend, const Rows& rows, const TrainOptions& options,
                 const GapFiller& filler, Table centres)
      : backend_(backend),
        ranks_(ranks_of(backend)),
        rows_(rows),
        own_rows_(ranks_.locate(rows.count())),
        filler_(filler),
        wanted_(options.units),
        candidates_(options.seed, Draws::Use::candidate),
        acceptances_(options.seed, Draws::Use::acceptance),
        centres_(std::move(centres)),
        stale_(rows.count(), rules::infinity()),
        cumulative_(rows.count()) {}

  Table run() {
    while (centres_.units() < wanted_) {
      update_weights();
      if (weight_.total == 0) {
        refuse_faint_rows(backend_, rows_, centres_);
        break;  // Every row is a centre already.
      }
      propose();
    }
    return std::move(centres_);
  }

 private:
  static constexpr int kAtOnce = 64;

  void score_fresh_centres() {
    Table fresh(centres_.units() - scored_, centres_.dim());
    std::copy(centres_.row(scored_), centres_.row(centres_.units()), fresh.overwrite().data());
    Layer layer(Activation::euclidean, std::move(fresh));
    layer.take_faint_rows();
    constexpr std::int64_t kScoresAtOnce = 1 << 22;
    Storage<float> scores(std::min(count(), kScoresAtOnce));
    const auto score = [&](std::int64_t first, std::int64_t rows) {
      backend_.recall(
          {.layer = &layer, .rows = rows_.slice(first, rows), .scores = {scores.data(), rows, 1}});
      for (std::int64_t r = 0; r < rows; ++r) {
        stale_[first + r] = rules::is_nan(scores[r]) ? 0 : std::min(stale_[first + r], scores[r]);
      }
    };
    in_stretches(backend_, layer, count(), kScoresAtOnce, {"start", scored_, wanted_},
                 /*advances=*/false, score);
    scored_ = centres_.units();
  }

  void update_weights() {
    if (scored_ < centres_.units()) score_fresh_centres();
    // No weight is negative, so their bits order them.
    std::int64_t peak = 0;
    for (const float weight : stale_) peak = std::max<std::int64_t>(peak, to_word(weight));
    ranks_.max({&peak, 1});
    // Whole weights of at most 2^32, rounded up so that no distinct row is lost.
    const double largest = from_word(peak);
    const double scale = largest > 0 ? 0x1p32 / largest : 0;
    std::int64_t total = 0;
    for (std::int64_t r = 0; r < count(); ++r) {
      total += scored_ == 0 ? 1 : static_cast<std::int64_t>(std::ceil(stale_[r] * scale));
      cumulative_[r] = total;
    }
    weight_ = ranks_.locate(total);
  }

  /// The next proposals: their rows, and then their stale weights as words.
  std::array<std::int64_t, 2 * kAtOnce> draw() {
    std::array<std::int64_t, 2 * kAtOnce> drawn = {};
    for (int c = 0; c < kAtOnce; ++c) {
      const auto point = static_cast<std::int64_t>(candidates_.below(weight_.total, drawn_ + c));
      if (!weight_.holds(point)) continue;
      const std::int64_t row =
          std::ranges::upper_bound(cumulative_, point - weight_.first) - cumulative_.begin();
      drawn[c] = own_rows_.first + row;
      drawn[kAtOnce + c] = to_word(stale_[row]);
    }
    ranks_.sum(drawn);
    return drawn;
  }

  /// Accepts centres until a pass is the cheaper way on.
  void propose() {
    Table read(kAtOnce, rows_.dim());
    const MatrixView<float> values = read.overwrite();
    for (std::int64_t proposed = 0;; proposed += kAtOnce, drawn_ += kAtOnce) {
      const std::int64_t fresh = centres_.units() - scored_;
      if (proposed > 16 * fresh + 4 * kAtOnce || proposed * fresh > 16 * own_rows_.total + 4096) {
        return;
      }
      const auto drawn = draw();
      backend_.read(rows_, std::span(drawn).first(kAtOnce), values);
      for (int c = 0; c < kAtOnce; ++c) {
        float* row = values.row(c);
        const float stale = from_word(drawn[kAtOnce + c]);
        if (!accepts(row, acceptances_.fraction(drawn_ + c) * stale)) continue;
        filler_.fill(row);
        centres_.set(centres_.units(), row);
        if (scored_ > 0 && centres_.units() < wanted_) continue;
        drawn_ += kAtOnce;
        return;
      }
    }
  }

  bool accepts(const float* row, double bar) const {
    for (std::int64_t unit = scored_; unit < centres_.units(); ++unit) {
      if (cpu::squared_distance(row, centres_.row(unit), rows_.dim()) <= bar) return false;
    }
    return true;
  }

  std::int64_t count() const { return rows_.count(); }
  static std::int32_t to_word(float weight) { return std::bit_cast<std::int32_t>(weight); }
  static float from_word(std::int64_t word) {
    return std::bit_cast<float>(static_cast<std::int32_t>(word));
  }

  Backend& backend_;
  Ranks& ranks_;
  const Rows& rows_;
  Portion own_rows_;
  const GapFiller& filler_;
  std::int64_t wanted_;
  Draws candidates_;
  Draws acceptances_;
  Table centres_;
  std::int64_t scored_ = 0;  ///< the centres that `stale_` knows
  std::int64_t drawn_ = 0;
  std::vector<float> stale_;
  std::vector<std::int64_t> cumulative_;  ///< of this rank's whole weights
  Portion weight_;                        ///< their sum, among those of all ranks
};

/// The first `options.units` of `Draws::permutation` over the rows of all ranks, without the rest.
std::vector<std::int64_t> random_rows(Ranks& ranks, const Rows& rows, const TrainOptions& options) {
  const Draws draws(options.seed, Draws::Use::start);
  const Portion own = ranks.locate(rows.count());
  std::vector<std::int64_t> picks = draws.permutation(std::min(options.units, own.total));
  // Each later row takes the place that it draws, so the highest to draw a place keeps it.
  for (std::int64_t row = std::max(own.first, options.units); own.holds(row); ++row) {
    if (const std::uint64_t place = draws.below(row + 1, row); place < picks.size()) {
      picks[place] = row;
    }
  }
  ranks.max(picks);
  return picks;
}

Table random_unit_vectors(Rows rows, const TrainOptions& options) {
  rows.first.normalise = rows.second.normalise = true;
  const Draws draws(options.seed, Draws::Use::start);
  Table instars(options.units, rows.dim());
  const MatrixView<float> values = instars.overwrite();
  std::uint64_t counter = 0;
  for (std::int64_t unit = 0; unit < options.units; ++unit) {
    do {
      for (int i = 0; i < rows.dim(); ++i) {
        // Twelve uniforms are as good as a Gaussian here, and need no library's logarithm.
        double sum = -6;
        for (int term = 0; term < 12; ++term) sum += draws.fraction(counter++);
        values(unit, i) = static_cast<float>(sum);
      }
    } while (!normalise_unit(rows, values.row(unit)));
  }
  return instars;
}

Table given_instars(Backend& backend, const Rows& rows, InputView given) {
  if (given.rows() < 1 || given.cols() != rows.dim()) {
    fail("train: initial_instar is {} x {}, but needs at least one row of {} columns{}",
         given.rows(), given.cols(), rows.dim(), rows.part_count() == 2 ? ": x, then y" : "");
  }
  Rows start = rows;
  start.masked = false;
  given = plain_rows("train", "initial_instar", given, Missing::error).first.values;
  const auto* column = static_cast<const std::byte*>(given.data());
  for (int p = 0; p < rows.part_count(); ++p) {
    Part& part = start.part(p);
    part.name = p == 0 ? "initial_instar" : "initial_instar's half for y";
    part.values = {column,        given.dtype(),      given.rows(),
                   part.dim(),    given.row_stride(), given.col_stride(),
                   given.memory()};
    column += part.dim() * given.col_stride() * size_of(given.dtype());
  }
  Table instars(given.rows(), rows.dim());
  backend.read(start, {}, instars.overwrite());
  return instars;
}

Table class_means(Backend& backend, const Rows& rows, const TrainOptions& options,
                  std::span<const std::int32_t> class_of_row, std::int64_t class_count) {
  if (class_count == 0) fail("train: init \"classes\" needs y as labels");
  if (options.units < class_count) {
    fail("train: init \"classes\" needs a unit for each of the {} classes, but units is {}",
         class_count, options.units);
  }
  std::shared_ptr<void> owner;
  return means_by_winner(backend, rows, hold_winners(backend, class_of_row, owner), class_count)
      .values;
}

}  // namespace

Table rows_as_instars(Backend& backend, const Rows& rows, std::span<const std::int64_t> picks) {
  Table instars(std::ssize(picks), rows.dim());
  const MatrixView<float> values = instars.overwrite();
  backend.read(rows, picks, values);
  const GapFiller filler(backend, rows);
  for (std::int64_t r = 0; r < values.rows(); ++r) filler.finish(values.row(r), true);
  return instars;
}

Table starting_instars(Backend& backend, const Rows& rows, const TrainOptions& options,
                       std::span<const std::int32_t> class_of_row, std::int64_t class_count) {
  if (options.initial_instar.given()) return given_instars(backend, rows, options.initial_instar);
  if (options.init == Start::unit_vectors) return random_unit_vectors(rows, options);
  if (options.init == Start::rows) {
    return rows_as_instars(backend, rows, random_rows(ranks_of(backend), rows, options));
  }

  const GapFiller filler(backend, rows);
  Table centres(0, rows.dim());
  if (options.init == Start::classes) {
    centres = class_means(backend, rows, options, class_of_row, class_count);
    for (std::int64_t c = 0; c < class_count; ++c) filler.finish(centres.overwrite().row(c), false);
  }
  const std::int64_t first_drawn = centres.units();
  centres = KMeansPlusPlus(backend, rows, options, filler, std::move(centres)).run();
  for (std::int64_t unit = first_drawn; unit < centres.units(); ++unit) {
    filler.finish(centres.overwrite().row(unit), !rows.masked);
  }
  return centres;
}

}  // namespace cpn::detail

// Where the instars start.
#include "cpu/primitives.hpp"
#include "network/learn/training.hpp"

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
class KMeansPlusPlus {
 public:
  KMeansPlusPlus(Backend& backend, const Rows& rows, const TrainOptions& options,
                 const GapFiller& filler, Table centres)
      : backend_(backend),
        rows_(rows),
        filler_(filler),
        wanted_(options.units),
        candidates_(options.seed, Draws::Use::candidate),
        acceptances_(options.seed, Draws::Use::acceptance),
        centres_(std::move(centres)),
        stale_(rows.count(), rules::infinity()),
        scores_(rows.count()),
        cumulative_(rows.count()) {}

  Table run() {
    while (centres_.units() < wanted_) {
      update_weights();
      if (cumulative_.back() == 0) {
        refuse_faint_rows(backend_, rows_, centres_);
        break;  // Every row is a centre already.
      }
      propose();
    }
    return std::move(centres_);
  }

 private:
  void update_weights() {
    if (scored_ < centres_.units()) {
      Table fresh(centres_.units() - scored_, centres_.dim());
      std::copy(centres_.row(scored_), centres_.row(centres_.units()), fresh.overwrite().data());
      Layer layer(Activation::euclidean, std::move(fresh));
      layer.take_faint_rows();
      const Query query = {.layer = &layer, .rows = rows_, .scores = {scores_.data(), count(), 1}};
      run_paced(backend_, query, {"start", scored_, wanted_}, /*advances=*/false);
      for (std::int64_t r = 0; r < count(); ++r) {
        stale_[r] = rules::is_nan(scores_[r]) ? 0 : std::min(stale_[r], scores_[r]);
      }
      scored_ = centres_.units();
    }
    // Whole weights of at most 2^32, rounded up so that no distinct row is lost.
    const double largest = std::ranges::max(stale_);
    const double scale = largest > 0 ? 0x1p32 / largest : 0;
    std::uint64_t total = 0;
    for (std::int64_t r = 0; r < count(); ++r) {
      total += scored_ == 0 ? 1 : static_cast<std::uint64_t>(std::ceil(stale_[r] * scale));
      cumulative_[r] = total;
    }
  }

  /// Accepts centres until a pass is the cheaper way on.
  void propose() {
    constexpr int kAtOnce = 64;
    std::vector<std::int64_t> picks(kAtOnce);
    Table read(kAtOnce, rows_.dim());
    const MatrixView<float> values = read.overwrite();
    for (std::int64_t proposed = 0;; proposed += kAtOnce, drawn_ += kAtOnce) {
      const std::int64_t fresh = centres_.units() - scored_;
      if (proposed > 16 * fresh + 4 * kAtOnce || proposed * fresh > 16 * count() + 4096) return;
      for (int c = 0; c < kAtOnce; ++c) {
        const std::uint64_t point = candidates_.below(cumulative_.back(), drawn_ + c);
        picks[c] = std::ranges::upper_bound(cumulative_, point) - cumulative_.begin();
      }
      backend_.read(rows_, picks, values);
      for (int c = 0; c < kAtOnce; ++c) {
        float* row = values.row(c);
        if (!accepts(row, acceptances_.fraction(drawn_ + c) * stale_[picks[c]])) continue;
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

  Backend& backend_;
  const Rows& rows_;
  const GapFiller& filler_;
  std::int64_t wanted_;
  Draws candidates_;
  Draws acceptances_;
  Table centres_;
  std::int64_t scored_ = 0;  ///< the centres that `stale_` knows
  std::int64_t drawn_ = 0;
  std::vector<float> stale_;
  std::vector<float> scores_;
  std::vector<std::uint64_t> cumulative_;
};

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
    auto picks = Draws(options.seed, Draws::Use::start).permutation(rows.count());
    picks.resize(std::min(options.units, rows.count()));
    return rows_as_instars(backend, rows, picks);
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

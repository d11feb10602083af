#include "searcher.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "network/fail.hpp"
#include "self_check.hpp"

namespace cpn::gpu {
namespace {

/// Scratch that only keeps the GPU busy may take this part of the budget.
constexpr std::int64_t kSpareBudgetDivisor = 8;

const WgmmaTuning* choose_wgmma(const Workspace& workspace) {
  if (!workspace.has_wgmma() || wgmma_has_failed(workspace.device())) return nullptr;
  const auto* found = std::ranges::find_if(
      kWgmmaTunings, [&](const WgmmaTuning& tuning) { return workspace.allows(tuning.name); });
  return found == std::end(kWgmmaTunings) ? nullptr : found;
}

}  // namespace

Stager::Stager(const detail::Rows& rows, bool picked) : dim_(rows.dim()) {
  const detail::Part& part = rows.first;
  // The conveyor picks and packs host rows as it brings them.
  const bool in_order = part.values.memory() == Memory::host ||
                        (!picked && (part.values.col_stride() == 1 || part.dim() == 1));
  copies_ = !in_order || rows.part_count() > 1 || part.values.dtype() != DType::float32 ||
            part.normalise || part.scale != 1;
}

void Stager::lay_out(Layout& layout, int rows) {
  values_ = layout.take<float>(copies_ ? std::int64_t{rows} * dim_ : 0);
}

StagedRows Stager::staged(const DeviceRows& rows, const RowState* states) const {
  const InputView& view = rows.rows.first.values;
  if (copies_) return {values_, dim_, rows.count, dim_, states};
  return {static_cast<const float*>(view.data()), view.row_stride(), rows.count, dim_, states};
}

StagedRows Stager::stage(const Workspace& workspace, const DeviceRows& rows) const {
  if (!copies_) return staged(rows, nullptr);
  return stage(workspace.queue(), {.from = rows, .ledger = workspace.ledger()});
}

StagedRows Stager::stage(const Queue& queue, StageArgs args) const {
  const ProfileRange range("stage");
  args.out = values_;
  args.out_stride = dim_;
  stage_rows(queue, args);
  return staged(args.from, args.states);
}

Searcher::Searcher(const Workspace& workspace, const Question& question, const detail::Rows& rows,
                   bool picked)
    : workspace_(workspace),
      question_(question),
      rescales_(rows.masked && question.layer.activation == Activation::cosine),
      stager_(rows, picked) {}

bool Searcher::screen_suits(Search search, const DeviceLayer& layer, int k, std::int64_t rows) {
  if (search == Search::direct || k > kMaxPlaces || layer.dim > rules::kMaxScreenedDim)
    return false;
  // A few rows take as long as reading the units does, of which the screen reads half the bytes.
  const double work = static_cast<double>(std::max<std::int64_t>(rows, 16)) *
                      static_cast<double>(layer.units) * layer.dim;
  return search == Search::screen || (layer.dim >= kMinScreenedDim && work >= kMinScreenedWork &&
                                      layer.units >= std::int64_t{kMinUnitsPerWinner} * k);
}

void Searcher::screen_with(const RoundedUnits& units) {
  screens_ = true;
  screen_.units = units;
  screen_.needs_costs = question_.needs_costs;
  screen_.rank =
      question_.layer.has_thresholds ? std::min(2 * question_.k + 2, kMaxPlaces) : question_.k;
  offered_wgmma_ = choose_wgmma(workspace_);
  // The second pass uses `mma.sync` in any case.
  const auto* mma = std::ranges::find_if(kScreenTunings, [&](const ScreenTuning& tuning) {
    return (offered_wgmma_ != nullptr || workspace_.allows(tuning.name)) &&
           tuning.fits(workspace_.queue(), slices_of(question_.layer.dim));
  });
  if (mma == std::end(kScreenTunings)) {
    detail::fail("tuning \"{}\" cannot screen {} columns on {}; name another, or none",
                 workspace_.tuning(), question_.layer.dim, workspace_.device_name());
  }
  screen_.tuning = static_cast<int>(mma - kScreenTunings);
}

void Searcher::lay_out(Layout& layout, int rows) {
  stager_.lay_out(layout, rows);
  states_ = layout.take<RowState>(rows);
  keys_ = layout.take<Key>(std::int64_t{rows} * question_.k);

  const int places = std::min(question_.k, kMaxPlaces);
  const std::int64_t busy = std::int64_t{workspace_.queue().multiprocessors} *
                            kDirectBlocksPerMultiprocessor * kDirectThreads;
  const auto list_bytes = places * std::int64_t{sizeof(Key)};
  // Only the narrow kernel, with its few places, has a list for every thread.
  partial_lists_ = std::min({places <= kNarrowPlaces ? busy : busy / 4,
                             rows * ceil_div(question_.layer.units, kSpareUnits),
                             workspace_.budget() / kSpareBudgetDivisor / list_bytes});
  partial_ = layout.take<Key>(partial_lists_ * places);
  if (screens_) lay_out_screen(layout, rows);
  if (scans_) lay_out_scan(layout, rows);
}

void Searcher::lay_out_scan(Layout& layout, int rows) {
  const DeviceLayer& layer = question_.layer;
  scan_.row_values = layout.take<Sixteen>(std::int64_t{rows} * sixteens_of(layer.dim));
  scan_.rows = layout.take<ScannedRow>(rows);
  scan_.lowest_costs = layout.take<float>(rows * round_up(layer.units, kScanTile));
}

Contest Searcher::scan(const DeviceRows& rows) const {
  ScanArgs args = scan_;
  args.direct = {.contest = stage(rows),
                 .leftover_rows = nullptr,
                 .rescales = false,
                 .first_place = 0,
                 .places = question_.k,
                 .partial = partial_,
                 .partial_lists = partial_lists_,
                 .vetting = {}};
  const ProfileRange range("int8 scan");
  quantise_rows(workspace_.queue(), args);
  scan_units(workspace_.queue(), args);
  sift_units(workspace_.queue(), args);
  merge_splits(workspace_.queue(), args.direct);
  return args.direct.contest;
}

void Searcher::choose_splits(int rows) {
  ScreenTuning tuning = kScreenTunings[screen_.tuning];
  if (wgmma_ != nullptr) {
    tuning.block_rows = WgmmaTuning::kBlockRows;
    tuning.blocks_per_multiprocessor = 1;
    tuning.rows_stay = wgmma_->rows_stay(slices_of(question_.layer.dim));
  }
  const std::int64_t tiles = ceil_div(question_.layer.units, kTile);
  const std::int64_t row_tiles = ceil_div(rows, tuning.block_rows);
  const std::int64_t wave =
      std::int64_t{workspace_.queue().multiprocessors} * tuning.blocks_per_multiprocessor;
  // Two lists for each winner make it rare that one of them has more winners than it can name.
  const std::int64_t for_winners =
      screen_.rank <= kListedGroups ? 1 : ceil_div(2 * screen_.rank, kListsPerSplit);
  // Rows that stream are read again for each tile, so fewer of them must share L2.
  const std::int64_t for_cache = tuning.rows_stay ? 1 : std::min<std::int64_t>(tiles / 16, 8);
  const std::int64_t fewest =
      std::min(tiles, std::max({ceil_div(tiles, kMaxSplitTiles), for_winners, for_cache}));
  const std::int64_t spare = workspace_.budget() / kSpareBudgetDivisor /
                             (rows * std::int64_t{kListsPerSplit * sizeof(Shortlist)});
  const std::int64_t most = std::min({tiles, spare, fewest + ceil_div(2 * wave, row_tiles)});

  // More splits fill the last wave of blocks, but each has its overhead.
  const auto time = [&](std::int64_t split_tiles) {
    return ceil_div(row_tiles * ceil_div(tiles, split_tiles), wave) *
           (split_tiles + kSplitOverheadTiles);
  };
  std::int64_t best = ceil_div(tiles, fewest);
  for (std::int64_t splits = fewest + 1; splits <= most; ++splits) {
    if (time(ceil_div(tiles, splits)) < time(best)) best = ceil_div(tiles, splits);
  }
  screen_.split_tiles = static_cast<int>(best);
  screen_.splits = static_cast<int>(ceil_div(tiles, best));
  screen_.group_mask = std::bit_ceil(static_cast<unsigned>(best * kTile / kGroupUnits)) - 1;
}

void Searcher::lay_out_screen(Layout& layout, int rows) {
  wgmma_ = rows >= kMinWgmmaRows || !workspace_.tuning().empty() ? offered_wgmma_ : nullptr;
  choose_splits(rows);
  const DeviceLayer& layer = question_.layer;
  screen_.rounded = {
      layout.take<Octet>(round_up(rows, kTile) * slices_of(layer.dim) * kSliceOctets),
      layout.take<RowMeasure>(rows)};
  screen_.lists = layout.take<Shortlist>(std::int64_t{rows} * screen_.splits * kListsPerSplit);
  screen_.close_rows = layout.take<std::int32_t>(rows);
  screen_.close_bars = layout.take<float>(rows);
  screen_.candidate_counts = layout.take<int>(rows);
  screen_.candidate_pool = candidate_pool(rows, layer.units, question_.k);
  screen_.candidates = layout.take<std::int32_t>(screen_.candidate_pool);
  screen_.leftover_rows = layout.take<std::int32_t>(rows);
}

Contest Searcher::contest_for(const DeviceRows& rows) const {
  return {question_.layer, stager_.staged(rows, states_), question_.k, keys_, workspace_.ledger()};
}

Contest Searcher::stage(const DeviceRows& rows, bool only_doubtful) const {
  stager_.stage(workspace_.queue(), {.from = rows,
                                     .ledger = workspace_.ledger(),
                                     .states = states_,
                                     .activation = question_.layer.activation,
                                     .faint_limit = question_.faint_limit,
                                     .units = screen_.units,
                                     .rounded = screens_ ? screen_.rounded : RoundedRows{},
                                     .only_doubtful = only_doubtful});
  return contest_for(rows);
}

ScreenArgs Searcher::screen_args(const Contest& contest) const {
  ScreenArgs args = screen_;
  args.contest = contest;
  return args;
}

Contest Searcher::run(const DeviceRows& rows) const {
  if (scans_) return scan(rows);
  const Queue& queue = workspace_.queue();
  const bool narrow = question_.layer.dim <= kNarrowDim && question_.k <= kNarrowPlaces &&
                      rows.count >= kMinNarrowRows && !rescales_;
  // With few units, reading the rows is most of the work, so the search checks them as it goes.
  const bool vets = !screens_ && !narrow && !rescales_ && !stager_.copies();
  const Vetting vetting = {vets ? states_ : nullptr, std::abs(question_.faint_limit),
                           rows.rows.first.largest};
  const Contest contest = vets ? contest_for(rows) : stage(rows);
  if (screens_) {
    const ScreenArgs screen = screen_args(contest);
    ProfileRange range("screen");
    wgmma_ != nullptr ? screen_rows(queue, screen, *wgmma_) : screen_rows(queue, screen);
    range.next("decide");
    decide_rows(queue, screen);
    range.next("second pass");
    screen_close_rows(queue, screen);
    decide_close_rows(queue, screen);
  }

  for (int first = 0; first < question_.k; first += kMaxPlaces) {
    const ProfileRange range("direct");
    DirectArgs direct = {.contest = contest,
                         .leftover_rows = screens_ ? screen_.leftover_rows : nullptr,
                         .rescales = rescales_,
                         .first_place = first,
                         .places = std::min(question_.k - first, kMaxPlaces),
                         .partial = partial_,
                         .partial_lists = partial_lists_,
                         .vetting = vetting};
    narrow ? search_narrow_rows(queue, direct) : search_wide_rows(queue, direct);
    merge_splits(queue, direct);
  }
  return vets ? stage(rows, true) : contest;
}

}  // namespace cpn::gpu

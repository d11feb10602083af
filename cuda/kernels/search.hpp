// The kernels that find winners, in the order in which they run. Each function only queues its
// work.
//
// A screened score is `a . b + bias` in the frame's scale, and the highest is best. A row's "bar"
// is the score below which a unit cannot be among its winners.
#pragma once

#include "data.hpp"

namespace cpn::gpu {

/// What every kernel of a search is given.
struct Contest {
  DeviceLayer layer;
  StagedRows rows;
  int k;
  Key* keys;  ///< [rows, k] best first; unspecified for an absent row
  Ledger* ledger;
};

// The first pass cuts the units into splits, and four threads share each split of a row. A thread
// sees its units as a table: groups of 32 units in turn, of which it has 8 columns. A unit that
// passes a bar has both its group's maximum and its column's above that bar.
inline constexpr int kListsPerSplit = 4;
inline constexpr int kGroupUnits = 32;
inline constexpr int kGroupColumns = 8;
inline constexpr int kListedGroups = 3;
/// So that a group's number takes at most 10 bits of a score.
inline constexpr int kMaxSplitTiles = 256;

/// What one thread has learned of one split of one row.
struct alignas(16) Shortlist {
  /// The highest group maxima, each with its group's number in its low bits. The one after the
  /// listed groups bounds all the rest.
  float groups[kListedGroups + 1];
  float columns[kGroupColumns];
};

struct ScreenArgs {
  Contest contest;
  RoundedUnits units;
  RoundedRows rounded;
  int tuning;  ///< in `kScreenTunings`
  int splits;
  int split_tiles;
  unsigned group_mask;  ///< the low bits that can number a split's groups
  Shortlist* lists;     ///< [rows, splits, kListsPerSplit]
  int rank;             ///< how many units the bar is set to let through; k, or more for thresholds
  bool needs_costs;     ///< if not, a lone winner's key may have any cost

  // `Ledger::close_count` rows go to the second pass.
  std::int32_t* close_rows;
  float* close_bars;
  int* candidate_counts;  ///< above `candidate_room` if there were too many
  std::int32_t* candidates;
  std::int64_t candidate_pool;
  std::int32_t* leftover_rows;  ///< `Ledger::leftover_count` rows for the direct kernel

  CPN_RULE int candidate_room(int close_count) const {
    const std::int64_t share = candidate_pool / close_count;
    return static_cast<int>(share < kMaxCandidates ? share : kMaxCandidates);
  }
};

/// First pass: fills the shortlists.
void screen_rows(const Queue& queue, const ScreenArgs& args);
/// The same on Hopper, where `runs_wgmma()`. It does not use `args.tuning`.
void screen_rows(const Queue& queue, const ScreenArgs& args, const WgmmaTuning& tuning);
/// Whether the current GPU runs this build's sm_90a code.
bool runs_wgmma();
/// Rescores what the shortlists name, or sends the row on.
void decide_rows(const Queue& queue, const ScreenArgs& args);
/// Second pass: collects every unit that passes a close row's bar.
void screen_close_rows(const Queue& queue, const ScreenArgs& args);
/// Rescores those, or leaves the row to the direct kernel.
void decide_close_rows(const Queue& queue, const ScreenArgs& args);

/// Lets the wide kernel vouch for ordinary rows as it reads them, so that they are not read again
/// to be checked. A row is marked whole if its peak is in this range, and otherwise as partial.
struct Vetting {
  RowState* states;  ///< null if the rows have been checked
  float lowest_peak;
  float highest_peak;
};

/// One round of the direct search: up to `kMaxPlaces` winners, after those found so far.
struct DirectArgs {
  Contest contest;
  const std::int32_t* leftover_rows;  ///< null for all rows
  bool rescales;                      ///< whether there may be partial rows under `cosine`
  int first_place;
  int places;
  Key* partial;  ///< [rows, splits, places], where few rows have to share the units out
  std::int64_t partial_lists;
  Vetting vetting;
  // How the kernel that scores is cut up.
  int workers = 0;
  int rows_per_worker = 0;
};

// Either of these scores rows against every unit in float32, fills in `workers` and
// `rows_per_worker`, and enters the whole search in the ledger's statistics.
void search_wide_rows(const Queue& queue, DirectArgs& args);
/// Up to `kNarrowDim` columns and `kNarrowPlaces` winners, and not if `rescales`.
void search_narrow_rows(const Queue& queue, DirectArgs& args);
void merge_splits(const Queue& queue, const DirectArgs& args);

struct BlendOutput {
  const float* outstar;  ///< null if it is not wanted
  MatrixView<float> values;
  bool class_scores;
};

struct BlendArgs {
  Contest contest = {};
  MatrixView<std::int32_t> units = {};
  MatrixView<float> scores = {};
  Blend blend = Blend::inverse_distance;
  BlendOutput outputs[2] = {};
  float* shares = nullptr;  ///< [rows, k], needed above `kMaxPlaces`
  double* gram = nullptr;   ///< [rows, rules::share_scratch]
  bool defers = false;  ///< whether the call does not wait, so that the ledger must keep its fault
  detail::Rows rows = {};
};

/// Turns keys into the caller's units, scores and outputs.
void blend_rows(const Queue& queue, const BlendArgs& args);

}  // namespace cpn::gpu

// The screen for a few rows, whose time is that of reading the units. It reads them in int8.
//
// The scan gives each unit an interval for its cost, by rules/bound.hpp. The k-th lowest upper end
// among units that are certainly eligible is the row's bar. The sift then scores in float32 each
// unit whose lower end is within the bar. Each function only queues its work.
#pragma once

#include <algorithm>

#include "search.hpp"

namespace cpn::gpu {

/// Sixteen int8 columns of one vector.
using Sixteen = int4;
CPN_RULE int sixteens_of(int dim) { return (dim + 15) / 16; }

/// The units whose sixteens are interleaved, so that a warp loads one run of memory.
inline constexpr int kScanTile = 32;

/// Where a unit's first sixteen lies; the next are `kScanTile` apart.
CPN_RULE std::int64_t sixteen_offset(std::int64_t unit, int sixteens) {
  return unit / kScanTile * kScanTile * sixteens + unit % kScanTile;
}

/// How a centred unit was rounded. The short members are the high halves of floats.
struct alignas(8) UnitMeasure {
  float length;            ///< NaN once it is removed
  std::uint16_t step;      ///< what an int8 1 stands for, exactly
  std::uint16_t residual;  ///< rounded up
};

/// A layer in int8, with room for whole tiles.
struct QuantisedUnits {
  Sixteen* values;
  UnitMeasure* measures;
  float* centre;  ///< [dim]
  Frame* frame;   ///< for the centre's length
};

/// The disjoint sets of units, each of which offers its lowest upper end towards the bar.
inline constexpr int kScanSets = 128;
static_assert(kScanSets >= kMaxPlaces);

struct ScannedRow {
  rules::RowBound bound;
  float step;
  unsigned rescored;          ///< units so far
  Key upper_ends[kScanSets];  ///< each with its set's number for a unit, so that no two are equal
};

struct ScanArgs {
  DirectArgs direct;  ///< the sift leaves its lists as a direct search does
  QuantisedUnits units;
  Sixteen* row_values;  ///< [rows, sixteens]
  ScannedRow* rows;
  float* lowest_costs;  ///< [rows, units in whole tiles]; NaN for a unit that cannot win
};

/// Whether these rows are for the scan, if they are to be screened. It has no bound for gaps.
inline bool scan_suits(const detail::Rows& rows) {
  return !rows.masked && std::ranges::any_of(kScanTunings, [&](const ScanTuning& tuning) {
    return rows.count() <= tuning.max_rows && rows.dim() >= tuning.min_dim;
  });
}
static_assert(std::ranges::max(kScanTunings, {}, &ScanTuning::max_rows).max_rows <= kMaxScanRows);

struct QuantiseUnitsArgs {
  DeviceLayer layer;
  QuantisedUnits units;
  std::int64_t first;
  std::int64_t count;
};

void quantise_units(const Queue& queue, const QuantiseUnitsArgs& args);

/// Fills `row_values` and starts `rows`, for staged rows. Enters them in the ledger's statistics.
void quantise_rows(const Queue& queue, const ScanArgs& args);
/// Fills `lowest_costs` and `upper_ends`.
void scan_units(const Queue& queue, const ScanArgs& args);
/// Fills in how `args.direct` is cut up, for `merge_splits` to follow.
void sift_units(const Queue& queue, ScanArgs& args);

}  // namespace cpn::gpu

// The numbers that change speed, and never an answer.
//
// Every one is unmeasured: it follows from NVIDIA's published sizes and rates for the A100 and
// H100. A measured one should cite its GPU and its row of `cpn bench --sweep`.
#pragma once

#include <algorithm>
#include <climits>

#include "launch.hpp"

namespace cpn::gpu {

/// Threads in a block of the kernels that give each row a 16-lane team.
inline constexpr int kTeamBlockThreads = 128;

// The screen takes tiles of units in slices of columns. These two fix the layout of fp16 copies.
inline constexpr int kTile = 128;
inline constexpr int kSliceColumns = 32;

struct ScreenTuning {
  const char* name;
  int block_rows;  ///< also its threads: each warp owns 32 rows
  int blocks_per_multiprocessor;
  int stages;
  bool rows_stay;  ///< whether the rows stay in shared memory while the units stream past

  constexpr std::int64_t shared_bytes(int slices) const {
    const std::int64_t row_slices = rows_stay ? slices : stages;
    return (row_slices * block_rows + stages * kTile) * kSliceColumns * 2 + stages * kTile * 4;
  }

  /// CUDA keeps 1 KiB of shared memory for each block.
  constexpr bool fits(const Queue& queue, int slices) const {
    return (shared_bytes(slices) + 1024) * blocks_per_multiprocessor <= queue.shared_bytes;
  }
};

// The first that fits is used.
inline constexpr ScreenTuning kScreenTunings[] = {
    // Unmeasured. Two blocks drift apart, so that one selects while the other multiplies.
    // It fits up to 160 columns on an A100, and 288 on an H100.
    {.name = "mma-rows-stay",
     .block_rows = 128,
     .blocks_per_multiprocessor = 2,
     .stages = 4,
     .rows_stay = true},
    // Unmeasured. Both operands stream from L2, so the tile is the largest that registers allow.
    {.name = "mma-rows-stream",
     .block_rows = 256,
     .blocks_per_multiprocessor = 1,
     .stages = 4,
     .rows_stay = false},
};
static_assert(kScreenTunings[1].fits({.shared_bytes = 100 << 10}, 1), "sm_86 must have a screen");

/// The first pass on Hopper. One kernel takes any of these, so a row costs nothing to compile.
struct WgmmaTuning {
  static constexpr int kBlockRows = 2 * kTile;  ///< a tile for each consumer warpgroup
  static constexpr int kRowStageBytes = kBlockRows * kSliceColumns * 2;
  static constexpr int kUnitStageBytes = kTile * (kSliceColumns * 2 + 4);  ///< with the biases
  static constexpr int kBarrierBytes = 16;                                 ///< for each stage

  const char* name;
  int row_stages;
  int unit_stages;
  int lead;  ///< the most slices of a tile that a warpgroup starts before the other has its turn

  constexpr bool rows_stay(int slices) const { return slices <= row_stages; }
  constexpr int shared_bytes() const {
    return row_stages * (kRowStageBytes + kBarrierBytes) +
           unit_stages * (kUnitStageBytes + kBarrierBytes);
  }
  /// A longer lead would wait for a stage that only the other warpgroup's turn can free, and a
  /// stage is freed only once the next is in use.
  constexpr bool works() const {
    return lead >= 1 && row_stages > lead && unit_stages > lead && shared_bytes() <= 227 << 10;
  }
};

// The first is used, unless a context names another.
inline constexpr WgmmaTuning kWgmmaTunings[] = {
    // Unmeasured. Rows stay up to 256 columns, and up to 128 the next rows arrive meanwhile. Four
    // slices take about as long as an epilogue.
    {.name = "wgmma", .row_stages = 8, .unit_stages = 11, .lead = 4},
    // Unmeasured. Up to 256 columns, the warpgroups never multiply at the same time.
    {.name = "wgmma-long-lead", .row_stages = 9, .unit_stages = 9, .lead = 8},
    // Unmeasured. Rows stay up to 320 columns, and the units have less slack.
    {.name = "wgmma-wide-rows", .row_stages = 10, .unit_stages = 7, .lead = 3},
};
static_assert(std::ranges::all_of(kWgmmaTunings, &WgmmaTuning::works));
/// With fewer rows a warpgroup would multiply nothing of use, whereas `mma.sync` warps stand by.
inline constexpr int kMinWgmmaRows = kTile + 1;

/// What starting a block and deciding its lists cost, in tiles; it keeps splits from being too
/// short.
inline constexpr int kSplitOverheadTiles = 3;

// `Search::automatic` screens from these sizes up.
inline constexpr int kMinScreenedDim = 5;        // Below it, most rows would be close calls.
inline constexpr int kMinUnitsPerWinner = 48;    // Below it, rescoring costs as much as all units.
inline constexpr double kMinScreenedWork = 1e8;  // In multiply-adds; below it, launches dominate.

/// In multiply-adds. Device "auto" leaves a recall of host rows this small to the CPU.
inline constexpr double kMaxHostWork = 5e5;

inline constexpr int kDirectThreads = 128;
/// Twice the blocks that a multiprocessor holds, which evens out their ends.
inline constexpr int kDirectBlocksPerMultiprocessor = 6;

/// The widest rows, the most winners and the fewest rows for which a thread takes a whole row.
inline constexpr int kNarrowDim = 16;
inline constexpr int kNarrowPlaces = 4;
inline constexpr int kMinNarrowRows = 64;

/// Room for the second pass's candidates. The close rows of a chunk share all of it.
constexpr std::int64_t candidate_pool(std::int64_t rows, std::int64_t units, int k) {
  return 16384 + rows * (4 * k + (units < 32768 ? 128 : units > 524288 ? 2048 : units / 256));
}
/// A row with more candidates than this is faster in the direct kernel.
inline constexpr int kMaxCandidates = 8192;

/// Where a direct recall of rows wider than `kNarrowDim` runs as the one fused kernel.
struct FusedTuning {
  int max_units;
  int min_dim = 0;
  int min_rows = 0;        ///< for each multiprocessor
  int max_rows = INT_MAX;  ///< likewise
  int min_warps;           ///< whose rows must fit in shared memory beside the units
  bool may_read_instars;   ///< whether the blend may, which it does from global memory
};

// Any row that matches will do.
inline constexpr FusedTuning kFusedTunings[] = {
    // Unmeasured. Reading the rows is most of the work. With 12 units, this reaches 1100 columns on
    // an A100, and 1600 on an H100.
    {.max_units = 32, .min_dim = 128, .min_warps = 3, .may_read_instars = false},
    // Unmeasured. Scoring is most of the work, so the rows must fill the GPU without splits.
    {.max_units = 256, .min_dim = 128, .min_rows = 64, .min_warps = 8, .may_read_instars = true},
    // Unmeasured. The rows are so few that launches are most of the time.
    {.max_units = 32, .max_rows = 64, .min_warps = 3, .may_read_instars = true},
};
/// As many as the registers of a multiprocessor allow.
inline constexpr int kMaxFusedWarps = 12;

/// Where a screen reads the int8 copy of the units, and not the fp16 one.
struct ScanTuning {
  int max_rows;
  int min_dim;
};

// Any row that matches will do. A unit costs d + 8 bytes, and 8 for each row, against 2d + 4.
inline constexpr ScanTuning kScanTunings[] = {
    {.max_rows = 1, .min_dim = 32},  // Unmeasured. At most 3/4 of the bytes.
    {.max_rows = 4, .min_dim = 96},  // Unmeasured. Likewise.
};
inline constexpr int kMaxScanRows = 4;
/// Their loads in flight come to 48 KiB.
inline constexpr int kScanBlocksPerMultiprocessor = 6;

/// The most winners and outputs for which one thread blends a row.
inline constexpr int kSoloPlaces = 8;
inline constexpr int kSoloOutputs = 16;

/// Each of the two buffers through which host rows travel.
inline constexpr std::int64_t kSlotBytes = 16 << 20;

/// Online learning: the rows that are searched together, and the units listed for each.
inline constexpr int kWalkRows = 128;
inline constexpr int kWalkListed = 4;
/// Up to this many units, the walk scores all of them sooner than a search could help.
inline constexpr int kMaxUnlistedUnits = 256;

}  // namespace cpn::gpu

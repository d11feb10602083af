// What the two passes of the screen do with a tile of scores. Neither knows how it was multiplied.
#pragma once

#include "mma_loop.cuh"

namespace cpn::gpu {

/// The first pass's sweep of one split.
__device__ inline Sweep first_pass_sweep(const ScreenArgs& args, int first_row, int split) {
  const int first_tile = split * args.split_tiles;
  const auto tiles = static_cast<int>(ceil_div(args.contest.layer.units, kTile));
  return {.first_row = first_row,
          .rows = args.contest.rows.count - first_row,
          .first_tile = first_tile,
          .tiles = min(args.split_tiles, tiles - first_tile)};
}

/// First pass: keeps a `Shortlist` for each of the thread's rows.
///
/// It has no branch and stays inside the thread. A score costs two maxima, one for its group and
/// one for its column, and only a group's maximum is given a number and sorted into the list.
class SelectEpilogue {
 public:
  __device__ explicit SelectEpilogue(unsigned group_mask) : score_mask_(~group_mask) {
#pragma unroll
    for (Shortlist& list : lists_) {
#pragma unroll
      for (float& group : list.groups) group = kOutcast;
#pragma unroll
      for (float& column : list.columns) column = kOutcast;
    }
  }

  __device__ __forceinline__ void operator()(const TileScores& scores, int tile) {
#pragma unroll
    for (int group = 0; group < TileScores::kGroups; ++group) {
      const unsigned number = tile * TileScores::kGroups + group;
#pragma unroll
      for (int r = 0; r < TileScores::kRows; ++r) {
        Shortlist& list = lists_[r];
#pragma unroll
        for (int c = 0; c < kGroupColumns; ++c) {
          list.columns[c] = fmaxf(list.columns[c], scores.at(r, group, c));
        }
        float sinking =
            __uint_as_float(__float_as_uint(scores.group_maximum(r, group)) & score_mask_ | number);
#pragma unroll
        for (float& listed : list.groups) {
          const float lower = fminf(listed, sinking);
          listed = fmaxf(listed, sinking);
          sinking = lower;
        }
      }
    }
  }

  __device__ const Shortlist& list(int r) const { return lists_[r]; }

  __device__ __forceinline__ void store(const ScreenArgs& args, const Sweep& sweep,
                                        int split) const {
#pragma unroll
    for (int r = 0; r < TileScores::kRows; ++r) {
      if (TileScores::row(r) >= sweep.rows) continue;
      const std::int64_t row = sweep.first_row + TileScores::row(r);
      args.lists[(row * args.splits + split) * kListsPerSplit + TileScores::list()] = list(r);
    }
  }

 private:
  unsigned score_mask_;
  Shortlist lists_[TileScores::kRows];
};

/// Second pass: appends each unit that passes a row's bar to that row's candidates.
class CollectEpilogue {
 public:
  __device__ CollectEpilogue(const ScreenArgs& args, const Sweep& sweep, int room)
      : args_(args), sweep_(sweep), room_(room) {
#pragma unroll
    for (int r = 0; r < TileScores::kRows; ++r) {
      const int row = TileScores::row(r);
      bars_[r] = row < sweep.rows ? args.close_bars[sweep.first_row + row] : nothing_passes();
    }
  }

  __device__ __forceinline__ void operator()(const TileScores& scores, int tile) {
#pragma unroll
    for (int r = 0; r < TileScores::kRows; ++r) {
      float best = scores.group_maximum(r, 0);
#pragma unroll
      for (int group = 1; group < TileScores::kGroups; ++group) {
        best = fmaxf(best, scores.group_maximum(r, group));
      }
      if (!(best >= bars_[r])) continue;
      unsigned cells = 0;
#pragma unroll
      for (int cell = 0; cell < TileScores::kGroups * kGroupColumns; ++cell) {
        if (scores.at(r, cell / kGroupColumns, cell % kGroupColumns) >= bars_[r])
          cells |= 1U << cell;
      }
      if (!append(sweep_.first_row + TileScores::row(r), sweep_.first_tile + tile, cells)) {
        bars_[r] = nothing_passes();
      }
    }
  }

 private:
  static __device__ float nothing_passes() { return rules::not_a_number(); }

  /// False if the row has run out of room.
  __device__ __forceinline__ bool append(int close, int tile, unsigned cells) const {
    const int first = atomicAdd(&args_.candidate_counts[close], __popc(cells));
    if (first + __popc(cells) > room_) return false;
    std::int32_t* next = args_.candidates + std::int64_t{close} * room_ + first;
#pragma unroll 1
    for (; cells != 0; cells &= cells - 1) {
      const unsigned cell = __ffs(cells) - 1;
      *next++ = tile * kTile + cell / kGroupColumns * kGroupUnits +
                TileScores::unit(TileScores::list(), cell % kGroupColumns);
    }
    return true;
  }

  const ScreenArgs& args_;
  const Sweep& sweep_;
  int room_;
  float bars_[TileScores::kRows];
};

}  // namespace cpn::gpu

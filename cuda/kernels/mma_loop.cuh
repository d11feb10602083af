// The screen's main loop on `mma.sync`, for sm_80 and later. It hands each finished tile of scores
// to an epilogue in registers, so the [rows, units] matrix never reaches memory.
//
// Work split  A block takes `block_rows` rows through a run of unit tiles. Each warp owns 32 rows
//             and the whole width of a tile, so warps never have to compare notes.
// Memory      Shared: a ring of `stages` slices of units, filled by `cp.async`; the rows, whole or
// in
//             a ring of their own; and a ring of biases. Global memory has the same layout, in
//             which copies and `ldmatrix` are both free of bank conflicts.
// Invariant   At the barrier of slice n, that slice has arrived and every warp is done with slice
//             n - 1, whose slot is then refilled.
#pragma once

#include "ptx.cuh"
#include "search.hpp"

namespace cpn::gpu {

/// One thread's scores of a tile, in the accumulator layout that `mma` and `wgmma` share.
struct TileScores {
  static constexpr int kRows = 4;
  static constexpr int kGroups = kTile / kGroupUnits;

  float sums[2][kTile / 8][4];

  __device__ float at(int r, int group, int column) const {
    return sums[r / 2][group * 4 + column / 2][r % 2 * 2 + column % 2];
  }
  __device__ float group_maximum(int r, int group) const {
    const auto pair = [&](int c) { return fmaxf(at(r, group, c), at(r, group, c + 1)); };
    return fmaxf(fmaxf(pair(0), pair(2)), fmaxf(pair(4), pair(6)));
  }

  /// Which of the block's rows this thread's row `r` is.
  static __device__ int row(int r) { return threadIdx.x / 32 * 32 + r * 8 + threadIdx.x % 32 / 4; }
  /// Which of a split's lists this thread keeps.
  static __device__ int list() { return threadIdx.x % kListsPerSplit; }
  /// Which of a group's units a list has in a column.
  static __device__ int unit(int list, int column) {
    return column / 2 * 8 + list * 2 + column % 2;
  }
};

/// A block's share of a pass.
struct Sweep {
  int first_row;
  int rows;                   ///< those of the block that exist; the others' scores are garbage
  const std::int32_t* picks;  ///< if given, the rows are these entries of it
  int first_tile;
  int tiles;
};

template <int kTuningIndex>
class MmaLoop {
  static constexpr int kBlockRows = kScreenTunings[kTuningIndex].block_rows;
  static constexpr int kStages = kScreenTunings[kTuningIndex].stages;
  static constexpr bool kRowsStay = kScreenTunings[kTuningIndex].rows_stay;
  static constexpr int kLastSlot = kStages - 1;
  static_assert((kStages & kLastSlot) == 0, "the slots are counted with a mask");
  static constexpr int kOctetBytes = sizeof(Octet);
  static constexpr int kUnitSliceBytes = kTile * kSliceOctets * kOctetBytes;
  static constexpr int kRowSliceBytes = kBlockRows * kSliceOctets * kOctetBytes;
  // Where each part of shared memory starts; the units come first.
  static constexpr int kBiasAt = kStages * kUnitSliceBytes;
  static constexpr int kRowsAt = kBiasAt + kStages * kTile * sizeof(float);

 public:
  static constexpr int kThreads = kBlockRows;
  static constexpr int kBlocks = kScreenTunings[kTuningIndex].blocks_per_multiprocessor;

  /// Calls `epilogue(scores, tile)` for each tile, counted from the sweep's first, in the warps
  /// that have rows. A barrier must come between two runs.
  template <class Epilogue>
  static __device__ __forceinline__ void run(const ScreenArgs& args, const Sweep& sweep,
                                             Epilogue& epilogue) {
    MmaLoop loop(args, sweep);
    // The vote shows the compiler that a warp does not diverge here.
    const bool has_rows = __any_sync(~0U, threadIdx.x < sweep.rows);
#pragma unroll 1
    for (int tile = sweep.first_tile; tile < loop.end_tile_; ++tile) {
      TileScores scores;
      loop.await_slice();
      if (has_rows) loop.template multiply<true>(scores, tile, 0);
      loop.refill();  // Last, so that the tensor cores still have work while copies are issued.
#pragma unroll 1
      for (int slice = 1; slice < loop.slices_; ++slice) {
        loop.await_slice();
        if (has_rows) loop.template multiply<false>(scores, tile, slice);
        loop.refill();
      }
      if (has_rows) epilogue(scores, tile - sweep.first_tile);
    }
  }

 private:
  static __device__ std::byte* memory() {
    extern __shared__ Octet shared[];
    return reinterpret_cast<std::byte*>(shared);
  }

  __device__ __forceinline__ MmaLoop(const ScreenArgs& args, const Sweep& sweep)
      : args_(args),
        slices_(slices_of(args.contest.layer.dim)),
        next_tile_(sweep.first_tile),
        end_tile_(sweep.first_tile + sweep.tiles),
        units_(args.units.values + octet_offset(std::int64_t{sweep.first_tile} * kTile, slices_) +
               threadIdx.x) {
    const unsigned lane = threadIdx.x % 32;
    const unsigned base = ptx::shared_address(memory());
    row_matrices_ =
        ptx::opaque(base + kRowsAt +
                    (lane / 16 * kBlockRows + threadIdx.x / 32 * 32 + lane % 16) * kOctetBytes);
    unit_matrices_ =
        ptx::opaque(base + (lane / 8 % 2 * kTile + lane / 16 * 8 + lane % 8) * kOctetBytes);
    if (threadIdx.x < sweep.rows) {
      const int index = sweep.first_row + threadIdx.x;
      row_ = args.rounded.values +
             octet_offset(sweep.picks == nullptr ? index : sweep.picks[index], slices_);
    }
    if constexpr (kRowsStay) {
      for (int slice = 0; slice < slices_; ++slice) copy_row_slice(slice, slice);
    }
#pragma unroll
    for (int slot = 0; slot < kStages - 1; ++slot) copy_next_slice(slot);
  }

  __device__ __forceinline__ void copy_row_slice(int slice, int slot) const {
    if (row_ == nullptr) return;
    const unsigned to =
        ptx::shared_address(memory()) + kRowsAt + slot * kRowSliceBytes + threadIdx.x * kOctetBytes;
    const Octet* from = row_ + slice * kSliceOctets * kTile;
#pragma unroll
    for (int octet = 0; octet < kSliceOctets; ++octet) {
      ptx::copy_async(to + octet * kBlockRows * kOctetBytes, from + octet * kTile);
    }
  }

  /// Commits a group even when nothing is left to copy, so that the waits can count groups.
  __device__ __forceinline__ void copy_next_slice(int slot) {
    if (next_tile_ < end_tile_) {
      const unsigned to = ptx::shared_address(memory()) + threadIdx.x * kOctetBytes;
#pragma unroll
      for (int first = 0; first < kTile * kSliceOctets; first += kThreads) {
        ptx::copy_async(to + slot * kUnitSliceBytes + first * kOctetBytes, units_ + first);
      }
      units_ += kTile * kSliceOctets;
      if constexpr (!kRowsStay) copy_row_slice(next_slice_, slot);
      if (next_slice_ == 0 && threadIdx.x < kTile / 4) {
        ptx::copy_async(
            to + kBiasAt + (next_tile_ & kLastSlot) * kTile * sizeof(float),
            args_.units.bias + (static_cast<unsigned>(next_tile_) * kTile + threadIdx.x * 4));
      }
      if (++next_slice_ == slices_) next_slice_ = 0, ++next_tile_;
    }
    ptx::commit_copies();
  }

  __device__ __forceinline__ void await_slice() const {
    ptx::wait_for_copies<kStages - 2>();
    __syncthreads();
  }

  __device__ __forceinline__ void refill() {
    copy_next_slice((slot_ + kStages - 1) % kStages);
    slot_ = (slot_ + 1) % kStages;
  }

  /// Adds one slice to the scores, which start from the biases if it is the tile's first.
  template <bool kFirst>
  __device__ __forceinline__ void multiply(TileScores& scores, int tile, int slice) {
    const unsigned rows = row_matrices_ + (kRowsStay ? slice : slot_) * kRowSliceBytes;
    const unsigned units = unit_matrices_ + slot_ * kUnitSliceBytes;
    const auto* bias = reinterpret_cast<const float2*>(memory() + kBiasAt) +
                       (tile & kLastSlot) * kTile / 2 + TileScores::list();
#pragma unroll
    for (int octet = 0; octet < kSliceOctets; octet += 2) {
      unsigned a[2][4];
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        ptx::load_matrices(a[m], rows + (octet * kBlockRows + m * 16) * kOctetBytes);
      }
#pragma unroll
      for (int n = 0; n < kTile / 8; n += 2) {
        unsigned b[4];
        ptx::load_matrices(b, units + (octet * kTile + n * 8) * kOctetBytes);
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const bool starts = kFirst && octet == 0;
          const float2 pair = starts ? bias[(n + half) * 4] : float2{};
#pragma unroll
          for (int m = 0; m < 2; ++m) {
            float(&sums)[4] = scores.sums[m][n + half];
            if (starts) sums[0] = sums[2] = pair.x, sums[1] = sums[3] = pair.y;
            ptx::multiply_add(sums, a[m], b[2 * half], b[2 * half + 1]);
          }
        }
      }
    }
  }

  const ScreenArgs& args_;
  int slices_;
  int next_tile_;  ///< to copy
  int end_tile_;
  int next_slice_ = 0;
  const Octet* units_;          ///< this thread's part of that slice
  const Octet* row_ = nullptr;  ///< the row that this thread copies
  // This lane's addresses for `ldmatrix`, in the first slot.
  unsigned row_matrices_;
  unsigned unit_matrices_;
  unsigned slot_ = 0;  ///< of the slice to multiply next
};

/// Queues whichever of a kernel's instances `args.tuning` names.
inline void launch_screen(const Queue& queue, void (*const (&kernels)[2])(ScreenArgs), Grid blocks,
                          const ScreenArgs& args) {
  const ScreenTuning& tuning = kScreenTunings[args.tuning];
  launch(queue, kernels[args.tuning], blocks, tuning.block_rows, args,
         static_cast<int>(tuning.shared_bytes(slices_of(args.contest.layer.dim))));
}

}  // namespace cpn::gpu

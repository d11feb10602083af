// The screen's main loop on `wgmma` and TMA, for sm_90a. Its epilogues see what `MmaLoop` shows.
//
// Work split  A block takes 256 rows through a run of unit tiles, and then its next such sweep.
//             One thread of the third warpgroup copies. The other two own 128 rows each, and take
//             turns to start a tile, so that one selects while the other multiplies.
// Memory      Shared: a ring of row slices and a ring of unit slices. Rows that fit their ring stay
//             in it for a whole sweep. The fp16 copies are stored in the layout that `wgmma` reads,
//             so a slice is one bulk copy and needs no tensor map.
// Invariant   The producer and the eight consumer warps visit the stages in one order. A stage is
//             refilled only after each of those warps has seen its own products of it finish.
#pragma once

#include "hopper.cuh"
#include "mma_loop.cuh"

namespace cpn::gpu {

class WgmmaLoop {
  static constexpr int kWarpgroup = 128;
  static constexpr int kConsumers = 2 * kWarpgroup;
  static constexpr int kProducerRegisters = 40;
  static constexpr int kConsumerRegisters = 232;
  static constexpr int kMatrixBytes = 8 * sizeof(Octet);
  static constexpr int kOctetStride = kTile * sizeof(Octet);
  static constexpr int kSliceBytes = kSliceOctets * kOctetStride;
  static constexpr int kBiasBytes = kTile * sizeof(float);
  static_assert(WgmmaTuning::kRowStageBytes == 2 * kSliceBytes);
  static_assert(WgmmaTuning::kUnitStageBytes == kSliceBytes + kBiasBytes);

  /// One thread's place in a ring of stages, each with a barrier for "full" and one for "empty".
  template <int kStageBytes>
  struct Ring {
    unsigned stages_at;
    unsigned barriers_at;
    int stages;
    int stage = 0;
    unsigned parity = 0;  ///< of the laps so far

    __device__ unsigned data() const { return stages_at + stage * kStageBytes; }
    __device__ ptx::Barrier full() const {
      return {barriers_at + stage * WgmmaTuning::kBarrierBytes};
    }
    __device__ ptx::Barrier empty() const { return {full().address + 8}; }
    __device__ void advance() {
      if (++stage == stages) stage = 0, parity ^= 1;
    }

    __device__ void init_barriers() const {
      for (Ring at = *this; at.parity == 0; at.advance()) {
        at.full().init(1);
        at.empty().init(kConsumers / 32);
      }
    }
    /// The producer waits until the stage is free, and says how much it will copy there.
    __device__ void claim(unsigned bytes) const {
      empty().wait(parity ^ 1);
      full().arrive_expecting(bytes);
    }
    __device__ void await() const { full().wait(parity); }
  };
  using RowRing = Ring<WgmmaTuning::kRowStageBytes>;
  using UnitRing = Ring<WgmmaTuning::kUnitStageBytes>;

 public:
  static constexpr int kThreads = kConsumers + kWarpgroup;

  /// Whether the current GPU has loaded a kernel's sm_90a code. Its compute capability would not
  /// tell, since an H100 also runs code for sm_90 and compute_80. Only code with this loop has just
  /// the registers that the warpgroups share out, and with fewer they would wait for ever.
  template <class Args>
  static bool can_start(void (*kernel)(Args)) {
    cudaFuncAttributes attributes = {};
    check(cudaFuncGetAttributes(&attributes, kernel), "loading the kernels");
    return attributes.ptxVersion == 90 &&
           attributes.numRegs * kThreads ==
               kConsumers * kConsumerRegisters + kWarpgroup * kProducerRegisters;
  }

  /// All of a block's threads call this, once.
  ///
  /// @param for_each_sweep calls its argument with each of the block's sweeps, none of them empty
  /// @param consume        gets a sweep and a function, which it must call once with an epilogue
  template <class ForEachSweep, class Consume>
  static __device__ __forceinline__ void run(const ScreenArgs& args, const WgmmaTuning& tuning,
                                             ForEachSweep for_each_sweep, Consume consume) {
    WgmmaLoop loop(args, tuning);
    if (threadIdx.x == 0) {
      loop.rows_.init_barriers();
      loop.units_.init_barriers();
      ptx::publish_barriers();
    }
    __syncthreads();

    if (loop.warpgroup_ == 2) {
      ptx::lower_registers<kProducerRegisters>();
      if (threadIdx.x == kConsumers) for_each_sweep([&](const Sweep& sweep) { loop.copy(sweep); });
    } else {
      ptx::raise_registers<kConsumerRegisters>();
      if (loop.warpgroup_ == 1) loop.pass_turn();
      for_each_sweep([&](const Sweep& sweep) {
        consume(sweep, [&](auto& epilogue) { loop.score(sweep, epilogue); });
      });
      if (loop.warpgroup_ == 0) loop.await_turn();  // So that no barrier is left half full.
    }
  }

 private:
  static __device__ std::byte* memory() {
    extern __shared__ __align__(128) std::byte rings[];
    return rings;
  }

  __device__ __forceinline__ WgmmaLoop(const ScreenArgs& args, const WgmmaTuning& tuning)
      : args_(args),
        slices_(slices_of(args.contest.layer.dim)),
        lead_(min(tuning.lead, slices_)),
        rows_stay_(tuning.rows_stay(slices_)),
        // The shuffle shows the compiler that a warp agrees on it.
        warpgroup_(__shfl_sync(~0U, threadIdx.x / kWarpgroup, 0)) {
    const unsigned rows_at = ptx::shared_address(memory());
    const unsigned units_at = rows_at + tuning.row_stages * WgmmaTuning::kRowStageBytes;
    const unsigned barriers_at = units_at + tuning.unit_stages * WgmmaTuning::kUnitStageBytes;
    rows_ = {rows_at, barriers_at, tuning.row_stages};
    units_ = {units_at, barriers_at + tuning.row_stages * WgmmaTuning::kBarrierBytes,
              tuning.unit_stages};
  }

  __device__ __forceinline__ void copy(const Sweep& sweep) {
    constexpr int kSliceStride = kTile * kSliceOctets;
    const Octet* first_rows = args_.rounded.values + octet_offset(sweep.first_row, slices_);
    // A warpgroup without rows gets the other's, since its own would lie beyond the array.
    const Octet* second_rows = first_rows + (sweep.rows > kTile ? slices_ * kSliceStride : 0);
    const std::int64_t first_unit = std::int64_t{sweep.first_tile} * kTile;
    const Octet* units = args_.units.values + octet_offset(first_unit, slices_);
    const float* bias = args_.units.bias + first_unit;
#pragma unroll 1
    for (int tile = 0; tile < sweep.tiles; ++tile, bias += kTile) {
#pragma unroll 1
      for (int slice = 0; slice < slices_; ++slice, units += kSliceStride) {
        if (tile == 0 || !rows_stay_) {
          const int offset = slice * kSliceStride;
          rows_.claim(2 * kSliceBytes);
          ptx::copy_bulk(rows_.data(), first_rows + offset, kSliceBytes, rows_.full());
          ptx::copy_bulk(rows_.data() + kSliceBytes, second_rows + offset, kSliceBytes,
                         rows_.full());
          rows_.advance();
        }
        units_.claim(kSliceBytes + (slice == 0 ? kBiasBytes : 0));
        ptx::copy_bulk(units_.data(), units, kSliceBytes, units_.full());
        if (slice == 0)
          ptx::copy_bulk(units_.data() + kSliceBytes, bias, kBiasBytes, units_.full());
        units_.advance();
      }
    }
  }

  /// Calls `epilogue(scores, tile)` for each tile, counted from the sweep's first.
  template <class Epilogue>
  __device__ __forceinline__ void score(const Sweep& sweep, Epilogue& epilogue) {
    const RowRing first_rows = rows_;
#pragma unroll 1
    for (int tile = 0; tile < sweep.tiles; ++tile) {
      if (rows_stay_) rows_ = first_rows;
      TileScores scores;
      multiply_tile(scores, !rows_stay_ || tile == 0, !rows_stay_ || tile == sweep.tiles - 1);
      epilogue(scores, tile);
    }
  }

  __device__ __forceinline__ void multiply_tile(TileScores& scores, bool rows_arrive,
                                                bool rows_leave) {
    const bool leader = threadIdx.x % 32 == 0;
    ptx::Barrier used_rows = {};
    ptx::Barrier used_units = {};
    const auto release = [&](bool any) {
      used_rows.arrive_if(any && leader && rows_leave);
      used_units.arrive_if(any && leader);
    };

    units_.await();
    start_from_biases(scores);
    __syncwarp();  // The leader will release the biases for all its lanes.
    pin(scores);
    await_turn();
#pragma unroll 1
    for (int slice = 0; slice < slices_; ++slice) {
      if (rows_arrive) rows_.await();
      if (slice > 0) units_.await();
      __syncwarp();  // Lanes may leave a wait apart, and what follows needs them together.
      start_products(scores);
      if (slice + 1 == lead_) pass_turn();
      ptx::wait_for_products<1>();
      release(slice > 0);
      used_rows = rows_.empty(), used_units = units_.empty();
      rows_.advance(), units_.advance();
    }
    ptx::wait_for_products<0>();
    pin(scores);
    release(true);
  }

  __device__ __forceinline__ void start_from_biases(TileScores& scores) const {
    const auto* bias =
        reinterpret_cast<const float2*>(memory() + (units_.data() - rows_.stages_at) + kSliceBytes);
#pragma unroll
    for (int n = 0; n < kTile / 8; ++n) {
      const float2 pair = bias[n * kListsPerSplit + TileScores::list()];
#pragma unroll
      for (auto& half : scores.sums) {
        half[n][0] = half[n][2] = pair.x, half[n][1] = half[n][3] = pair.y;
      }
    }
  }

  /// One product takes the even groups of 8 rows and one the odd, so that each warp has 32 rows in
  /// a run, as `TileScores` says.
  __device__ __forceinline__ void start_products(TileScores& scores) const {
    const std::uint64_t rows =
        ptx::operand(rows_.data() + warpgroup_ * kSliceBytes, kOctetStride, 2 * kMatrixBytes);
    const std::uint64_t units = ptx::operand(units_.data(), kOctetStride, kMatrixBytes);
    ptx::begin_products();
#pragma unroll
    for (int octet = 0; octet < kSliceOctets; octet += 2) {
      const int step = octet * kTile;  // An operand counts its address in octets.
      ptx::start_product<0>(scores.sums, rows + step, units + step);
      ptx::start_product<2>(scores.sums, rows + step + 8, units + step);
    }
    ptx::commit_products();
  }

  static __device__ __forceinline__ void pin(TileScores& scores) {
#pragma unroll
    for (int i = 0; i < kTile; ++i) ptx::pin(scores.sums[i % 2][i / 8][i / 2 % 4]);
  }

  // Barrier 0 is `__syncthreads`'s.
  __device__ __forceinline__ void await_turn() const { ptx::wait_at<kConsumers>(1 + warpgroup_); }
  __device__ __forceinline__ void pass_turn() const { ptx::pass_by<kConsumers>(2 - warpgroup_); }

  const ScreenArgs& args_;
  int slices_;
  int lead_;
  bool rows_stay_;
  int warpgroup_;
  RowRing rows_;
  UnitRing units_;
};

}  // namespace cpn::gpu

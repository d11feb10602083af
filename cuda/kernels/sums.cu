// Adds rows to their winners' exact sums.
//
// Work split  A thread takes one column of a run of sorted rows. Runs have one length whoever won
//             them, so the work is even although one unit may win every row.
// Memory      Shared: each thread's digits, since a value chooses which two it changes. They go to
//             the global sums by integer atomics when the winner changes, so order cannot matter.
#include "learn.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kRunRows = 128;
/// Rows whose loads are in flight together.
constexpr int kBatch = 8;

struct SumArgs {
  StagedRows rows;
  SortedRows sorted;
  Sums sums;
};

__device__ void add_atomically(std::int64_t* sum, std::int64_t value) {
  if (value == 0) return;
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), static_cast<unsigned long long>(value));
}

__global__ void __launch_bounds__(kThreads) sums_kernel(const __grid_constant__ SumArgs args) {
  __shared__ std::int64_t digits[rules::kDigits][kThreads];
  const Sums& sums = args.sums;
  const auto col = static_cast<int>(thread_in_grid() % sums.cols);
  const std::int64_t first = thread_in_grid() / sums.cols * kRunRows;
  const std::int64_t end = min(first + kRunRows, std::int64_t{args.rows.count});
  for (auto& digit : digits) digit[threadIdx.x] = 0;

  int unit = -1;  // within the block of sums
  int wins = 0;
  int values = 0;
  unsigned used = 0;
  const auto flush = [&] {
    if (unit < 0) return;
    std::int64_t* cell = sums.planes + std::int64_t{unit} * sums.cols + col;
#pragma unroll 1
    for (int digit = 0; digit < rules::kDigits; ++digit, cell += sums.cells()) {
      add_atomically(cell, digits[digit][threadIdx.x]);
      used |= (digits[digit][threadIdx.x] != 0 ? 1U : 0U) << digit;
      digits[digit][threadIdx.x] = 0;
    }
    add_atomically(cell, values);
    if (col == 0) add_atomically(sums.wins + unit, wins);
    wins = values = 0;
  };

  const bool sorted = args.sorted.winners != nullptr;
  for (std::int64_t batch = first; batch < end; batch += kBatch) {
    int units[kBatch];
    float x[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const std::int64_t at = min(batch + i, end - 1);
      const std::int64_t winner = (sorted ? args.sorted.winners[at] : 0) - sums.first_unit;
      const bool wanted = batch + i < end && winner >= 0 && winner < sums.units;
      units[i] = wanted ? static_cast<int>(winner) : -1;
      x[i] = wanted ? args.rows.row(sorted ? args.sorted.rows[at] : at)[sums.first_col + col] : 0;
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (units[i] < 0) continue;
      if (units[i] != unit) flush(), unit = units[i];
      ++wins;
      if (rules::is_nan(x[i])) continue;
      const rules::Split split = rules::split(x[i]);
      digits[split.digit][threadIdx.x] += split.low;
      digits[split.digit + 1][threadIdx.x] += split.high;
      ++values;
    }
  }
  flush();
  // Bits are only ever set, so a stale read costs no more than a needless atomic.
  if ((used & ~*sums.used) != 0) atomicOr(sums.used, used);
}

struct MeanArgs {
  Sums sums;
  float* means;
};

__global__ void __launch_bounds__(kThreads) means_kernel(const MeanArgs args) {
  const std::int64_t cells = args.sums.cells();
  if (thread_in_grid() >= cells) return;
  const std::int64_t* cell = args.sums.planes + thread_in_grid();
  args.means[thread_in_grid()] = rules::mean_of(
      rules::rounded_sum(cell, cells, 0, rules::kDigits - 1), cell[rules::kDigits * cells]);
}

}  // namespace

void add_to_sums(const Queue& queue, const StagedRows& rows, const SortedRows& sorted,
                 const Sums& sums) {
  launch(queue, sums_kernel, ceil_div(ceil_div(rows.count, kRunRows) * sums.cols, kThreads),
         kThreads, SumArgs{rows, sorted, sums});
}

void find_means(const Queue& queue, const Sums& sums, float* means) {
  launch(queue, means_kernel, ceil_div(sums.cells(), kThreads), kThreads, MeanArgs{sums, means});
}

}  // namespace cpn::gpu

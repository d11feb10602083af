// Sorts rows by winner, with CUB's stable radix sort over just the bits that units use.
#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "learn.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

constexpr int kThreads = 256;

struct NumberArgs {
  std::int32_t* rows;
  int count;
};

__global__ void number_rows_kernel(const NumberArgs args) {
  if (thread_in_grid() < args.count) args.rows[thread_in_grid()] = thread_in_grid();
}

/// Without scratch, only says how much it needs.
std::size_t sort(cudaStream_t stream, const std::int32_t* winners, int count, std::int64_t units,
                 SortedRows sorted) {
  // In these bits, -1 is above every unit.
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(units)));
  cudaGetLastError();  // CUB would take an error that the caller has left for its own.
  check(cub::DeviceRadixSort::SortPairs(
            sorted.scratch, sorted.scratch_bytes, reinterpret_cast<const std::uint32_t*>(winners),
            sorted.winners, sorted.unsorted_rows, sorted.rows, count, 0, bits, stream),
        "sorting rows by winner");
  return sorted.scratch_bytes;
}

}  // namespace

std::size_t sort_scratch_bytes(int count, std::int64_t units) {
  return sort(nullptr, nullptr, count, units, {});
}

void sort_by_winner(const Queue& queue, const std::int32_t* winners, int count, std::int64_t units,
                    const SortedRows& sorted) {
  launch(queue, number_rows_kernel, ceil_div(count, kThreads), kThreads,
         NumberArgs{sorted.unsorted_rows, count});
  sort(queue.stream, winners, count, units, sorted);
}

}  // namespace cpn::gpu

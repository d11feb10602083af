// The online rule for outstars. No weight depends on another, so a thread takes one weight through
// its unit's steps, which the sort has put side by side and in order.
#include "learn.hpp"
#include "rules/step.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

constexpr int kThreads = 256;

/// Where the steps of `unit` start.
__device__ int lower_bound(const std::uint32_t* winners, int count, std::int64_t unit) {
  int low = 0;
  while (low < count) {
    const int middle = (low + count) / 2;
    if (winners[middle] < unit) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

__global__ void __launch_bounds__(kThreads) outstars_kernel(const OutstarArgs args) {
  const std::int64_t unit = thread_in_grid() / args.rows.dim;
  const std::int64_t col = thread_in_grid() % args.rows.dim;
  if (unit >= args.units) return;
  const int first = lower_bound(args.sorted.winners, args.rows.count, unit);
  const int end = lower_bound(args.sorted.winners, args.rows.count, unit + 1);
  float weight = args.outstar[thread_in_grid()];
#pragma unroll 8
  for (int at = first; at < end; ++at) {
    const int step = args.sorted.rows[at];
    weight = rules::step(weight, args.rows.row(step)[col], args.rates[step]);
  }
  args.outstar[thread_in_grid()] = weight;
}

}  // namespace

void move_outstars(const Queue& queue, const OutstarArgs& args) {
  launch(queue, outstars_kernel, ceil_div(args.units * args.rows.dim, kThreads), kThreads, args);
}

}  // namespace cpn::gpu

// Copies results that the host has made into a caller's strided view, a thread to a cell.
#include "prepare.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

constexpr int kThreads = 256;

__global__ void __launch_bounds__(kThreads) scatter_kernel(const ScatterArgs args) {
  const std::int64_t cell = thread_in_grid();
  const std::int64_t cols = args.to.cols();
  if (cell < args.to.rows() * cols) args.to(cell / cols, cell % cols) = args.from[cell];
}

}  // namespace

void scatter_cells(const Queue& queue, const ScatterArgs& args) {
  launch(queue, scatter_kernel, ceil_div(args.to.rows() * args.to.cols(), kThreads), kThreads,
         args);
}

}  // namespace cpn::gpu

// Reads a caller's rows, of any type and strides.
//
// Work split  A team to a row. One sweep converts a part and finds its peak; only a bad part is
//             swept again, for the column. Normalising and rounding find the row in the cache.
#include "round.cuh"
#include "stage_row.cuh"

namespace cpn::gpu {
namespace {

__device__ void round_row(const StageArgs& args, std::int64_t row, const float* x, int dim,
                          float peak) {
  const bool centred = rules::centres_rows(args.activation);
  const float scale = scale_for(centred ? args.units.frame->peak : __float_as_uint(peak));
  const int slices = slices_of(dim);
  Team::sync();
  const Rounding rounding = round_vector(x, dim, args.units.centre, centred, scale, slices,
                                         args.rounded.values + octet_offset(row, slices));
  if (Team::lane() != 0) return;
  args.rounded.measures[row] = {{rounding.scaled.length / scale, rounding.scaled.residual / scale},
                                rounding.dot_centre,
                                scale};
}

__global__ void __launch_bounds__(kTeamBlockThreads, 10)
    stage_kernel(const __grid_constant__ StageArgs args) {
  if (thread_in_grid() == 0) args.ledger->close_count = args.ledger->leftover_count = 0;
  const std::int64_t row = Team::index();
  if (row >= args.from.count) return;
  if (args.only_doubtful && args.states[row] == RowState::whole) return;

  float* out = args.out == nullptr ? nullptr : args.out + row * args.out_stride;
  const auto [state, peak, dim] = stage_row(args, row, out);
  if (Team::lane() == 0 && args.states != nullptr) args.states[row] = state;
  if (args.rounded.values != nullptr && state == RowState::whole) {
    const InputView& view = args.from.rows.first.values;
    const float* in_place = static_cast<const float*>(view.data()) + row * view.row_stride();
    round_row(args, row, out == nullptr ? in_place : out, dim, peak);
  }
}

}  // namespace

void require_kernels() {
  cudaFuncAttributes attributes = {};
  check(cudaFuncGetAttributes(&attributes, stage_kernel),
        "loading the kernels (is this GPU in the build's CMAKE_CUDA_ARCHITECTURES?)");
}

void stage_rows(const Queue& queue, const StageArgs& args) {
  launch(queue, stage_kernel, Team::blocks_for(args.from.count), kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

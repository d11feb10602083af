// What the batch rule needs of a GPU: means by winner, and distances to winners.
#include <algorithm>

#include "kernels/learn.hpp"
#include "mirrors.hpp"
#include "operations.hpp"
#include "searcher.hpp"

namespace cpn::gpu {
namespace {

const std::int32_t* from_row(const std::int32_t* winners, std::int64_t first) {
  return winners == nullptr ? nullptr : winners + first;
}

/// Queues the copy of `to.rows()` packed rows to a host view with a column stride of 1.
template <class T>
void download(MatrixView<T> to, const T* from, cudaStream_t stream) {
  const std::int64_t bytes = to.cols() * std::int64_t{sizeof(T)};
  if (to.row_stride() == to.cols()) return copy_async(to.data(), from, to.rows() * bytes, stream);
  check(cudaMemcpy2DAsync(to.data(), to.row_stride() * sizeof(T), from, bytes, bytes, to.rows(),
                          cudaMemcpyDeviceToHost, stream),
        "copying");
}

}  // namespace

void mean_by_winner(Workspace& workspace, const detail::Rows& rows, const std::int32_t* winners,
                    MatrixView<float> means, MatrixView<std::int64_t> counts) {
  workspace.require_live_stream("to wait for the GPU");
  workspace.require_reachable(rows);
  const Queue& queue = workspace.queue();
  const std::int64_t units = means.rows();
  // The sums take up to half the budget. If that is not all of them, the rows pass by again.
  constexpr std::int64_t kCellBytes = (Sums::kPlanes + 1) * sizeof(std::int64_t) + sizeof(float);
  const std::int64_t cells = workspace.budget() / 2 / kCellBytes;
  const auto block_cols = static_cast<int>(std::min<std::int64_t>(rows.dim(), cells));
  const std::int64_t block_units = std::min(units, cells / block_cols);

  Stager stager(rows);
  SortedRows sorted = {};
  Sums sums = {};
  float* block_means = nullptr;
  Route route = workspace.plan(
      {rows.operation, std::max<std::int64_t>(rows.count(), 1), cargo_of(rows)},
      [&](Layout& layout, int chunk_rows) {
        stager.lay_out(layout, chunk_rows);
        if (winners != nullptr) sorted = lay_out_sort(layout, chunk_rows, units);
        sums.planes = layout.take<std::int64_t>(Sums::kPlanes * block_units * block_cols);
        sums.wins = layout.take<std::int64_t>(block_units);
        block_means = layout.take<float>(block_units * block_cols);
      });
  route.rows = rows.count();

  Conveyor& chunk = workspace.conveyor();
  for (sums.first_unit = 0; sums.first_unit < units; sums.first_unit += block_units) {
    for (sums.first_col = 0; sums.first_col < rows.dim(); sums.first_col += block_cols) {
      sums.units = std::min(block_units, units - sums.first_unit);
      sums.cols = std::min(block_cols, rows.dim() - sums.first_col);
      clear_async(sums.planes, Sums::kPlanes * sums.cells() * sizeof(std::int64_t), queue.stream);
      clear_async(sums.wins, sums.units * sizeof(std::int64_t), queue.stream);
      workspace.run(route, [&] {
        if (winners != nullptr) {
          const ProfileRange range("sort");
          sort_by_winner(queue, winners + chunk.first(), chunk.count(), units, sorted);
        }
        const ProfileRange range("sum");
        add_to_sums(queue, stager.stage(workspace, chunk.bring(rows)), sorted, sums);
      });
      const ProfileRange range("means");
      find_means(queue, sums, block_means);
      download(means.slice(sums.first_unit, sums.units).columns(sums.first_col, sums.cols),
               block_means, queue.stream);
    }
    download(counts.slice(sums.first_unit, sums.units), sums.wins, queue.stream);
  }
  workspace.finish(rows);
}

void distance_to_winner(Workspace& workspace, const detail::Rows& rows, const std::int32_t* winners,
                        const detail::Table& table, float* distances) {
  if (rows.count() == 0) return;
  workspace.require_live_stream("to wait for the GPU");
  workspace.require_reachable(rows);
  const float* values = values_on_device(workspace, table);
  Stager stager(rows);
  const Route route = workspace.plan({rows.operation, rows.count(), cargo_of(rows)},
                                     [&](Layout& layout, int n) { stager.lay_out(layout, n); });
  Conveyor& chunk = workspace.conveyor();
  workspace.run(route, [&] {
    find_distances(workspace.queue(),
                   {stager.stage(workspace, chunk.bring(rows)), from_row(winners, chunk.first()),
                    values, distances + chunk.first()});
  });
  workspace.finish(rows);
}

}  // namespace cpn::gpu

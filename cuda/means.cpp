// What the batch rule needs of a GPU: sums and means by winner, and distances to winners.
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

/// Sums the rows for a block of units and columns at a time, and calls `collect(sums, spare)` on
/// each block, with room for a float to a cell. What that queues has been done by the end.
void sum_blocks(Workspace& workspace, const detail::Rows& rows, const std::int32_t* winners,
                std::int64_t units, const std::function<void(const Sums&, float*)>& collect) {
  workspace.require_live_stream("to wait for the GPU");
  workspace.require_reachable(rows);
  const Queue& queue = workspace.queue();
  // The sums take up to half the scratch. If that is not all of them, the rows pass by again.
  constexpr std::int64_t kCellBytes = (Sums::kPlanes + 1) * sizeof(std::int64_t) + sizeof(float);
  const std::int64_t cells = std::max<std::int64_t>(
      workspace.scratch_room(2 * kCellBytes * units * rows.dim()) / 2 / kCellBytes, 1);
  const auto block_cols = static_cast<int>(std::min<std::int64_t>(rows.dim(), cells));
  const std::int64_t block_units = std::min(units, cells / block_cols);

  Stager stager(rows);
  SortedRows sorted = {};
  Sums sums = {};
  float* spare = nullptr;
  Route route = workspace.plan(
      {rows.operation, std::max<std::int64_t>(rows.count(), 1), cargo_of(rows)},
      [&](Layout& layout, int chunk_rows) {
        stager.lay_out(layout, chunk_rows);
        if (winners != nullptr) sorted = lay_out_sort(layout, chunk_rows, units);
        sums.planes = layout.take<std::int64_t>(Sums::kPlanes * block_units * block_cols);
        sums.wins = layout.take<std::int64_t>(block_units);
        sums.used = layout.take<unsigned>(1);
        spare = layout.take<float>(block_units * block_cols);
      });
  route.rows = rows.count();

  Conveyor& chunk = workspace.conveyor();
  for (sums.first_unit = 0; sums.first_unit < units; sums.first_unit += block_units) {
    for (sums.first_col = 0; sums.first_col < rows.dim(); sums.first_col += block_cols) {
      sums.units = std::min(block_units, units - sums.first_unit);
      sums.cols = std::min(block_cols, rows.dim() - sums.first_col);
      clear_async(sums.planes, Sums::kPlanes * sums.cells() * sizeof(std::int64_t), queue.stream);
      clear_async(sums.wins, sums.units * sizeof(std::int64_t), queue.stream);
      clear_async(sums.used, sizeof(unsigned), queue.stream);
      workspace.run(route, [&] {
        if (winners != nullptr) {
          const ProfileRange range("sort");
          sort_by_winner(queue, winners + chunk.first(), chunk.count(), units, sorted);
        }
        const ProfileRange range("sum");
        add_to_sums(queue, stager.stage(workspace, chunk.bring(rows)), sorted, sums);
      });
      collect(sums, spare);
    }
  }
  workspace.finish(rows);
}

template <class T>
MatrixView<T> block_in(MatrixView<T> all, const Sums& sums) {
  return all.slice(sums.first_unit, sums.units).columns(sums.first_col, sums.cols);
}

}  // namespace

detail::PartialSums sum_by_winner(Workspace& workspace, const detail::Rows& rows,
                                  const std::int32_t* winners, std::int64_t units) {
  detail::PartialSums all(units, rows.dim(), rows.masked);
  const cudaStream_t stream = workspace.stream();
  unsigned used = 0;
  const Workspace::Attempt attempt(workspace);  // No copy may outlive those two.
  sum_blocks(workspace, rows, winners, units, [&](const Sums& sums, float* /*spare*/) {
    copy_async(&used, sums.used, sizeof(used), stream);
    wait_for(stream);
    const auto plane = [&](int index) { return sums.planes + index * sums.cells(); };
    for (int digit = 0; digit < rules::kDigits; ++digit) {
      if ((used >> digit & 1) != 0)
        download(block_in(all.digit(digit), sums), plane(digit), stream);
    }
    if (rows.masked) download(block_in(all.observed(), sums), plane(rules::kDigits), stream);
    download(all.wins().slice(sums.first_unit, sums.units), sums.wins, stream);
  });
  return all;
}

void mean_by_winner(Workspace& workspace, const detail::Rows& rows, const std::int32_t* winners,
                    MatrixView<float> means, MatrixView<std::int64_t> counts) {
  sum_blocks(workspace, rows, winners, means.rows(), [&](const Sums& sums, float* block_means) {
    const ProfileRange range("means");
    find_means(workspace.queue(), sums, block_means);
    download(block_in(means, sums), block_means, workspace.stream());
    download(counts.slice(sums.first_unit, sums.units), sums.wins, workspace.stream());
  });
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

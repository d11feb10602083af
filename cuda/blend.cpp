// Blending given winners for a caller whose views are on the GPU: the host does it in between.
#include "network/split/shards.hpp"
#include "operations.hpp"

namespace cpn::gpu {
namespace {

/// A block of rows and its results take up to this much of the host's memory.
constexpr std::int64_t kBlockBytes = 2 * kSlotBytes;

/// Stands in on the host for a result in device memory.
template <class T>
class StandIn {
 public:
  /// Points `view` here, if it leads to the device.
  StandIn(const Workspace& workspace, const char* operation, MatrixView<T>& view) : real_(view) {
    if (view.memory() == Memory::host) return;
    workspace.require_reachable(operation, "a result", view);
    values_.resize(view.rows() * view.cols());
    view = {values_.data(), view.rows(), view.cols()};
  }

  void deliver(Workspace& workspace, const char* operation) const {
    if (values_.empty()) return;
    const MatrixView from(values_.data(), real_.rows(), real_.cols());
    const MatrixView to(reinterpret_cast<std::uint32_t*>(real_.data()), real_.rows(), real_.cols(),
                        real_.row_stride(), real_.col_stride(), Memory::device);
    Conveyor& chunk = workspace.conveyor();
    workspace.run(
        workspace.plan({operation, from.rows(), cargo_of(from)}, [](Layout&, int) {}), [&] {
          scatter_cells(
              workspace.queue(),
              {static_cast<const std::uint32_t*>(chunk.bring(from).data()), chunk.send(to)});
        });
  }

 private:
  MatrixView<T> real_;
  detail::Storage<T> values_;
};

}  // namespace

void blend(Workspace& workspace, detail::Backend& host, const detail::Query& query,
           std::span<const Key> winners) {
  const char* operation = query.rows.operation;
  const std::int64_t cells = query.rows.dim() + 2 * std::int64_t{query.k} +
                             query.outputs[0].values.cols() + query.outputs[1].values.cols();
  detail::for_each_block(
      query.rows.count(), ceil_div(kBlockBytes, 4 * cells), [&](detail::Range block) {
        const auto [first, count] = block;
        detail::Query some = query.slice(first, count);
        detail::Table rows(count, query.rows.dim());
        read(workspace, some.rows, {}, rows.overwrite());
        some.rows = detail::staged_rows(some.rows, rows.view());

        const StandIn units(workspace, operation, some.units);
        const std::array reals = {StandIn(workspace, operation, some.scores),
                                  StandIn(workspace, operation, some.outputs[0].values),
                                  StandIn(workspace, operation, some.outputs[1].values)};
        host.blend(some, winners.subspan(first * query.k, count * query.k));
        units.deliver(workspace, operation);
        for (const StandIn<float>& result : reals) result.deliver(workspace, operation);
      });
  workspace.finish();
}

}  // namespace cpn::gpu

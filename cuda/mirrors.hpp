// A network's weights on a GPU.
//
// Contexts on one GPU share these copies. A copy is brought up to date under its table's lock, and
// is complete before the lock is released, so any stream may then read it.
#pragma once

#include "kernels/scan.hpp"
#include "network/layer.hpp"
#include "workspace.hpp"

namespace cpn::gpu {

/// The table's rows end to end, and then `kSpareUnits` more.
const float* values_on_device(Workspace& workspace, const detail::Table& table);
DeviceLayer layer_on_device(Workspace& workspace, const detail::Layer& layer);
/// @param on_device `layer_on_device(workspace, layer)`
RoundedUnits rounded_on_device(Workspace& workspace, const detail::Layer& layer,
                               const DeviceLayer& on_device);
/// Likewise.
QuantisedUnits quantised_on_device(Workspace& workspace, const detail::Layer& layer,
                                   const DeviceLayer& on_device);

/// The copies above.
enum class Form : std::uint8_t { values, ceilings, rounded, quantised };

/// The memory that asking for that copy would allocate. It frees one that has been outgrown.
std::int64_t missing_bytes(const Workspace& workspace, const detail::Table& table, Form form);

/// Room for that many units in fp16.
RoundedUnits lay_out_rounded(Layout& layout, std::int64_t units, int dim);
/// Queues a new frame, and the rounding of every unit in it.
void round_layer(const Queue& queue, const DeviceLayer& layer, const RoundedUnits& rounded);

/// Allocates what `lay_out(Layout&)` takes, and runs it again to take the real thing.
template <class LayOut>
Block allocate_for(LayOut lay_out) {
  Layout measure;
  lay_out(measure);
  Block block = Block::on_device(measure.bytes());
  Layout layout(block.data());
  lay_out(layout);
  return block;
}

}  // namespace cpn::gpu

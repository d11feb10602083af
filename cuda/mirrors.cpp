#include "mirrors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cpn::gpu {
namespace {

using detail::Changes;

/// Changed units this near one another share a copy, since starting one costs as much as this.
constexpr std::int64_t kBridgedBytes = 32 << 10;

/// Calls `visit(first, count)` on runs of units that cover `units`, which ascend.
template <class Visit>
void for_each_run(std::span<const std::int32_t> units, std::int64_t unit_bytes, Visit visit) {
  for (std::size_t first = 0, last = 0; first < units.size(); first = ++last) {
    while (last + 1 < units.size() &&
           (units[last + 1] - units[last] - 1) * unit_bytes <= kBridgedBytes) {
      ++last;
    }
    visit(units[first], units[last] - units[first] + 1);
  }
}

/// Memory with room for some number of units.
class UnitMirror : public detail::Mirror {
 protected:
  /// Gets ready to be written, with room for `units`, and says whether all of them must be.
  template <class LayOut>
  bool open(const Workspace& workspace, const Changes& changes, std::int64_t units, int dim,
            LayOut lay_out) {
    workspace.require_live_stream("to copy the network to the GPU");
    // Any stream may still have a recall queued that reads the old values.
    if (capacity_ > 0) check(cudaDeviceSynchronize(), "running queued work");
    if (units <= capacity_ && dim == dim_) return changes.everything;
    const std::int64_t capacity = capacity_ == 0 ? units : units + units / 4;
    capacity_ = 0;
    memory_ = {};
    memory_ = allocate_for([&](Layout& layout) { lay_out(layout, capacity); });
    clear_async(memory_.data(), memory_.bytes(), workspace.stream());
    capacity_ = capacity;
    dim_ = dim;
    return true;
  }

 private:
  Block memory_;
  std::int64_t capacity_ = 0;
  int dim_ = 0;
};

class FloatMirror : public UnitMirror {
 public:
  const float* values() const { return values_; }

  void update(const Workspace& workspace, const Changes& changes, MatrixView<const float> host) {
    const auto dim = static_cast<int>(host.cols());
    const auto unit_bytes = dim * std::int64_t{sizeof(float)};
    const auto copy = [&](std::int64_t first, std::int64_t count) {
      copy_async(values_ + first * dim, host.row(first), count * unit_bytes, workspace.stream());
    };
    const bool everything =
        open(workspace, changes, host.rows(), dim, [&](Layout& layout, std::int64_t units) {
          values_ = layout.take<float>((units + kSpareUnits) * dim);
        });
    everything ? copy(0, host.rows()) : for_each_run(changes.units, unit_bytes, copy);
    wait_for(workspace.stream());
  }

 private:
  float* values_ = nullptr;
};

class CeilingMirror : public FloatMirror {
 public:
  /// Until the mirror starts over, this only rises.
  float top() const { return top_; }

  void update(const Workspace& workspace, const Changes& changes, std::span<const float> ceilings) {
    FloatMirror::update(workspace, changes, column_of(ceilings));
    if (changes.everything) top_ = std::ranges::max(ceilings);
    for (const std::int32_t unit : changes.units) top_ = std::max(top_, ceilings[unit]);
  }

 private:
  float top_ = 0;
};

class RoundedMirror : public UnitMirror {
 public:
  const RoundedUnits& rounded() const { return rounded_; }

  void update(const Workspace& workspace, const Changes& changes, const DeviceLayer& layer) {
    const bool everything =
        open(workspace, changes, layer.units, layer.dim, [&](Layout& layout, std::int64_t units) {
          rounded_ = lay_out_rounded(layout, units, layer.dim);
        });
    if (everything || !round_changed(workspace, changes.units, layer)) {
      round_layer(workspace.queue(), layer, rounded_);
    }
    wait_for(workspace.stream());
  }

 private:
  /// False if a unit has outgrown the frame.
  bool round_changed(const Workspace& workspace, std::span<const std::int32_t> units,
                     const DeviceLayer& layer) const {
    for_each_run(units, layer.dim, [&](std::int64_t first, std::int64_t count) {
      // A unit that was appended may have begun a tile, which needs its padding.
      const std::int64_t end = first + count;
      round_units(workspace.queue(), {layer, rounded_, first,
                                      end == layer.units ? round_up(end, kTile) - first : count});
    });
    Frame frame = {};
    copy_async(&frame, rounded_.frame, sizeof(frame), workspace.stream());
    wait_for(workspace.stream());
    return std::isfinite(std::bit_cast<float>(frame.residual));
  }

  RoundedUnits rounded_ = {};
};

/// Each unit has a step of its own, so no change to one can outgrow the others.
class QuantisedMirror : public UnitMirror {
 public:
  const QuantisedUnits& quantised() const { return quantised_; }

  void update(const Workspace& workspace, const Changes& changes, const DeviceLayer& layer) {
    const auto quantise = [&](std::int64_t first, std::int64_t count) {
      quantise_units(workspace.queue(), {layer, quantised_, first, count});
    };
    if (open(workspace, changes, layer.units, layer.dim, [&](Layout& layout, std::int64_t units) {
          quantised_ = {
              .values = layout.take<Sixteen>(round_up(units, kScanTile) * sixteens_of(layer.dim)),
              .measures = layout.take<UnitMeasure>(round_up(units, kScanTile)),
              .centre = layout.take<float>(layer.dim),
              .frame = layout.take<Frame>(1)};
        })) {
      set_frame(workspace.queue(), layer, {nullptr, nullptr, quantised_.centre, quantised_.frame});
      quantise(0, layer.units);
    } else {
      for_each_run(changes.units, layer.dim, quantise);
    }
    wait_for(workspace.stream());
  }

 private:
  QuantisedUnits quantised_ = {};
};

template <class M, class Owner, class Source>
const M& mirror_of(const Workspace& workspace, const Owner& owner, const Source& source) {
  return owner.template mirror<M>(workspace.device(), [&](M& mirror, const Changes& changes) {
    const ProfileRange range("copy network");
    mirror.update(workspace, changes, source);
  });
}

}  // namespace

const float* values_on_device(Workspace& workspace, const detail::Table& table) {
  return mirror_of<FloatMirror>(workspace, table, table.view()).values();
}

DeviceLayer layer_on_device(Workspace& workspace, const detail::Layer& layer) {
  const float* instar = values_on_device(workspace, layer.table());
  const auto& ceilings = mirror_of<CeilingMirror>(workspace, layer, layer.ceilings());
  return {layer.activation(), layer.units(),  layer.dim(),           instar,
          ceilings.values(),  ceilings.top(), layer.has_thresholds()};
}

RoundedUnits rounded_on_device(Workspace& workspace, const detail::Layer& layer,
                               const DeviceLayer& on_device) {
  return mirror_of<RoundedMirror>(workspace, layer, on_device).rounded();
}

QuantisedUnits quantised_on_device(Workspace& workspace, const detail::Layer& layer,
                                   const DeviceLayer& on_device) {
  return mirror_of<QuantisedMirror>(workspace, layer, on_device).quantised();
}

RoundedUnits lay_out_rounded(Layout& layout, std::int64_t units, int dim) {
  const std::int64_t padded = round_up(units, kTile);
  return {.values = layout.take<Octet>(padded * slices_of(dim) * kSliceOctets),
          .bias = layout.take<float>(padded),
          .centre = layout.take<float>(dim),
          .frame = layout.take<Frame>(1)};
}

void round_layer(const Queue& queue, const DeviceLayer& layer, const RoundedUnits& rounded) {
  set_frame(queue, layer, rounded);
  round_units(queue, {layer, rounded, 0, round_up(layer.units, kTile)});
}

}  // namespace cpn::gpu

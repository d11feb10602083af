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
 public:
  /// What `open` would allocate at the least. Memory that has been outgrown goes now.
  std::int64_t missing_bytes(const Workspace& workspace, std::int64_t units, int dim) {
    if (holds(units, dim)) return 0;
    if (capacity_ > 0) wait_for_readers(workspace);
    capacity_ = 0;
    memory_ = {};
    return measure(units, dim);
  }

 protected:
  virtual void lay_out(Layout& layout, std::int64_t units, int dim) = 0;

  /// Gets ready to be written, with room for `units`, and says whether all of them must be.
  bool open(const Workspace& workspace, const Changes& changes, std::int64_t units, int dim) {
    if (missing_bytes(workspace, units, dim) == 0) {
      wait_for_readers(workspace);
      return changes.everything;
    }
    workspace.require_live_stream(kCopying);
    // A table that has grown is likely to grow again.
    const std::int64_t ample = units + units / 4;
    const std::int64_t capacity =
        dim == dim_ && measure(ample, dim) <= workspace.room() ? ample : units;
    memory_ = allocate_for([&](Layout& layout) { lay_out(layout, capacity, dim); });
    clear_async(memory_.data(), memory_.bytes(), workspace.stream());
    capacity_ = capacity;
    dim_ = dim;
    return true;
  }

 private:
  static constexpr const char* kCopying = "to copy the network to the GPU";

  /// Any stream may still have a recall queued that reads the old values.
  static void wait_for_readers(const Workspace& workspace) {
    workspace.require_live_stream(kCopying);
    check(cudaDeviceSynchronize(), "running queued work");
  }

  bool holds(std::int64_t units, int dim) const { return units <= capacity_ && dim == dim_; }

  /// Only while nothing is held, since it forgets where things lie.
  std::int64_t measure(std::int64_t units, int dim) {
    Layout layout;
    lay_out(layout, units, dim);
    return layout.bytes();
  }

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
    const bool everything = open(workspace, changes, host.rows(), dim);
    everything ? copy(0, host.rows()) : for_each_run(changes.units, unit_bytes, copy);
    wait_for(workspace.stream());
  }

 private:
  void lay_out(Layout& layout, std::int64_t units, int dim) override {
    values_ = layout.take<float>((units + kSpareUnits) * dim);
  }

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
    const bool everything = open(workspace, changes, layer.units, layer.dim);
    if (everything || !round_changed(workspace, changes.units, layer)) {
      round_layer(workspace.queue(), layer, rounded_);
    }
    wait_for(workspace.stream());
  }

 private:
  void lay_out(Layout& layout, std::int64_t units, int dim) override {
    rounded_ = lay_out_rounded(layout, units, dim);
  }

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
    if (open(workspace, changes, layer.units, layer.dim)) {
      set_frame(workspace.queue(), layer, {nullptr, nullptr, quantised_.centre, quantised_.frame});
      quantise(0, layer.units);
    } else {
      for_each_run(changes.units, layer.dim, quantise);
    }
    wait_for(workspace.stream());
  }

 private:
  void lay_out(Layout& layout, std::int64_t units, int dim) override {
    quantised_ = {.values = layout.take<Sixteen>(round_up(units, kScanTile) * sixteens_of(dim)),
                  .measures = layout.take<UnitMeasure>(round_up(units, kScanTile)),
                  .centre = layout.take<float>(dim),
                  .frame = layout.take<Frame>(1)};
  }

  QuantisedUnits quantised_ = {};
};

template <class M, class Owner, class Source>
const M& mirror_of(const Workspace& workspace, const Owner& owner, const Source& source) {
  return owner.template mirror<M>(workspace.device(), [&](M& mirror, const Changes& changes) {
    const ProfileRange range("copy network");
    const Workspace::Attempt attempt(workspace);  // No copy may outlive the lock.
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

std::int64_t missing_bytes(const Workspace& workspace, const detail::Table& table, Form form) {
  const auto missing = [&](UnitMirror& mirror) {
    return mirror.missing_bytes(workspace, table.units(), form == Form::ceilings ? 1 : table.dim());
  };
  switch (form) {
    case Form::values: return table.peek<FloatMirror>(workspace.device(), missing);
    case Form::ceilings: return table.peek<CeilingMirror>(workspace.device(), missing);
    case Form::rounded: return table.peek<RoundedMirror>(workspace.device(), missing);
    default: return table.peek<QuantisedMirror>(workspace.device(), missing);
  }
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

#include "cpu/packed.hpp"

#include <numeric>

#include "cpu/parallel.hpp"

namespace cpn::cpu {
namespace {

/// The mean of a sample of the live units. Any centre is right; a good one tightens the bound.
void choose_centre(const Layer& layer, Packed& packed) {
  constexpr std::int64_t kSample = 256;
  std::vector<float>& centre = packed.centre;
  centre.assign(layer.dim(), 0);
  float count = 0;
  for (std::int64_t unit = 0; unit < layer.units(); unit += layer.units() / kSample | 1) {
    if (layer.removed(unit)) continue;
    std::transform(centre.begin(), centre.end(), layer.row(unit), centre.begin(), std::plus());
    ++count;
  }
  double squares = 0;
  for (float& value : centre) {
    value /= std::max(count, 1.0F);
    squares += double{value} * value;
  }
  // Rounded up, since the bound needs no less than the length even where that is a denormal.
  const float length = std::nextafter(static_cast<float>(std::sqrt(squares)), HUGE_VALF);
  packed.screening = {layer.activation(), layer.dim(), length, /*accumulation=*/0};
}

/// Makes room for the layer's units. The last group's spare places can never win.
void resize(const Layer& layer, Packed& packed) {
  const std::int64_t groups = ceil_div(layer.units(), kGroupUnits);
  const std::int64_t before = std::ssize(packed.groups) / packed.group_bytes();
  packed.groups.resize(groups * packed.group_bytes());
  packed.measures.resize(groups * kGroupUnits);
  if (groups == before) return;
  Group& last = packed.group(groups - 1) = {};
  std::ranges::fill(last.bias, rules::infinity());
  std::fill_n(last.words(), kGroupUnits * packed.words, 0);
}

void update(const Layer& layer, const Kernels& kernels, std::span<Workspace> workspaces,
            const detail::Changes& changes, Packed& packed) {
  if (changes.everything) {
    choose_centre(layer, packed);
    packed.words = static_cast<int>(ceil_div(layer.dim(), kernels.per_word));
    packed.groups.clear();
    packed.measures.clear();
  }
  resize(layer, packed);
  if (!changes.everything) return kernels.pack(layer, changes.units, packed, workspaces[0]);

  constexpr int kUnitsAtOnce = 16 * kGroupUnits;  // Whole groups, so that no two threads share one.
  const int threads = threads_for(0.5 * layer.units() * layer.dim(), std::ssize(workspaces));
  parallel_for(threads, ceil_div(layer.units(), kUnitsAtOnce), [&](std::int64_t task, int worker) {
    std::array<std::int32_t, kUnitsAtOnce> units = {};
    const std::int64_t first = task * kUnitsAtOnce;
    const std::span some(units.data(), std::min<std::int64_t>(kUnitsAtOnce, layer.units() - first));
    std::iota(some.begin(), some.end(), first);
    kernels.pack(layer, some, packed, workspaces[worker]);
  });
}

}  // namespace

const Packed& packed_layer(const Layer& layer, const Kernels& kernels,
                           std::span<Workspace> workspaces) {
  return layer.mirror<Packed>(kernels.per_word,
                              [&](Packed& packed, const detail::Changes& changes) {
                                update(layer, kernels, workspaces, changes, packed);
                              });
}

}  // namespace cpn::cpu

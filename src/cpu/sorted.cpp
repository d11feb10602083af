#include "cpu/sorted.hpp"

#include "cpu/parallel.hpp"

namespace cpn::cpu {
namespace {

/// The column in which the middle half of a sample of the units is spread the widest.
int widest_column(const Layer& layer) {
  std::vector<float> spreads;
  for (int i = 0; i < layer.dim(); ++i) {
    std::vector<float> sample;
    for (std::int64_t unit = 0; unit < layer.units(); unit += layer.units() / 256 | 1) {
      sample.push_back(layer.row(unit)[i]);
    }
    std::ranges::sort(sample);
    spreads.push_back(sample[sample.size() * 3 / 4] - sample[sample.size() / 4]);
  }
  return static_cast<int>(std::ranges::max_element(spreads) - spreads.begin());
}

void sort(const Layer& layer, Sorted& sorted) {
  sorted.axis = widest_column(layer);
  sorted.highest_ceiling = std::ranges::max(layer.ceilings());
  std::vector<Key> order;
  order.reserve(layer.live_units());
  for (std::int32_t unit = 0; unit < layer.units(); ++unit) {
    if (!layer.removed(unit)) order.push_back(rules::make_key(layer.row(unit)[sorted.axis], unit));
  }
  std::ranges::sort(order);

  const std::int64_t slabs = ceil_div(std::ssize(order), kSlabUnits);
  sorted.slabs.assign(slabs, {});
  sorted.lows.resize(slabs);
  sorted.highs.resize(slabs);
  sorted.values.assign(slabs * layer.dim() * kSlabUnits, rules::infinity());
  for (std::int64_t n = 0; n < std::ssize(order); ++n) {
    const std::int64_t slab = n / kSlabUnits;
    const std::int64_t place = n % kSlabUnits;
    const std::int32_t unit = sorted.slabs[slab].units[place] = rules::unit_of(order[n]);
    sorted.slabs[slab].ceilings[place] = layer.ceilings()[unit];
    sorted.highs[slab] = rules::cost_of(order[n]);
    if (place == 0) sorted.lows[slab] = sorted.highs[slab];
    for (int i = 0; i < layer.dim(); ++i) {
      sorted.values[(slab * layer.dim() + i) * kSlabUnits + place] = layer.row(unit)[i];
    }
  }
}

}  // namespace

const Sorted& sorted_layer(const Layer& layer) {
  return layer.mirror<Sorted>(
      0, [&](Sorted& sorted, const detail::Changes& /*changes*/) { sort(layer, sorted); });
}

}  // namespace cpn::cpu

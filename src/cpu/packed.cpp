#include "cpu/packed.hpp"

#include <numeric>

#include "cpu/parallel.hpp"

namespace cpn::cpu {
namespace {

/// The mean of a sample of the live units, without its outliers. Any centre is right; a good one
/// tightens the bound. Returns the median distance from it.
float choose_centre(const Layer& layer, const Kernels& kernels, std::vector<float>& centre) {
  constexpr std::int64_t kSample = 128;
  std::vector<std::pair<float, const float*>> sample;
  for (std::int64_t unit = 0; unit < layer.units(); unit += layer.units() / kSample | 1) {
    if (!layer.removed(unit)) sample.emplace_back(0, layer.row(unit));
  }
  centre.assign(layer.dim(), 0);
  for (int round = 1; !sample.empty(); ++round) {
    std::ranges::fill(centre, 0.0F);
    for (const auto& [distance, row] : sample) {
      std::transform(centre.begin(), centre.end(), row, centre.begin(), std::plus());
    }
    for (float& value : centre) value /= static_cast<float>(sample.size());
    for (auto& [distance, row] : sample) {
      distance = kernels.squared_distance(row, centre.data(), layer.dim());
    }
    const auto middle = sample.begin() + std::ssize(sample) / 2;
    std::ranges::nth_element(sample, middle);
    const float median = middle->first;
    const auto outlier = [=](const auto& unit) { return unit.first / 64 > median; };
    if (round == 4 || std::erase_if(sample, outlier) == 0) return std::sqrt(median);
  }
  return 0;
}

void start_over(const Layer& layer, const Kernels& kernels, bool with_gaps, Packed& packed) {
  const float radius = choose_centre(layer, kernels, packed.centre);
  double squares = 0;
  for (const double value : packed.centre) squares += value * value;
  // Rounded up, since the bound needs no less than the length even where that is a denormal.
  const float length = std::nextafter(static_cast<float>(std::sqrt(squares)), HUGE_VALF);
  const int dim = with_gaps ? 2 * layer.dim() : layer.dim();
  packed.screening = {layer.activation(), dim, length, /*accumulation=*/0};
  // About half a unit's largest component, which gives both halves of a unit the same range.
  const float half_peak = 1.5F * radius / std::sqrt(static_cast<float>(layer.dim()));
  packed.gap_weight = with_gaps ? std::max(half_peak, 0x1p-50F) : 0;
  packed.overflows = packed.gap_weight > rules::largest_value(dim);
  packed.highest_ceiling = std::ranges::max(layer.ceilings());
  packed.words = static_cast<int>(ceil_div(dim, kernels.per_word));
  packed.groups.clear();
  packed.measures.clear();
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

void update(const Layer& layer, const Kernels& kernels, bool with_gaps,
            std::span<Workspace> workspaces, const detail::Changes& changes, Packed& packed) {
  if (changes.everything) start_over(layer, kernels, with_gaps, packed);
  for (const std::int32_t unit : changes.units) {
    packed.highest_ceiling = std::max(packed.highest_ceiling, layer.ceilings()[unit]);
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

const Packed& packed_layer(const Layer& layer, const Kernels& kernels, bool partial,
                           std::span<Workspace> workspaces) {
  // In a dot product, a gap is simply 0.
  const bool with_gaps = partial && layer.activation() == Activation::euclidean;
  return layer.mirror<Packed>(with_gaps ? -kernels.per_word : kernels.per_word,
                              [&](Packed& packed, const detail::Changes& changes) {
                                update(layer, kernels, with_gaps, workspaces, changes, packed);
                              });
}

}  // namespace cpn::cpu

// Which SIMD targets there are, and single rows on the best of them.
#include "cpu/kernels.hpp"
#include "cpu/primitives.hpp"

namespace cpn::cpu {
namespace {

const Kernels* best_kernels() {
  static const Kernels* const kBest =
      available_kernels().empty() ? nullptr : available_kernels().data();
  return kBest;
}

}  // namespace

const std::vector<Kernels>& available_kernels() {
  static const std::vector<Kernels> kAll = compiled_kernels();
  return kAll;
}

std::uint32_t peak_bits(const float* values, int dim) {
  if (const Kernels* kernels = best_kernels()) return kernels->peak_bits(values, dim);
  std::uint32_t peak = 0;
  for (int i = 0; i < dim; ++i) peak = std::max(peak, rules::magnitude_bits(values[i]));
  return peak;
}

bool normalise(float* values, int dim) {
  if (const Kernels* kernels = best_kernels()) return kernels->normalise(values, dim);
  return rules::normalise<rules::SerialSum>(values, dim,
                                            rules::bit_cast<float>(peak_bits(values, dim)));
}

float squared_distance(const float* x, const float* w, int dim) {
  if (const Kernels* kernels = best_kernels()) return kernels->squared_distance(x, w, dim);
  return rules::squared_distance<rules::SerialSum>(x, w, dim);
}

}  // namespace cpn::cpu

std::vector<std::string> cpn::simd_targets() {
  std::vector<std::string> names;
  for (const cpu::Kernels& kernels : cpu::available_kernels()) names.emplace_back(kernels.name);
  return names;
}

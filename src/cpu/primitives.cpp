#include "cpu/primitives.hpp"

#include "network/backend.hpp"

namespace cpn::cpu {

std::uint32_t peak_bits(const float* values, int dim) {
  std::uint32_t peak = 0;
  for (int i = 0; i < dim; ++i) peak = std::max(peak, rules::magnitude_bits(values[i]));
  return peak;
}

bool normalise(float* values, int dim) {
  const auto peak = rules::bit_cast<float>(peak_bits(values, dim));
  if (peak == 0) return false;
  const auto scale = rules::normaliser<rules::SerialSum>(values, dim, peak);
  for (int i = 0; i < dim; ++i) values[i] = scale(values[i]);
  return true;
}

float squared_distance(const float* x, const float* w, int dim) {
  return rules::squared_distance<rules::SerialSum>(x, w, dim);
}

}  // namespace cpn::cpu

std::vector<std::string> cpn::simd_targets() { return {}; }
std::unique_ptr<cpn::detail::Backend> cpn::detail::make_cpu_backend(const ContextOptions& options) {
  return make_reference_backend(options);
}

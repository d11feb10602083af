// How a caller's values become a float32 row, and which rows are refused.
//
// A row's "peak" is the largest magnitude among its observed components.
#pragma once

#include "cpn/view.hpp"
#include "rules/score.hpp"

namespace cpn::rules {

template <class T>
CPN_RULE float to_float(T value) {
  return static_cast<float>(value);
}

CPN_RULE float to_float(BFloat16 value) { return bit_cast<float>(std::uint32_t{value.bits} << 16); }

CPN_RULE float to_float(Float16 value) {
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t rest = (value.bits & 0x7FFFU) << 13;
  // The multiply moves the exponent's bias, and normalises a binary16 denormal.
  const auto finite = bit_cast<std::uint32_t>(mul(bit_cast<float>(rest), 0x1p112F));
  return bit_cast<float>(sign | (rest >= 0x0F800000U ? rest | kInfinityBits : finite));
}

/// Calls `visit(pointer)` with `data` cast to the element type that `dtype` names.
template <class Visit>
CPN_RULE auto with_element_type(DType dtype, const void* data, Visit visit) {
  switch (dtype) {
    case DType::float64: return visit(static_cast<const double*>(data));
    case DType::float16: return visit(static_cast<const Float16*>(data));
    case DType::bfloat16: return visit(static_cast<const BFloat16*>(data));
    case DType::int8: return visit(static_cast<const std::int8_t*>(data));
    case DType::int16: return visit(static_cast<const std::int16_t*>(data));
    case DType::int32: return visit(static_cast<const std::int32_t*>(data));
    case DType::int64: return visit(static_cast<const std::int64_t*>(data));
    case DType::uint8: return visit(static_cast<const std::uint8_t*>(data));
    case DType::uint16: return visit(static_cast<const std::uint16_t*>(data));
    case DType::uint32: return visit(static_cast<const std::uint32_t*>(data));
    case DType::uint64: return visit(static_cast<const std::uint64_t*>(data));
    case DType::float32: break;
  }
  return visit(static_cast<const float*>(data));
}

/// The largest magnitude whose scores, and the bounds on them, stay finite at this width.
CPN_RULE float largest_value(int dim) { return div(0x1p60F, sqrt(static_cast<float>(dim))); }

/// Below this peak, a change in the last bit of a row's largest component squares to nothing.
inline constexpr float kFaintPeak = 0x1p-51F;

enum class Fault : std::uint8_t {
  none,
  not_a_number,
  infinite,
  too_large,    ///< squares would overflow
  null_vector,  ///< no direction to normalise
  too_faint,    ///< the row's scores against two or more units would underflow
};

CPN_RULE Fault check_value(float value, float largest, bool masked) {
  if (is_nan(value)) return masked ? Fault::none : Fault::not_a_number;
  if (magnitude_bits(value) == kInfinityBits) return Fault::infinite;
  return magnitude_bits(value) > magnitude_bits(largest) ? Fault::too_large : Fault::none;
}

/// Whether a row with something observed is too faint for a layer with this `faint_limit()`.
/// A negative limit holds by its magnitude, but lets null rows pass. So does any under `dot`, where
/// a null row's scores are exactly 0.
CPN_RULE bool too_faint(Activation activation, float peak, float faint_limit) {
  if (peak == 0) return faint_limit > 0 && activation == Activation::euclidean;
  return magnitude_bits(peak) < magnitude_bits(faint_limit);
}

/// Takes a row to length 1, by way of a power of two that keeps its squares in range.
struct Normaliser {
  float boost;
  float length;

  /// A NaN stays one, with unspecified bits.
  CPN_RULE float operator()(float value) const { return div(mul(value, boost), length); }
};

/// @param peak above 0
template <class Sum>
CPN_RULE Normaliser normaliser(const float* x, int dim, float peak) {
  const int exponent = static_cast<int>(bit_cast<std::uint32_t>(peak) >> 23) - 127;
  const float boost = power_of_two(exponent > 126 ? -126 : -exponent);
  const float squares = Sum::of(dim, [=](int i, float chain) {
    const float value = observed(x[i], mul(x[i], boost));
    return fma(value, value, chain);
  });
  return {boost, sqrt(squares)};
}

/// Normalises a row in place, on one thread. False for a null vector.
template <class Sum>
CPN_RULE bool normalise(float* x, int dim, float peak) {
  if (peak == 0) return false;
  const Normaliser scale = normaliser<Sum>(x, dim, peak);
  for (int i = 0; i < dim; ++i) x[i] = scale(x[i]);
  return true;
}

}  // namespace cpn::rules

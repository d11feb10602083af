// Rounds units to fp16, a team to a unit, and raises the frame's maxima to cover them.
#include "prepare.hpp"
#include "round.cuh"

namespace cpn::gpu {
namespace {

__device__ void raise(unsigned* maximum, float value) {
  // Few units set a record, so most are spared the atomic.
  const unsigned bits = rules::magnitude_bits(value);
  if (bits > *static_cast<volatile unsigned*>(maximum)) atomicMax(maximum, bits);
}

__global__ void __launch_bounds__(kTeamBlockThreads) round_units_kernel(const RoundUnitsArgs args) {
  if (Team::index() >= args.count) return;
  const DeviceLayer& layer = args.layer;
  const RoundedUnits& rounded = args.rounded;
  const std::int64_t index = args.first + Team::index();
  const std::int64_t unit = args.picks == nullptr ? index : args.picks[index];
  if (unit < 0) return;

  const bool live = unit < layer.units && layer.ceilings[unit] > -rules::infinity();
  const float scale = scale_for(rounded.frame->peak);
  const int slices = slices_of(layer.dim);
  const rules::Rounded scaled =
      round_vector(layer.row(live ? unit : 0), live ? layer.dim : 0, rounded.centre, true, scale,
                   slices, rounded.values + octet_offset(unit, slices))
          .scaled;
  if (Team::lane() != 0) return;
  rounded.bias[unit] = live ? rules::unit_bias(layer.activation, scaled.length) /
                                  rules::product_factor(layer.activation)
                            : kOutcast;
  raise(&rounded.frame->length, scaled.length / scale);
  raise(&rounded.frame->residual, scaled.residual / scale);
}

}  // namespace

void round_units(const Queue& queue, const RoundUnitsArgs& args) {
  launch(queue, round_units_kernel, Team::blocks_for(args.count), kTeamBlockThreads, args);
}

}  // namespace cpn::gpu

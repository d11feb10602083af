// Rounds units and rows to int8, a team to a vector, and measures what that lost.
//
// Each vector has a step of its own, which takes its peak to 127 or just under. So an outlier
// loosens no bound but its own.
#include "round.cuh"
#include "scan.hpp"

namespace cpn::gpu {
namespace {

/// The least step, length and residual, as `rules::Rounded` asks.
constexpr float kLeast = 0x1p-100F;

/// The high half of the first float from `value` up whose low half is 0.
__device__ std::uint16_t high_half_above(float value) {
  return (__float_as_uint(value) + 0xFFFF) >> 16;
}

struct Quantising {
  rules::Rounded rounded;
  float step;
  float dot_centre;
};

/// @param out the vector's first sixteen; the next are `stride` apart
__device__ Quantising quantise_vector(const float* vector, int dim, const float* centre,
                                      bool centred, Sixteen* out, int stride) {
  float peak = 0;
  const float dot_centre = Team::of(dim, [&](int i, float chain) {
    peak = fmaxf(peak, fabsf(centred ? rules::sub(vector[i], centre[i]) : vector[i]));
    return rules::fma(vector[i], centre[i], chain);
  });
  const int step_bits = high_half_above(fmaxf(Team::highest(peak) / 127, kLeast)) << 16;
  const float step = __int_as_float(step_bits);
  // The squares are summed in a scale where the step is from 1 to 2.
  const float scale = rules::power_of_two(127 - (step_bits >> 23));
  const float scaled_step = step * scale;
  const float per_step = 1 / scaled_step;

  float squares = 0;
  float lost_squares = 0;
  for (int octet = Team::lane(); octet < 2 * sixteens_of(dim); octet += Team::kLanes) {
    float v[8];
    float c[8];
    load_octet(v, vector, 8 * octet, dim);
    load_octet(c, centre, 8 * octet, centred ? dim : 0);
    std::uint64_t bytes = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const float value = rules::mul(rules::sub(v[i], c[i]), scale);
      const int steps = __float2int_rn(value * per_step);
      const float lost = rules::fma(static_cast<float>(-steps), scaled_step, value);
      squares = rules::fma(value, value, squares);
      lost_squares = rules::fma(lost, lost, lost_squares);
      bytes |= std::uint64_t{static_cast<std::uint8_t>(steps)} << 8 * i;
    }
    reinterpret_cast<std::uint64_t*>(out + octet / 2 * stride)[octet % 2] = bytes;
  }
  const auto length_of = [=](float own_squares) {
    // More than the root of all the squares that can have underflowed.
    constexpr float kUnseen = 0x1p-64F;
    return fmaxf((rules::sqrt(Team::sum(own_squares)) + kUnseen) / scale, kLeast);
  };
  return {{length_of(squares), length_of(lost_squares)}, step, dot_centre};
}

__global__ void __launch_bounds__(kTeamBlockThreads)
    quantise_units_kernel(const QuantiseUnitsArgs args) {
  if (Team::index() >= args.count) return;
  const DeviceLayer& layer = args.layer;
  const std::int64_t unit = args.first + Team::index();
  const Quantising found =
      quantise_vector(layer.row(unit), layer.dim, args.units.centre, true,
                      args.units.values + sixteen_offset(unit, sixteens_of(layer.dim)), kScanTile);
  if (Team::lane() != 0) return;
  const bool live = layer.ceilings[unit] > -rules::infinity();
  args.units.measures[unit] = {live ? found.rounded.length : rules::not_a_number(),
                               high_half_above(found.step),
                               high_half_above(found.rounded.residual)};
}

__global__ void __launch_bounds__(kMaxScanRows* Team::kLanes)
    quantise_rows_kernel(const ScanArgs args) {
  const Contest& contest = args.direct.contest;
  const DeviceLayer& layer = contest.layer;
  const std::int64_t row = Team::index();
  if (thread_in_grid() == 0) contest.ledger->screened_rows += contest.rows.count;
  // A refused row counts as empty here, and the sift leaves it out.
  const bool whole = contest.rows.states[row] == RowState::whole;
  const Quantising found = quantise_vector(contest.rows.row(row), whole ? layer.dim : 0,
                                           args.units.centre, rules::centres_rows(layer.activation),
                                           args.row_values + row * sixteens_of(layer.dim), 1);
  ScannedRow& scanned = args.rows[row];
  for (int set = Team::lane(); set < kScanSets; set += Team::kLanes) {
    scanned.upper_ends[set] = rules::make_key(rules::infinity(), set);
  }
  if (Team::lane() != 0) return;
  scanned.bound =
      rules::Screening{layer.activation, layer.dim, args.units.frame->centre_length, 0}.row_bound(
          found.rounded, found.dot_centre);
  scanned.step = found.step;
  scanned.rescored = 0;
}

}  // namespace

void quantise_units(const Queue& queue, const QuantiseUnitsArgs& args) {
  launch(queue, quantise_units_kernel, Team::blocks_for(args.count), kTeamBlockThreads, args);
}

void quantise_rows(const Queue& queue, const ScanArgs& args) {
  launch(queue, quantise_rows_kernel, 1, args.direct.contest.rows.count * Team::kLanes, args);
}

}  // namespace cpn::gpu

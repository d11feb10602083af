// How a team converts, checks, normalises and scales one of a caller's rows.
#pragma once

#include "prepare.hpp"
#include "team.cuh"

namespace cpn::gpu {

struct PartSummary {
  float peak;  ///< as staged
  bool any_observed;
  bool any_missing;
  rules::Fault fault = rules::Fault::none;
  int col = 0;
};

__device__ inline void find_bad_value(const detail::Part& part, std::int64_t row, bool masked,
                                      PartSummary& summary) {
  const InputView& view = part.values;
  for (int first = 0; summary.fault == rules::Fault::none && first < view.cols();
       first += Team::kLanes) {
    const std::int64_t col = min(std::int64_t{first + Team::lane()}, view.cols() - 1);
    const float value = rules::with_element_type(view.dtype(), view.data(), [&](const auto* cells) {
      return rules::to_float(cells[row * view.row_stride() + col * view.col_stride()]);
    });
    const rules::Fault fault = rules::check_value(value, part.largest, masked);
    if (const unsigned lanes = Team::ballot(fault != rules::Fault::none)) {
      summary.col = first + __ffs(lanes) - 1;
      summary.fault =
          static_cast<rules::Fault>(Team::from(__ffs(lanes) - 1, static_cast<int>(fault)));
    }
  }
}

__device__ inline float scaled(float value, float scale) {
  return rules::is_nan(value) ? rules::not_a_number() : rules::mul(value, scale);
}

/// The peak of a row that suits 16-byte loads. It is NaN for any other, and for one that holds a
/// NaN.
__device__ inline float quick_peak(const float* x, int dim) {
  if (dim % 4 != 0 || !holds_quads(x)) return rules::not_a_number();
  unsigned peak = 0;
#pragma unroll 2
  for (int i = Team::lane(); i < dim / 4; i += Team::kLanes) {
    const float4 quad = reinterpret_cast<const float4*>(x)[i];
    peak = max(peak, max(max(rules::magnitude_bits(quad.x), rules::magnitude_bits(quad.y)),
                         max(rules::magnitude_bits(quad.z), rules::magnitude_bits(quad.w))));
  }
  return __uint_as_float(Team::highest(peak));
}

/// @param loaded whether `out` already holds the part, which is float32 and needs no scale
__device__ inline PartSummary stage_part(const detail::Part& part, std::int64_t row, bool masked,
                                         float* __restrict__ out, bool loaded) {
  const InputView& view = part.values;
  const auto dim = static_cast<int>(view.cols());
  const float scale = part.normalise ? 1.0F : part.scale;
  if (out == nullptr && !part.normalise && view.dtype() == DType::float32 &&
      view.col_stride() == 1) {
    const float peak =
        quick_peak(static_cast<const float*>(view.data()) + row * view.row_stride(), dim);
    if (peak <= part.largest) return {rules::mul(peak, part.scale), true, false};
  }
  int peak_bits = -1;
  bool missing = false;
  if (loaded) {
    const float peak = quick_peak(out, dim);
    if (peak <= part.largest) peak_bits = __float_as_int(peak);
    Team::sync();
  }
  if (peak_bits < 0) {
    rules::with_element_type(view.dtype(), view.data(), [&](const auto* __restrict__ cells) {
      cells += row * view.row_stride();
#pragma unroll(sizeof(*cells) <= 4 ? 8 : 2)
      for (int i = Team::lane(); i < dim; i += Team::kLanes) {
        const float value = rules::to_float(cells[i * view.col_stride()]);
        missing |= rules::is_nan(value);
        if (!rules::is_nan(value)) peak_bits = max(peak_bits, int(rules::magnitude_bits(value)));
        if (out != nullptr) out[i] = scaled(value, scale);
      }
    });
    peak_bits = Team::highest(peak_bits);
  }
  PartSummary summary = {.peak = __int_as_float(max(peak_bits, 0)),
                         .any_observed = peak_bits >= 0,
                         .any_missing = Team::ballot(missing) != 0};
  if (summary.peak > part.largest || (summary.any_missing && !masked)) {
    find_bad_value(part, row, masked, summary);
  } else if (part.normalise && peak_bits == 0) {
    summary.fault = rules::Fault::null_vector;
  } else if (part.normalise && summary.any_observed && out != nullptr) {
    const auto normalise = rules::normaliser<Team>(out, dim, summary.peak);
    for (int i = Team::lane(); i < dim; i += Team::kLanes) {
      out[i] = scaled(normalise(out[i]), part.scale);
    }
    summary.peak = normalise(summary.peak);
  }
  summary.peak = rules::mul(summary.peak, part.scale);
  return summary;
}

struct StagedRow {
  RowState state;
  float peak;
  int dim;
};

/// Stages a row at `out`, or only checks it if that is null. A bad one is entered in the ledger.
/// @param loaded whether `out` already holds the row, which is one float32 part with no scale
__device__ __forceinline__ StagedRow stage_row(const StageArgs& args, std::int64_t row, float* out,
                                               bool loaded = false) {
  const detail::Rows& rows = args.from.rows;
  detail::BadRow bad = {.row = args.from.first + row};
  PartSummary whole = {};
  int dim = 0;
#pragma unroll 1
  for (int p = 0; p < (rows.second.values.given() ? 2 : 1) && bad.fault == rules::Fault::none;
       ++p) {
    const detail::Part& part = p == 0 ? rows.first : rows.second;
    const std::int64_t* picks = args.from.picks[p];
    const PartSummary summary = stage_part(part, picks == nullptr ? row : picks[row], rows.masked,
                                           out == nullptr ? nullptr : out + dim, loaded);
    whole = {fmaxf(whole.peak, summary.peak), whole.any_observed || summary.any_observed,
             whole.any_missing || summary.any_missing};
    bad = {summary.fault, bad.row, p, summary.col};
    dim += static_cast<int>(part.values.cols());
  }
  if (bad.fault == rules::Fault::none && whole.any_observed &&
      rules::too_faint(args.activation, whole.peak, args.faint_limit)) {
    bad = {rules::Fault::too_faint, bad.row};
  }

  const RowState state = bad.fault != rules::Fault::none || !whole.any_observed ? RowState::absent
                         : whole.any_missing                                    ? RowState::partial
                                                                                : RowState::whole;
  if (Team::lane() == 0 && bad.fault != rules::Fault::none)
    atomicMax(&args.ledger->fault, encode(bad));
  return {state, whole.peak, dim};
}

}  // namespace cpn::gpu

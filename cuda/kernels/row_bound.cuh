// `rules::RowBound` for the fp16 screen: it takes one row between screened scores and deciding
// costs.
#pragma once

#include "round.cuh"
#include "search.hpp"

namespace cpn::gpu {

class RowBound {
 public:
  __device__ RowBound(const ScreenArgs& args, std::int64_t row)
      : activation_(args.contest.layer.activation) {
    const Frame frame = *args.units.frame;
    const RowMeasure measure = args.rounded.measures[row];
    const int dim = args.contest.layer.dim;
    const float unit_scale = scale_for(frame.peak);
    // Tensor cores align their terms to the largest and truncate. That costs this much of |a| |b|,
    // and as much of the bias from which the sum starts.
    const float accumulation = static_cast<float>(dim + 16) * 0x1p-22F;
    bound_ = rules::Screening{activation_, dim, frame.centre_length, accumulation}.row_bound(
        measure.rounded, measure.dot_centre);
    bound_.per_square += 1.02F * accumulation * rules::unit_bias(activation_, 1);
    widest_ = {__uint_as_float(frame.length), __uint_as_float(frame.residual)};
    row_length_ = measure.rounded.length;
    denormal_residual_ = rules::sqrt(static_cast<float>(dim)) * 0x1p-24F / unit_scale;
    score_per_cost_ = measure.scale * unit_scale / rules::product_factor(activation_);
    holds_ = measure.rounded.residual + widest_.residual < rules::infinity();
  }

  /// False if the row, or a unit, is beyond the range of fp16.
  __device__ bool holds() const { return holds_; }

  /// What a score stands for, give or take `error`.
  __device__ float estimate(float score) const { return bound_.offset + score / score_per_cost_; }

  /// The most by which an estimate is off, for a unit that costs at most `cost`.
  __device__ float error(float cost) const {
    if (activation_ != Activation::euclidean) return bound_.error(widest_);
    // A unit that near the row is not much longer than it, so outliers do not loosen the bound.
    const float reach = 1.02F * (row_length_ + rules::sqrt(fmaxf(cost, 0) + bound_.constant));
    return bound_.error({fminf(widest_.length, reach),
                         fminf(widest_.residual, 1.02F * 0x1p-11F * reach + denormal_residual_)});
  }

  /// The most that a unit can cost if it has at least this score.
  __device__ float highest_cost(float score) const {
    const float estimated = estimate(score - kUnderflow);
    float cost = rules::infinity();
#pragma unroll
    for (int refinement = 0; refinement < 3; ++refinement) cost = estimated + error(cost);
    return cost;
  }

  /// A score that every unit reaches if it costs at most `cost`. It falls as the cost rises.
  __device__ float bar(float cost) const {
    return fmaxf((cost + error(cost) - bound_.offset) * score_per_cost_ - kUnderflow, kLowestBar);
  }

 private:
  /// More than a score can lose by underflow in the frame's scale.
  static constexpr float kUnderflow = 0x1p-100F;

  Activation activation_;
  rules::RowBound bound_;
  rules::Rounded widest_;
  float row_length_;
  float denormal_residual_;
  float score_per_cost_;  ///< minus a power of two
  bool holds_;
};

}  // namespace cpn::gpu

#include "plain_loop.hpp"

namespace cpn::bench {
namespace {

/// A unit that is nearest to `x`.
std::int64_t find_winner(const PlainLayers& layers, const float* x) {
  float least[kBlockUnits];
  std::int32_t least_block[kBlockUnits] = {};
  for (float& distance : least) distance = __builtin_inff();
  for (std::int32_t block = 0; block < layers.blocks; ++block) {
    const float* weights = layers.instar + block * layers.dim * kBlockUnits;
    float sums[kBlockUnits] = {};
    for (std::int64_t i = 0; i < layers.dim; ++i, weights += kBlockUnits) {
#pragma omp simd
      for (std::int64_t lane = 0; lane < kBlockUnits; ++lane) {
        const float gap = x[i] - weights[lane];
        sums[lane] += gap * gap;
      }
    }
#pragma omp simd
    for (std::int64_t lane = 0; lane < kBlockUnits; ++lane) {
      least_block[lane] = sums[lane] < least[lane] ? block : least_block[lane];
      least[lane] = sums[lane] < least[lane] ? sums[lane] : least[lane];
    }
  }
  std::int64_t best = 0;
  for (std::int64_t lane = 1; lane < kBlockUnits; ++lane) {
    if (least[lane] < least[best]) best = lane;
  }
  return least_block[best] * kBlockUnits + best;
}

}  // namespace

double plain_online_epoch(const PlainLayers& layers, const float* x, const float* y,
                          std::int64_t rows, float rate) {
  double error = 0;
  for (std::int64_t row = 0; row < rows; ++row, x += layers.dim, y += layers.outputs) {
    const std::int64_t unit = find_winner(layers, x);
    float* w = layers.instar + unit / kBlockUnits * layers.dim * kBlockUnits + unit % kBlockUnits;
    float distance = 0;
    for (std::int64_t i = 0; i < layers.dim; ++i, w += kBlockUnits) {
      const float gap = x[i] - *w;
      distance += gap * gap;
      *w += rate * gap;
    }
    error += distance;
    float* v = layers.outstar + unit * layers.outputs;
    for (std::int64_t i = 0; i < layers.outputs; ++i) v[i] += rate * (y[i] - v[i]);
  }
  return error / static_cast<double>(rows);
}

}  // namespace cpn::bench

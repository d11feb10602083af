// The neighbourhood that learns with a map's winner.
#pragma once

#include "cpn/training.hpp"
#include "network/grid.hpp"
#include "network/summaries.hpp"

namespace cpn::detail {

/// The options' radius, or else the usual one for their map and neighbourhood.
Schedule radius_of(const TrainOptions& options);

/// A neighbourhood at one radius. Without a map, it is the winner alone.
class Neighbours {
 public:
  /// @param done the part of training that has passed, from 0 to 1
  Neighbours(const TrainOptions& options, double done);

  /// Valid while this lives.
  rules::Reach reach() const { return {grid_, weights_.empty() ? nullptr : weights_.data()}; }

  /// Turns each unit's mean into the weighted mean of all the rows that its neighbourhood won, and
  /// its count into whether there were any. Masked means need their `observed`.
  void spread(Means& means, int threads) const;

 private:
  struct Sweep;

  rules::Grid grid_;
  // The weight at a gap is down_[row] * across_[half] up to span_[row], and 0 beyond.
  std::vector<double> down_;
  std::vector<double> across_;
  std::vector<int> span_;
  std::vector<float> weights_;
};

}  // namespace cpn::detail

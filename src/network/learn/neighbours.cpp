#include "network/learn/neighbours.hpp"

#include <cmath>

#include "cpu/parallel.hpp"

namespace cpn::detail {
namespace {

/// A Gaussian ends at this many radii.
constexpr double kGaussianRadii = 4;
/// The columns that one task spreads.
constexpr int kColumns = 8;

/// For some columns, weighted sums of values and of the rows behind them.
struct Totals {
  double sums[kColumns] = {};
  double rows[kColumns] = {};

  void add(double weight, const Totals& other) {
    for (int c = 0; c < kColumns; ++c) {
      sums[c] += weight * other.sums[c];
      rows[c] += weight * other.rows[c];
    }
  }
};

}  // namespace

Schedule radius_of(const TrainOptions& options) {
  if (options.radius) return *options.radius;
  const Map& map = options.map;
  const double side = static_cast<double>(std::max(map.width, map.height));
  const double span = map.toroidal ? side / 2 : side;
  if (options.neighbourhood == Neighbourhood::bubble) return {Decay::linear, span / 2, 0};
  // At the end a neighbour's row weighs 0.4% of a unit's own, which only moves units that won none.
  constexpr double kLast = 0.3;
  return {Decay::exponential, std::max(0.4 * span, kLast), kLast};
}

Neighbours::Neighbours(const TrainOptions& options, double done) {
  if (!options.map.given()) return;
  grid_ = grid_of(options.map);
  const double radius = radius_of(options).at(done);
  const bool bubble = options.neighbourhood == Neighbourhood::bubble;
  const double limit = bubble ? radius : kGaussianRadii * radius;
  const auto reached = [&](rules::Cell gap) { return grid_.squared(gap) <= limit * limit; };
  const auto weight = [&](rules::Cell gap) {
    const double squared = grid_.squared(gap);
    return bubble || squared == 0 ? 1 : std::exp(-squared / (2 * radius * radius));
  };

  const int halves = 2 * grid_.width;
  for (int half = 0; half < halves && reached({0, half}); ++half) {
    across_.push_back(weight({0, half}));
  }
  weights_.resize(std::int64_t{grid_.height} * halves);
  for (int row = 0; row < grid_.height && reached({row, 0}); ++row) {
    down_.push_back(weight({row, 0}));
    int half = 0;
    for (; half < halves && reached({row, half}); ++half) {
      weights_[std::int64_t{row} * halves + half] = static_cast<float>(down_[row] * across_[half]);
    }
    span_.push_back(half - 1);
  }
}

/// Adds one row of the map at a time to all that it reaches. The row is spread sideways only once,
/// ever wider from the farthest rows to itself, so the work goes by the radius and not its square.
struct Neighbours::Sweep {
  const Neighbours& shape;
  const rules::Grid& grid = shape.grid_;
  std::vector<Totals> source = std::vector<Totals>(grid.width);
  std::vector<Totals> sideways = {};  ///< for each half column
  std::vector<Totals> totals = std::vector<Totals>(std::int64_t{grid.width} * grid.height);

  void add_source(int row) {
    sideways.assign(std::int64_t{2} * grid.width, {});
    int width = -1;
    for (int gap = static_cast<int>(shape.span_.size()); gap-- > 0;) {
      while (width < shape.span_[gap]) widen(row, ++width);
      both_ways(row, gap, grid.height, [&](int target) {
        for (int column = 0; column < grid.width; ++column) {
          totals[target * grid.width + column].add(shape.down_[gap],
                                                   sideways[grid.cell(target, column).half]);
        }
      });
    }
  }

  void widen(int row, int gap) {
    if (!grid.hexagonal && gap % 2 != 0) return;
    for (int column = 0; column < grid.width; ++column) {
      both_ways(grid.cell(row, column).half, gap, 2 * grid.width,
                [&](int half) { sideways[half].add(shape.across_[gap], source[column]); });
    }
  }

  /// Visits the indices below `count` that are `gap` from `index`.
  template <class Visit>
  void both_ways(int index, int gap, int count, Visit visit) const {
    if (grid.toroidal && 2 * gap > count) return;
    if (grid.toroidal || index + gap < count) visit((index + gap) % count);
    if (gap == 0 || (grid.toroidal ? 2 * gap == count : index < gap)) return;
    visit((index - gap + count) % count);
  }
};

void Neighbours::spread(Means& means, int threads) const {
  if (weights_.empty()) return;
  const MatrixView<float> values = means.values.overwrite();
  const std::int64_t tasks = cpu::ceil_div(values.cols(), kColumns);
  const double cycles = 4.0 * values.rows() * values.cols() * std::ssize(across_);
  cpu::parallel_for(cpu::threads_for(cycles, threads), tasks, [&](std::int64_t task, int) {
    const std::int64_t first = task * kColumns;
    const MatrixView<float> some =
        values.columns(first, std::min<std::int64_t>(kColumns, values.cols() - first));
    Sweep sweep = {*this};
    for (int row = 0, unit = 0; row < grid_.height; ++row) {
      for (Totals& source : sweep.source) {
        for (int c = 0; c < some.cols(); ++c) {
          source.rows[c] = static_cast<double>(
              means.observed.empty() ? means.counts[unit]
                                     : means.observed[unit * values.cols() + first + c]);
          source.sums[c] = source.rows[c] > 0 ? source.rows[c] * some(unit, c) : 0;
        }
        ++unit;
      }
      sweep.add_source(row);
    }
    for (std::int64_t unit = 0; unit < some.rows(); ++unit) {
      const Totals& total = sweep.totals[unit];
      for (int c = 0; c < some.cols(); ++c) {
        some(unit, c) = total.rows[c] > 0 ? static_cast<float>(total.sums[c] / total.rows[c])
                                          : rules::not_a_number();
      }
    }
  });
  for (std::int64_t unit = 0; unit < values.rows(); ++unit) {
    means.counts[unit] = std::all_of(values.row(unit), values.row(unit + 1), rules::kIsNan) ? 0 : 1;
  }
}

}  // namespace cpn::detail

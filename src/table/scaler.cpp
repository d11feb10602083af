#include "table/scaler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "table/blocks.hpp"

namespace cpn::detail {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Of the observed values in each column.
struct Extent {
  explicit Extent(std::int64_t cols)
      : count(cols), sum(cols), least(cols, kInfinity), most(cols, -kInfinity) {}

  void add(const float* row) {
    for (std::size_t c = 0; c < sum.size(); ++c) {
      const double value = row[c];
      count[c] += std::isnan(value) ? 0 : 1;
      sum[c] += std::isnan(value) ? 0 : value;
      least[c] = value < least[c] ? value : least[c];
      most[c] = value > most[c] ? value : most[c];
    }
  }

  void merge(const Extent& other) {
    for (std::size_t c = 0; c < sum.size(); ++c) {
      count[c] += other.count[c];
      sum[c] += other.sum[c];
      least[c] = std::min(least[c], other.least[c]);
      most[c] = std::max(most[c], other.most[c]);
    }
  }

  std::vector<double> count, sum, least, most;
};

/// Squared deviations of the observed values in each column.
struct Squares {
  void add(const float* row) {
    for (std::size_t c = 0; c < sum.size(); ++c) {
      const double deviation = row[c] - mean[c];
      sum[c] += std::isnan(deviation) ? 0 : deviation * deviation;
    }
  }

  void merge(const Squares& other) {
    for (std::size_t c = 0; c < sum.size(); ++c) sum[c] += other.sum[c];
  }

  const double* mean;
  std::vector<double> sum;
};

/// Adds each block of rows to a copy of `empty`, and merges those in order.
template <class Summary>
Summary summarise(MatrixView<const float> rows, int threads, Summary empty) {
  std::vector<Summary> blocks(cpu::ceil_div(rows.rows(), kBlockRows), empty);
  for_each_block(rows.rows(), rows.cols(), threads, [&](std::int64_t first, std::int64_t count) {
    for (std::int64_t r = first; r < first + count; ++r)
      blocks[first / kBlockRows].add(rows.row(r));
  });
  for (const Summary& block : blocks) empty.merge(block);
  return empty;
}

/// Whether most of the columns that vary reach both ends of one scale.
bool share_a_scale(const Extent& extent) {
  constexpr std::int64_t kBeyondChance = 8;
  std::map<std::pair<double, double>, std::int64_t> columns;
  std::int64_t most = 0;
  std::int64_t varying = 0;
  for (std::size_t c = 0; c < extent.sum.size(); ++c) {
    if (extent.least[c] >= extent.most[c]) continue;
    ++varying;
    most = std::max(most, ++columns[{extent.least[c], extent.most[c]}]);
  }
  return most >= kBeyondChance && 2 * most > varying;
}

/// A flat row becomes 0.
void standardise(std::span<float> row) {
  double count = 0;
  double sum = 0;
  for (const float value : row) {
    count += std::isnan(value) ? 0 : 1;
    sum += std::isnan(value) ? 0 : value;
  }
  const double mean = sum / count;
  double squares = 0;
  for (const float value : row) squares += std::isnan(value) ? 0 : (value - mean) * (value - mean);
  const double deviation = squares > 0 ? std::sqrt(squares / (count - 1)) : 1;
  for (float& value : row) value = static_cast<float>((value - mean) / deviation);
}

}  // namespace

Scaler Scaler::identity(std::int64_t cols) {
  return {Scaling::none, std::vector<double>(cols, 0), std::vector<double>(cols, 1)};
}

Scaler Scaler::fit(Scaling kind, MatrixView<const float> rows, int threads) {
  const Extent extent = summarise(rows, threads, Extent(rows.cols()));
  if (kind == Scaling::automatic) kind = share_a_scale(extent) ? Scaling::range : Scaling::standard;
  Scaler scaler = identity(rows.cols());
  scaler.kind = kind;
  for (std::int64_t c = 0; c < rows.cols(); ++c) {
    const bool varies = extent.least[c] < extent.most[c];
    if (extent.count[c] == 0) {
      scaler.centre[c] = std::numeric_limits<double>::quiet_NaN();
    } else if (kind == Scaling::standard || kind == Scaling::range) {
      const bool by_mean = varies && kind == Scaling::standard;
      scaler.centre[c] = by_mean ? extent.sum[c] / extent.count[c] : extent.least[c];
      if (varies) scaler.spread[c] = extent.most[c] - extent.least[c];
    }
  }
  if (kind != Scaling::standard) return scaler;

  const Squares squares =
      summarise(rows, threads, Squares{scaler.centre.data(), std::vector<double>(rows.cols())});
  for (std::int64_t c = 0; c < rows.cols(); ++c) {
    if (squares.sum[c] > 0) scaler.spread[c] = std::sqrt(squares.sum[c] / (extent.count[c] - 1));
  }
  return scaler;
}

void Scaler::apply(MatrixView<float> rows) const {
  for (std::int64_t r = 0; r < rows.rows(); ++r) {
    const std::span row(rows.row(r), centre.size());
    for (std::size_t c = 0; c < row.size(); ++c) {
      row[c] = static_cast<float>((row[c] - centre[c]) / spread[c]);
    }
    if (kind == Scaling::snv) standardise(row);
  }
}

void Scaler::undo(MatrixView<float> rows) const {
  for (std::int64_t r = 0; r < rows.rows(); ++r) {
    const std::span row(rows.row(r), centre.size());
    for (std::size_t c = 0; c < row.size(); ++c) {
      row[c] = static_cast<float>(row[c] * spread[c] + centre[c]);
    }
  }
}

}  // namespace cpn::detail

#include "table/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/parallel.hpp"
#include "cpu/primitives.hpp"
#include "rules/shares.hpp"
#include "table/blocks.hpp"

namespace cpn::detail {
namespace {

/// These put the coverage within about 1% of what is asked for.
constexpr std::int64_t kMostRows = 2048;
constexpr std::array kTriedKs = {1, 2, 3, 5, 8, 12, 16};
/// Leaves the largest of those after a row's own unit and some copies of it are left out.
constexpr std::int64_t kNearest = 24;
/// With less of a unit due to other rows, where it would be without this one is mostly noise.
constexpr double kLeastOthers = 0.1;
/// Where shares cannot be tried out, as under `cosine` and `dot`.
constexpr std::int64_t kUsualK = 3;

/// Training rows from all over the table, and their places among the units.
struct Probes {
  Matrix<float> x;
  Matrix<float> y;  ///< [rows, outputs], with a class as its scores
  std::vector<std::int32_t> observed;
  Winners nearest = {};
  Matrix<std::int32_t> own = {};  ///< [rows, 1] the unit that each has taught
};

Probes draw_probes(Context& context, const Network& network, const Cells& x,
                   MatrixView<const float> y) {
  const std::int64_t rows = std::min(x.rows(), kMostRows);
  Probes probes = {Matrix<float>(rows, network.inputs()),
                   Matrix<float>(y.given() ? rows : 0, network.outputs()),
                   std::vector<std::int32_t>(rows)};
  for (std::int64_t r = 0; r < rows; ++r) {
    const std::int64_t row = sampled_row(r, rows, x.rows());
    std::copy_n(x.view().row(row), network.inputs(), probes.x.row(r));
    probes.observed[r] = x.observed()[row];
    if (!network.classes().empty()) {
      probes.y(r, static_cast<std::int64_t>(y(row, 0))) = 1;
    } else if (y.given()) {
      std::copy_n(y.row(row), y.cols(), probes.y.row(r));
    }
  }
  probes.nearest = network.winners(
      context, probes.x, {.k = std::min(kNearest, network.units()), .missing = x.missing()});
  probes.own = Matrix<std::int32_t>(probes.nearest.units.view().columns(0, 1));
  if (network.full()) {
    network.recall_into(context, {probes.x, probes.y}, {.units = probes.own},
                        {.missing = Missing::mask});
  }
  return probes;
}

/// The part that one row has in each unit's mean.
class Influence {
 public:
  Influence(const Network& network, const rules::Reach& reach)
      : reach_(reach), rows_(network.units()) {
    for (std::int32_t winner = 0; winner < network.units(); ++winner) {
      const auto wins = static_cast<double>(network.wins()[winner]);
      if (wins > 0)
        reach.around(winner, [&](int unit, float weight) { rows_[unit] += weight * wins; });
    }
  }

  double of(std::int32_t winner, std::int32_t unit) const {
    if (winner < 0 || rows_[unit] == 0) return 0;
    if (reach_.weights == nullptr) return unit == winner ? 1 / rows_[unit] : 0;
    const rules::Grid& grid = reach_.grid;
    return reach_.weight(grid.gap(grid.cell(winner), grid.cell(unit))) / rows_[unit];
  }

 private:
  rules::Reach reach_;
  std::vector<double> rows_;  ///< weighted, that each unit is the mean of
};

/// A unit as it would be without one row.
struct Neighbour {
  float distance;
  std::int32_t unit;
  float stretch;  ///< the factor on its way from the row, in x and in y

  auto operator<=>(const Neighbour&) const = default;
};

/// Nearest first.
std::vector<Neighbour> neighbours_of(const Network& network, const Influence& influence,
                                     const Probes& probes, std::int64_t row) {
  // A mean of copies of the row can come back from its scaling a few roundings away.
  const float* x = probes.x.row(row);
  const auto is_row = [&](const float* w) {
    return std::equal(x, x + probes.x.cols(), w, [](float value, float weight) {
      return !(std::abs(value - weight) > 0x1p-21F * std::abs(value));
    });
  };
  std::vector<Neighbour> neighbours;
  for (std::int64_t place = 0; place < probes.nearest.units.cols(); ++place) {
    const std::int32_t unit = probes.nearest.units(row, place);
    if (unit < 0 || is_row(network.instar().row(unit))) continue;
    const double others = 1 - influence.of(probes.own(row, 0), unit);
    if (others < kLeastOthers) continue;
    // A mean moves by 1 / others, but then loses the rows nearest to this one, and moves on. The
    // half power for that is empirical: without it, new rows fall short of the coverage.
    const auto stretch = static_cast<float>(1 / (others * std::sqrt(others)));
    const float score = probes.nearest.scores(row, place);
    neighbours.push_back(
        {stretch * distance_to(network, x, probes.observed[row], unit, score), unit, stretch});
  }
  std::ranges::sort(neighbours);
  return neighbours;
}

/// How many of a row's first neighbours look like repeated measurements of it: they are few, and
/// far nearer than the rest. Those that make up a whole class stay, since new rows of that
/// class will be as near.
std::int64_t replicates_in(std::span<const Neighbour> neighbours, const Network& network,
                           const float* y) {
  constexpr float kLeap = 4;
  constexpr std::int64_t kMostReplicates = 9;
  std::int64_t count =
      std::min({kMostReplicates, network.units() / 10, std::ssize(neighbours) - 1});
  while (count > 0 && neighbours[count].distance <= kLeap * neighbours[count - 1].distance) --count;
  if (count <= 0) return 0;
  if (network.classes().empty()) return count;
  const std::int64_t label = std::max_element(y, y + network.outputs()) - y;
  const auto same_class = [&](const Neighbour& n) {
    return network.outstar()(n.unit, label) > 0.5;
  };
  return std::ranges::any_of(neighbours.subspan(count), same_class) ? count : 0;
}

/// A new sample has no replicates in the table. Chance gives at most a third of the rows such a
/// leap, in one dimension, and fewer in more; so it takes most rows to show replicates.
void drop_replicates(const Network& network, const Probes& probes,
                     std::vector<std::vector<Neighbour>>& neighbours) {
  std::vector<std::int64_t> counts(neighbours.size());
  for (std::int64_t row = 0; row < std::ssize(counts); ++row) {
    const float* y = network.classes().empty() ? nullptr : probes.y.row(row);
    counts[row] = replicates_in(neighbours[row], network, y);
  }
  if (2 * std::ranges::count(counts, 0) >= std::ssize(counts)) return;
  for (std::size_t row = 0; row < counts.size(); ++row) {
    neighbours[row].erase(neighbours[row].begin(), neighbours[row].begin() + counts[row]);
  }
}

/// The value that a new one stays within with probability `share`, or else the greatest.
template <class T, class Order>
T bound_of(std::vector<T> values, double share, Order order) {
  const auto rank = static_cast<std::size_t>(std::ceil(share * (values.size() + 1)));
  const auto bound = values.begin() + (std::min(rank, values.size()) - 1);
  std::nth_element(values.begin(), bound, values.end(), order);
  return *bound;
}

Domain domain_of(const Probes& probes, const std::vector<std::vector<Neighbour>>& neighbours,
                 double coverage) {
  std::vector<float> distances(neighbours.size());
  std::ranges::transform(neighbours, distances.begin(),
                         [](const auto& near) { return near.empty() ? 0 : near[0].distance; });
  // A few cells are near some unit whatever the others would be, so they show nothing.
  const std::int64_t usual = bound_of(probes.observed, coverage, std::greater());
  return {bound_of(distances, coverage, std::less()), std::min(usual, (probes.x.cols() + 1) / 2)};
}

struct Trial {
  int k;
  Blend blend;
};

/// Predicts rows from their neighbours in each of several ways.
class Rehearsal {
 public:
  Rehearsal(const Network& network, const Probes& probes, std::span<const Trial> trials)
      : network_(network),
        probes_(probes),
        trials_(trials),
        weights_(
            Scaler::fit(network.classes().empty() ? Scaling::standard : Scaling::none, probes.y, 1)
                .spread) {
    for (double& weight : weights_) weight = 1 / (weight * weight);
  }

  /// Writes each trial's squared error, in which targets of any scale weigh alike.
  void run(std::int64_t row, std::span<const Neighbour> neighbours, double* errors) const {
    const int most = std::min<int>(kTriedKs.back(), std::ssize(neighbours));
    if (most == 0) return;
    const std::vector<double> gram = gram_of(row, neighbours.first(most));
    std::vector<double> scratch(rules::share_scratch(Blend::barycentric, most));
    std::vector<float> shares(most);
    for (const Trial& trial : trials_) {
      const int k = std::min(trial.k, most);
      if (trial.blend == Blend::barycentric) {
        std::copy_n(gram.begin(), k * (k + 1) / 2, scratch.begin());
        rules::barycentric_shares(scratch.data(), k, shares.data());
      } else {
        for (int j = 0; j < k; ++j) shares[j] = neighbours[j].distance * neighbours[j].distance;
        rules::inverse_distance_shares(shares[0], k, shares.data());
      }
      *errors++ = error_of(row, neighbours.first(k), shares.data());
    }
  }

 private:
  /// The lower triangle of the products of the neighbours' ways from the row.
  std::vector<double> gram_of(std::int64_t row, std::span<const Neighbour> neighbours) const {
    const auto dim = static_cast<int>(network_.inputs());
    const float* x = probes_.x.row(row);
    // Row 0 stays null.
    Matrix<float> ways(std::ssize(neighbours) + 1, dim);
    std::vector<double> squares(ways.rows());
    std::vector<double> gram;
    for (std::int64_t a = 1; a < ways.rows(); ++a) {
      const Neighbour& neighbour = neighbours[a - 1];
      const float* w = network_.instar().row(neighbour.unit);
      float* const way = ways.row(a);
      for (int i = 0; i < dim; ++i) way[i] = rules::observed(x[i], w[i] - x[i]) * neighbour.stretch;
      squares[a] = cpu::squared_distance(way, ways.row(0), dim);
      for (std::int64_t b = 1; b <= a; ++b) {
        gram.push_back((squares[a] + squares[b] - cpu::squared_distance(way, ways.row(b), dim)) /
                       2);
      }
    }
    return gram;
  }

  double error_of(std::int64_t row, std::span<const Neighbour> neighbours,
                  const float* shares) const {
    const MatrixView<const float> outstar = network_.outstar();
    const bool classes = !network_.classes().empty();
    double error = 0;
    for (std::int64_t c = 0; c < outstar.cols(); ++c) {
      const double truth = probes_.y(row, c);
      if (std::isnan(truth)) continue;
      double miss = 0;
      for (std::size_t j = 0; j < neighbours.size(); ++j) {
        miss += shares[j] * neighbours[j].stretch * (outstar(neighbours[j].unit, c) - truth);
      }
      if (classes) miss = rules::clip_class_score(static_cast<float>(truth + miss)) - truth;
      error += weights_[c] * miss * miss;
    }
    return error;
  }

  const Network& network_;
  const Probes& probes_;
  std::span<const Trial> trials_;
  std::vector<double> weights_;
};

/// Of equals, the first: the simpler blend and the fewer winners.
Trial best_trial(const Network& network, const Probes& probes,
                 const std::vector<std::vector<Neighbour>>& neighbours, Blend asked, int threads) {
  std::vector<Trial> trials;
  for (const Blend blend : {Blend::inverse_distance, Blend::barycentric}) {
    if (asked != Blend::automatic && asked != blend) continue;
    for (const int k : kTriedKs) trials.push_back({k, blend});
  }
  const Rehearsal rehearsal(network, probes, trials);
  Matrix<double> errors(probes.x.rows(), std::ssize(trials));
  const double cycles = 1e4 * errors.rows();
  cpu::parallel_for(cpu::threads_for(cycles, threads), errors.rows(), [&](std::int64_t row, int) {
    rehearsal.run(row, neighbours[row], errors.row(row));
  });
  std::vector<double> totals(trials.size());
  for (std::int64_t row = 0; row < errors.rows(); ++row) {
    for (std::size_t t = 0; t < totals.size(); ++t) totals[t] += errors(row, t);
  }
  return trials[std::ranges::min_element(totals) - totals.begin()];
}

}  // namespace

float distance_to(const Network& network, const float* row, std::int64_t observed,
                  std::int32_t unit, float score) {
  const auto dim = static_cast<int>(network.inputs());
  if (network.activation() == Activation::cosine) return std::sqrt(std::max(2 - 2 * score, 0.0F));
  const double squares = network.activation() == Activation::euclidean
                             ? score
                             : cpu::squared_distance(row, network.instar().row(unit), dim);
  return static_cast<float>(std::sqrt(squares * dim / observed));
}

void calibrate(Context& context, const Cells& x, MatrixView<const float> y,
               const rules::Reach& reach, const TableOptions& options, Fitted& model) {
  const Network& network = model.network;
  const Probes probes = draw_probes(context, network, x, y);
  const Influence influence(network, reach);
  std::vector<std::vector<Neighbour>> neighbours(probes.x.rows());
  for (std::int64_t row = 0; row < probes.x.rows(); ++row) {
    neighbours[row] = neighbours_of(network, influence, probes, row);
  }
  drop_replicates(network, probes, neighbours);
  model.domain = domain_of(probes, neighbours, options.coverage);

  const bool dot = network.activation() == Activation::dot;
  const Blend usual = dot ? Blend::proportional : Blend::inverse_distance;
  model.blend = options.blend == Blend::automatic ? usual : options.blend;
  model.k = options.k.value_or(y.given() ? kUsualK : 1);
  if (!options.k && y.given() && network.activation() == Activation::euclidean) {
    const Trial best = best_trial(network, probes, neighbours, options.blend, context.threads());
    model.k = best.k;
    model.blend = best.blend;
  }
  model.k = std::min(model.k, network.live_units());
}

}  // namespace cpn::detail

// The layers, joined up, settle on what the digital network computes.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "cpn/cpn.hpp"
#include "cpn/dynamics.hpp"

namespace cpn::dynamics {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

constexpr std::int64_t kUnits = 6;
constexpr std::int64_t kInputs = 8;
constexpr std::int64_t kOutputs = 3;
constexpr std::int64_t kRows = 24;
constexpr CompetitionConstants kField = {.decay = 0.1, .ceiling = 4};

/// Within what float32 rounds away.
auto near(const Vector& expected) { return Pointwise(DoubleNear(2e-6), expected); }

Vector row_of(MatrixView<const float> values, std::int64_t row) {
  return {values.row(row), values.row(row) + values.cols()};
}

/// Values in (0, 1), since activities are not negative.
Matrix<float> patterns(std::int64_t rows, std::int64_t cols, unsigned seed) {
  std::mt19937 engine(seed);
  Matrix<float> values(rows, cols);
  for (float& value : values.values()) value = static_cast<float>(engine() % 999 + 1) / 1000;
  return values;
}

/// Shows `input` to the input layer and the instars, and then lets the competition run on alone.
/// Returns each hidden unit's share of the activity that remains.
Vector compete(const std::vector<Vector>& instars, const Vector& input, const Signal& signal) {
  const Vector x = evolve(input_layer(input), Vector(input.size()), 10);
  Vector net;
  for (const Vector& w : instars)
    net.push_back(std::inner_product(w.begin(), w.end(), x.begin(), 0.0));
  const Vector rest(net.size());
  const Vector excitation = evolve(instar_output(net), rest, 10);
  const Vector shown = evolve(competition(excitation, signal, kField), rest, 10);
  Vector z = evolve(competition(rest, signal, kField), shown, 40);
  const double total = std::accumulate(z.begin(), z.end(), 0.0);
  for (double& share : z) share = std::max(share / total, 0.0);
  return z;
}

/// What the outstars, driven by `z` and given no training input, put out together.
Vector answer(const std::vector<Vector>& outstars, const Vector& z) {
  Vector y(kOutputs);
  for (std::size_t unit = 0; unit < z.size(); ++unit) {
    const Vector part = evolve(outstar_output(outstars[unit], z[unit]), Vector(kOutputs), 20);
    std::ranges::transform(y, part, y.begin(), std::plus());
  }
  return y;
}

std::vector<Vector> rows_of(MatrixView<const float> values) {
  std::vector<Vector> rows(values.rows());
  for (std::int64_t row = 0; row < values.rows(); ++row) rows[row] = row_of(values, row);
  return rows;
}

class Settling : public testing::Test {
 protected:
  Context context{{.device = "cpu"}};
  const Matrix<float> x = patterns(kRows, kInputs, 1);
  const Matrix<float> y = patterns(kRows, kOutputs, 2);
  const Network stored =
      Network::store(context, patterns(kUnits, kInputs, 3), patterns(kUnits, kOutputs, 4),
                     {.activation = Activation::cosine});
  std::vector<Vector> instars = rows_of(stored.instar());
  std::vector<Vector> outstars = rows_of(stored.outstar());

  /// Runs one online epoch digitally and by `learn(system, weights, rate)`, and compares them.
  template <class Learn>
  void expect_the_online_rule(Learn learn) {
    const double alpha = 0.25, beta = 0.125;
    const Network trained = Network::train(context, x, y,
                                           {.activation = Activation::dot,
                                            .rule = Rule::online,
                                            .epochs = 1,
                                            .initial_instar = stored.instar(),
                                            .initial_outstar = stored.outstar(),
                                            .alpha = alpha,
                                            .beta = beta,
                                            .together = true,
                                            .shuffle = false});
    for (std::int64_t row = 0; row < kRows; ++row) {
      const Vector z = compete(instars, row_of(x, row), quadratic_signal());
      const auto winner = std::ranges::max_element(z) - z.begin();
      instars[winner] = learn(gated_instar(row_of(x, row)), instars[winner], alpha);
      outstars[winner] = learn(outstar_weights(row_of(y, row), z[winner]), outstars[winner], beta);
    }
    for (std::int32_t unit = 0; unit < kUnits; ++unit) {
      EXPECT_THAT(row_of(trained.instar(), unit), near(instars[unit]));
      EXPECT_THAT(row_of(trained.outstar(), unit), near(outstars[unit]));
    }
  }
};

TEST_F(Settling, AQuadraticSignalGivesTheWinnerAndItsOutput) {
  const Winners winners = stored.winners(context, x);
  const Matrix<float> recalled = stored.recall(context, x);
  for (std::int64_t row = 0; row < kRows; ++row) {
    const Vector z = compete(instars, row_of(x, row), quadratic_signal());
    Vector one_winner(kUnits);
    one_winner[winners.units(row, 0)] = 1;
    EXPECT_THAT(z, near(one_winner));
    EXPECT_THAT(answer(outstars, z), near(row_of(recalled, row)));
  }
}

TEST_F(Settling, ALinearSignalGivesTheProportionalBlendOfAllUnits) {
  const Matrix<float> recalled =
      stored.recall(context, x, {.k = kUnits, .blend = Blend::proportional});
  for (std::int64_t row = 0; row < kRows; ++row) {
    const Vector z = compete(instars, row_of(x, row), linear_signal());
    EXPECT_THAT(answer(outstars, z), near(row_of(recalled, row)));
  }
}

TEST_F(Settling, AnEulerStepOfTheWeightsIsTheOnlineRule) {
  expect_the_online_rule([](const System& system, Vector weights, double rate) {
    const Vector change = system.rate(weights);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] += rate * change[i];
    return weights;
  });
}

TEST_F(Settling, ShowingEachRowForALimitedTimeIsTheOnlineRule) {
  expect_the_online_rule([](const System& system, const Vector& weights, double rate) {
    return evolve(system, weights, -std::log(1 - rate));
  });
}

}  // namespace
}  // namespace cpn::dynamics

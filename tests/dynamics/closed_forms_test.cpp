// Each layer against the solution of its equation.

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "cpn/dynamics.hpp"
#include "cpn/error.hpp"

namespace cpn::dynamics {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;
using testing::Pointwise;

// Long enough for every transient below to fall under the tolerance.
constexpr double kLong = 400;
constexpr double kTolerance = 1e-8;

auto near(const Vector& expected) { return Pointwise(DoubleNear(kTolerance), expected); }

Vector times(double factor, Vector values) {
  for (double& value : values) value *= factor;
  return values;
}

double sum(const Vector& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

TEST(InputLayer, RisesToThePatternWhateverTheIntensity) {
  const double a = 0.5, b = 2;
  const Vector pattern = {0.1, 0.2, 0.3, 0.4};
  for (const double intensity : {0.01, 1.0, 1e6}) {
    const System layer = input_layer(times(intensity, pattern), {.decay = a, .ceiling = b});
    const Vector settled = times(b * intensity / (a + intensity), pattern);
    for (const double lifetimes : {0.3, 2.0, 40.0}) {
      EXPECT_THAT(evolve(layer, Vector(4), lifetimes / (a + intensity)),
                  near(times(1 - std::exp(-lifetimes), settled)));
    }
  }
}

TEST(InputLayer, DecaysAtRateAWithoutInput) {
  const Vector start = {0.2, 0.7};
  EXPECT_THAT(evolve(input_layer({0, 0}, {.decay = 0.5}), start, 3),
              near(times(std::exp(-1.5), start)));
}

TEST(InputLayer, AFloorSuppressesWeakInputs) {
  const double a = 1, b = 3, c = 1, intensity = 10;
  const Vector pattern = {0.1, 0.25, 0.65};  // Below, at and above C / (B + C).
  Vector expected;
  for (const double share : pattern) {
    expected.push_back((b + c) * intensity / (a + intensity) * (share - c / (b + c)));
  }
  const Vector x = evolve(input_layer(times(intensity, pattern), {a, b, c}), Vector(3), 10);
  EXPECT_THAT(x, near(expected));
  EXPECT_THAT(x, ElementsAre(Lt(0), DoubleNear(0, kTolerance), Gt(0)));
}

TEST(InstarOutput, RisesAndFallsExponentially) {
  const double a = 2, b = 3;
  const Vector net = {0.8, -0.25};
  for (const double t : {0.0, 0.1, 1.0, 20.0}) {
    EXPECT_THAT(evolve(instar_output(net, {a, b}), Vector(2), t),
                near(times(b / a * (1 - std::exp(-a * t)), net)));
    EXPECT_THAT(evolve(instar_output({0, 0}, {a, b}), net, t), near(times(std::exp(-a * t), net)));
  }
}

// Across the input, w decays. Along it, a (w . I) + c y is conserved until the two are equal.
TEST(HebbianInstar, AlignsWithTheInput) {
  const double a = 9, c = 1;
  const double length = a * 0.6 / (a + c);
  EXPECT_THAT(evolve(hebbian_instar({0.6, 0.8}, {c, c}, {a, a}), {1, 0, 0}, 40),
              near({0.6 * length, 0.8 * length, length}));
}

TEST(HebbianInstar, ForgetsWithoutInput) {
  EXPECT_THAT(evolve(hebbian_instar({0, 0}, {.decay = 2}), {0.6, 0.8, 0}, 1),
              near(times(std::exp(-2), {0.6, 0.8, 0})));
}

TEST(GatedInstar, ApproachesTheInputTimesDOverC) {
  const double c = 2, left = std::exp(-c * 0.4);
  EXPECT_THAT(evolve(gated_instar({0.6, 0.8}, {c, c}), {1, 0}, 0.4),
              near({0.6 + 0.4 * left, 0.8 - 0.8 * left}));
  EXPECT_THAT(evolve(gated_instar({0.6, 0.8}, {c, c}), {1, 0}, 20), near({0.6, 0.8}));
  EXPECT_THAT(evolve(gated_instar({0.6, 0.8}, {c, 3 * c}), {1, 0}, 20), near({1.8, 2.4}));
}

TEST(GatedInstar, KeepsItsWeightsUnlessTheNetInputIsPositive) {
  for (const Vector& input : {Vector{0, 0}, Vector{0, 1}, Vector{-1, 0}}) {
    EXPECT_THAT(evolve(gated_instar(input), {1, 0}, kLong), ElementsAre(1, 0));
  }
}

TEST(Competition, ALinearSignalRegistersThePatternAndThenStoresIt) {
  const double a = 0.25, b = 2, intensity = 3;
  const Vector pattern = {0.1, 0.5, 0.15, 0.25};
  const Vector shown =
      evolve(competition(times(intensity, pattern), linear_signal(), {a, b}), Vector(4), 40);
  // The total is the positive root of -A x + (B - x)(x + intensity).
  const double half = (b - a - intensity) / 2;
  EXPECT_THAT(shown, near(times(half + std::sqrt(half * half + b * intensity), pattern)));

  EXPECT_THAT(evolve(competition(Vector(4), linear_signal(), {a, b}), shown, 40),
              near(times(b - a, pattern)));
}

TEST(Competition, ALinearSignalStoresNothingIfDecayExceedsTheCeiling) {
  EXPECT_THAT(evolve(competition({0, 0}, linear_signal(), {2, 1}), {0.3, 0.6}, 40), near({0, 0}));
}

TEST(Competition, AQuadraticSignalLeavesOneWinner) {
  const double a = 0.1, b = 2;
  const Vector shown =
      evolve(competition({0.2, 0.9, 0.89, 0.5}, quadratic_signal(), {a, b}), Vector(4), 10);
  EXPECT_THAT(evolve(competition(Vector(4), quadratic_signal(), {a, b}), shown, kLong),
              near({0, (b + std::sqrt(b * b - 4 * a)) / 2, 0, 0}));
}

TEST(Competition, AQuadraticSignalLeavesNoWinnerIfBSquaredIsUnder4A) {
  EXPECT_THAT(evolve(competition({0, 0}, quadratic_signal(), {0.3, 1}), {0.9, 0.1}, kLong),
              near({0, 0}));
}

// With n units active and equal, their activity x is a root of (A + n) x^2 - B x + A half^2.
// The upper root is stable, and the lower is the threshold.
TEST(Competition, ASigmoidSignalQuenchesBelowAThreshold) {
  const double a = 1, b = 3, half = 0.25;
  const auto root = [&](double n, double sign) {
    return (b + sign * std::sqrt(b * b - 4 * (a + n) * a * half * half)) / (2 * (a + n));
  };
  const System field = competition(Vector(4), sigmoid_signal(half), {a, b});
  EXPECT_THAT(evolve(field, {0.99 * root(1, -1), 0, 0, 0}, 40), near({0, 0, 0, 0}));
  EXPECT_THAT(evolve(field, {1.01 * root(1, -1), 0, 0, 0}, 40), near({root(1, 1), 0, 0, 0}));
  EXPECT_THAT(evolve(field, {0.03, 0.4, 0.02, 0.6}, 40), near({0, root(2, 1), 0, root(2, 1)}));
}

TEST(Competition, TheTotalStaysUnderTheCeiling) {
  for (const Signal& signal : {linear_signal(), quadratic_signal(), sigmoid_signal(0.25)}) {
    const System field = competition({1000, 3000, 2000}, signal, {.ceiling = 2});
    EXPECT_THAT(sum(evolve(field, Vector(3), 0.01)), testing::AllOf(Gt(1.99), Lt(2)));
  }
}

TEST(OutstarOutput, AddsTheTrainingInputToWhatItRecalls) {
  const double a = 2, b = 3, c = 5, z = 0.5;
  const double risen = (1 - std::exp(-a * 0.7)) / a;
  EXPECT_THAT(evolve(outstar_output({1, -2}, z, {4, 0}, {a, b, c}), Vector(2), 0.7),
              near(times(risen, {b * 4 + c * z, -2 * c * z})));
}

TEST(OutstarOutput, RecallsItsWeightsWithNoTrainingInput) {
  const OutstarConstants constants = {.decay = 2, .training_gain = 7, .recall_gain = 2};
  EXPECT_THAT(evolve(outstar_output({1, -2}, 1, {}, constants), Vector(2), 20), near({1, -2}));
  EXPECT_THAT(evolve(outstar_output({1, -2}, 0, {}, constants), {1, -2}, 20), near({0, 0}));
}

TEST(OutstarWeights, ApproachTheTrainingInputTimesEOverD) {
  EXPECT_THAT(evolve(outstar_weights({1, -2}, 1, {2, 6}), Vector(2), 0.3),
              near(times(3 * (1 - std::exp(-0.6)), {1, -2})));
}

// Two inputs that take turns of length t leave w swinging about their mean by tanh(t / 2) of half
// their difference.
TEST(OutstarWeights, ApproachTheMeanOfChangingInputs) {
  const double turn = 0.02;
  Vector w = {0};
  for (int round = 0; round < 600; ++round) {
    w = evolve(outstar_weights({1}, 1), w, turn);
    w = evolve(outstar_weights({5}, 1), w, turn);
  }
  EXPECT_THAT(w, near({3 + 2 * std::tanh(turn / 2)}));
}

TEST(OutstarWeights, StayWhileTheirUnitIsOff) {
  EXPECT_THAT(evolve(outstar_weights({1, -2}, 0), {3, 4}, kLong), ElementsAre(3, 4));
}

TEST(Evolve, IsAsAccurateForTinyStatesAsForLargeOnes) {
  for (const double scale : {1e-200, 1e200}) {
    EXPECT_NEAR(evolve(instar_output({0}), {scale}, 5)[0] / scale, std::exp(-5), 1e-10);
  }
  EXPECT_THAT(evolve(instar_output({0}), {1}, 2000), near({0}));
}

TEST(Dynamics, RefuseBadArgumentsByName) {
  const auto refusal = [](const char* text) {
    return testing::ThrowsMessage<InvalidArgument>(HasSubstr(text));
  };
  const double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT([] { input_layer({1, -2}); }, refusal("input_layer: input[1] is -2"));
  EXPECT_THAT([] { input_layer({1}, {.decay = 0}); }, refusal("decay is 0"));
  EXPECT_THAT([=] { instar_output({nan}); }, refusal("net[0] is nan"));
  EXPECT_THAT([] { gated_instar({1}, {.gain = -1}); }, refusal("weights.gain is -1"));
  EXPECT_THAT([] { competition({1}, {}); }, refusal("signal is empty"));
  EXPECT_THAT([] { outstar_output({1, 2}, 1, {3}); }, refusal("1 values but there are 2"));
  EXPECT_THAT([] { evolve(input_layer({1, 2}), {0}, 1); }, refusal("the system has 2"));
  EXPECT_THAT([] { evolve(input_layer({1}), {0}, -1); }, refusal("duration is -1"));
  EXPECT_THAT([=] { evolve(input_layer({1}), {nan}, 1); }, refusal("state[0] is nan"));
  EXPECT_THAT([] { evolve({}, {}, 1); }, refusal("no rate function"));
  EXPECT_THAT([] { evolve(hebbian_instar({10}), {1, 0}, 1000); }, refusal("overflows"));
  EXPECT_THAT([] { evolve(input_layer({1e9}), {0}, 1); }, refusal("shorten the duration"));
}

}  // namespace
}  // namespace cpn::dynamics

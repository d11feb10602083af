// What storing and recall compute: the reference against the definitions, then cases small enough
// to check by eye on every backend.
#include <cfloat>
#include <numbers>

#include "oracle.hpp"

namespace cpn::test {
namespace {

TEST(Reference, ScoresHaveTheBitsOfTheFixedOrder) {
  Context context = reference();
  for (const Activation activation : kActivations) {
    for (const int dim : {1, 2, 3, 15, 16, 17, 31, 33, 100, 257}) {
      for (const double gaps : {0.0, 0.3}) {
        const Floats w = gaussian(20, dim, 1);
        const Floats x = with_gaps(gaussian(10, dim, 2), gaps, 3);
        const Network net = Network::store(context, w, {}, {.activation = activation});
        EXPECT_TRUE(same_bits(net.winners(context, x, {.k = 20, .missing = Missing::mask}),
                              oracle::winners(activation, w, x, 20)))
            << name_of(activation) << ", d = " << dim << ", gaps " << gaps;
      }
    }
  }
}

TEST(Reference, ThresholdsPassAPlaceToTheNextUnitThatAdmitsTheRow) {
  Context context = reference();
  const Floats w = gaussian(40, 6, 1);
  const Floats x = with_gaps(gaussian(60, 6, 2), 0.05, 3);
  for (const Activation activation : kActivations) {
    // Each threshold is a score that its unit really gets, so that equality is tried too.
    const Winners open = oracle::winners(activation, w, x, 8);
    std::vector<float> thresholds(40, kNaN);
    for (std::int64_t r = 0; r < x.rows(); ++r) {
      for (int place = 0; place < 8; ++place) {
        if (open.units(r, place) > 1) thresholds[open.units(r, place)] = open.scores(r, place);
      }
    }
    Network net = Network::store(context, w, {}, {.activation = activation});
    net.set_thresholds(thresholds);
    const Winners expected = oracle::winners(activation, w, x, 8, thresholds);
    ASSERT_GT(std::ranges::count(expected.units.values(), -1), 0);
    EXPECT_TRUE(same_bits(net.winners(context, x, {.k = 8, .missing = Missing::mask}), expected));
  }
}

/// Checks one row's ranking of all the units against float64.
void expect_float64_ranking(Activation activation, const Floats& w, const oracle::Row& x,
                            const std::int32_t* units, const float* scores) {
  // A term passes d / 16 roundings in its chain and 4 above it. Its operands bring a few more, and
  // under `cosine` so do the sums for three lengths.
  const double roundings = (static_cast<double>(w.cols()) / 16 + 8) * FLT_EPSILON / 2;
  const oracle::WideRow row = oracle::seen_by(activation, x, x);
  for (std::int64_t place = 0; place < w.rows(); ++place) {
    const oracle::WideRow instar = oracle::seen_by(activation, oracle::row_of(w, units[place]), x);
    const double exact = oracle::wide_score(activation, row, instar);
    const double size = activation == Activation::euclidean ? exact
                        : activation == Activation::cosine
                            ? 3
                            : std::sqrt(oracle::dot(row, row) * oracle::dot(instar, instar));
    ASSERT_NEAR(scores[place], exact, roundings * size + FLT_MIN);
    if (place == 0) continue;
    ASSERT_TRUE(scores[place - 1] == scores[place]
                    ? units[place - 1] < units[place]
                    : oracle::beats(activation, scores[place - 1], scores[place]));
  }
}

TEST(Reference, RanksAsFloat64DoesUpToRounding) {
  Context context = reference();
  for (const Activation activation : kActivations) {
    for (int kind = 0; kind < kDataKinds; ++kind) {
      for (const int dim : {24, 200}) {
        SCOPED_TRACE(testing::Message()
                     << name_of(activation) << ", " << name_of(Data(kind)) << ", d = " << dim);
        const Floats w = make_data(Data(kind), 50, dim, 1);
        Floats x = make_data(Data(kind), 12, dim, 2);
        if (dim == 200) x = with_gaps(x, 0.02, 3);
        const Winners found = Network::store(context, w, {}, {.activation = activation})
                                  .winners(context, x, {.k = 50, .missing = Missing::mask});
        for (std::int64_t r = 0; r < x.rows(); ++r) {
          expect_float64_ranking(activation, w, oracle::row_of(x, r), found.units.row(r),
                                 found.scores.row(r));
        }
      }
    }
  }
}

TEST(Reference, BlendsAsFloat64Does) {
  Context context = reference();
  const Floats w = gaussian(40, 20, 1);
  const Floats y = gaussian(40, 3, 2);
  Floats x = with_gaps(gaussian(16, 20, 3), 0.04, 4);
  for (const Activation activation : kActivations) {
    const Network net = Network::store(context, w, y, {.activation = activation});
    for (const Blend blend : {Blend::proportional, Blend::inverse_distance, Blend::barycentric}) {
      if (blend == Blend::proportional && activation == Activation::euclidean) continue;
      for (const int k : {1, 2, 3, 7, 40}) {
        const Answer got = answer(net, context, x, {k, blend, Missing::mask});
        for (std::int64_t r = 0; r < x.rows(); ++r) {
          const oracle::Row row = oracle::row_of(x, r);
          const std::int32_t* units = got.winners.units.row(r);
          std::vector<oracle::WideRow> instars(k);
          for (int j = 0; j < k; ++j) {
            instars[j] = oracle::seen_by(activation, oracle::row_of(w, units[j]), row);
          }
          const auto z = oracle::shares(blend, oracle::seen_by(activation, row, row), instars);
          // The barycentric system magnifies rounding by its condition number, at most 1001.
          const double tolerance = (blend == Blend::barycentric ? 1001 : 16) * FLT_EPSILON;
          for (int c = 0; c < 3; ++c) {
            double expected = 0;
            for (int j = 0; j < k; ++j) expected += z[j] * y(units[j], c);
            ASSERT_NEAR(got.y(r, c), expected, tolerance)
                << name_of(activation) << ", " << name_of(blend) << ", k = " << k << ", row " << r;
          }
        }
      }
    }
  }
}

class Recall : public BackendTest {
 protected:
  Network store(const Floats& x, const Targets& y = {},
                Activation activation = Activation::euclidean) {
    return Network::store(context(), x, y, {.activation = activation});
  }

  /// Each unit's share of the output for `x`.
  Floats shares(const Floats& w, Activation activation, const Floats& x, RecallOptions options) {
    return store(w, identity(w.rows()), activation).recall(context(), x, options);
  }
};
CPN_TEST_ON_ALL_BACKENDS(Recall);

TEST_P(Recall, EachActivationHasItsOwnWinner) {
  const Floats w = {{3, 1}, {0.5F, 0}, {8, 8}};
  const Floats x = {{4, 0}};
  EXPECT_TRUE(
      same_bits(store(w).winners(context(), x, {.k = 3}), {{{0, 1, 2}}, {{2, 12.25F, 80}}}));
  EXPECT_TRUE(same_bits(store(w, {}, Activation::dot).winners(context(), x, {.k = 3}),
                        {{{2, 0, 1}}, {{32, 12, 2}}}));
  const Winners by_angle = store(w, {}, Activation::cosine).winners(context(), x, {.k = 3});
  EXPECT_TRUE(same_bits(by_angle.units, Units{{1, 0, 2}}));
  EXPECT_EQ(by_angle.scores(0, 0), 1);
}

TEST_P(Recall, OneWinnerReturnsItsOutstarBitForBit) {
  const Floats x = identity(3);
  const Floats y = {{-0.0F, FLT_MAX}, {FLT_TRUE_MIN, 0.1F}, {0.0F, -1e-40F}};
  for (const Activation activation : kActivations) {
    for (const Blend blend : {Blend::automatic, Blend::inverse_distance, Blend::barycentric}) {
      const Floats near = scaled(x, 0.7F);
      EXPECT_TRUE(same_bits(store(x, y, activation).recall(context(), near, {.blend = blend}), y));
    }
  }
}

TEST_P(Recall, WithoutYTheStoredRowComesBackAtItsOwnLength) {
  const Floats x = {{3, 4}, {-10, 1}};
  for (const Activation activation : kActivations) {
    const Network net = store(x, {}, activation);
    EXPECT_TRUE(net.autoassociative());
    EXPECT_TRUE(same_bits(net.recall(context(), Floats{{2, 4}, {-9, 0}}), x));
  }
}

TEST_P(Recall, CosineKeepsInstarsAtUnitLengthAndRefusesANullVector) {
  const Network net = store({{3, 4}, {0, -1e-42F}, {3e38F, 0}}, {}, Activation::cosine);
  EXPECT_TRUE(same_bits(net.instar(), Floats{{0.6F, 0.8F}, {0, -1}, {1, 0}}));
  EXPECT_REFUSED(net.recall(context(), Floats{{1, 1}, {0, 0}}), "row 1", "euclidean");
  EXPECT_REFUSED(store({{1, 1}, {0, 0}}, {}, Activation::cosine), "row 1", "euclidean");
  EXPECT_EQ(store({{1, 1}, {0, 0}}).winners(context(), Floats{{0, 0}}).units(0, 0), 1);
}

TEST_P(Recall, ProportionalSharesIgnoreNegativeScores) {
  const Floats w = column({-2, 1, 3});
  EXPECT_TRUE(same_bits(shares(w, Activation::dot, column({1, -1, 0}), {.k = 3}),
                        Floats{{0, 0.25F, 0.75F}, {1, 0, 0}, {1, 0, 0}}));
  EXPECT_TRUE(
      same_bits(shares(column({3, 1}), Activation::dot, column({-1}), {.k = 2}), Floats{{0, 1}}));
  EXPECT_REFUSED(shares(w, Activation::euclidean, w, {.k = 2, .blend = Blend::proportional}),
                 "proportional", "euclidean");
}

TEST_P(Recall, InverseDistanceIsTheDefaultAndUsesSquares) {
  EXPECT_TRUE(same_bits(shares(column({2, 50, -1}), Activation::euclidean, column({0}), {.k = 2}),
                        Floats{{0.2F, 0, 0.8F}}));
}

// At these angles every cosine rounds to 1, so 2 - 2 cos would be 0.
TEST_P(Recall, CosineDistancesComeFromDifferences) {
  const Floats z = shares({{1, 1e-5F}, {1, -2e-5F}}, Activation::cosine, {{1, 0}}, {.k = 2});
  EXPECT_FLOAT_EQ(z(0, 0), 0.8F);
  EXPECT_FLOAT_EQ(z(0, 1), 0.2F);
}

TEST_P(Recall, ExactMatchesShareAll) {
  for (const Activation activation : kActivations) {
    for (const Blend blend : {Blend::inverse_distance, Blend::barycentric}) {
      EXPECT_TRUE(same_bits(shares({{1, 2}, {5, 2}, {1, 2}}, activation, {{1, 2}}, {3, blend}),
                            Floats{{0.5F, 0, 0.5F}}));
    }
  }
}

TEST_P(Recall, BarycentricInterpolatesAndExtrapolates) {
  const Floats y = store(column({0, 1}), column({10, 20}))
                       .recall(context(), column({0.25F, 1.5F}), {2, Blend::barycentric});
  EXPECT_NEAR(y(0, 0), 12.5, 0.01);
  EXPECT_NEAR(y(1, 0), 25, 0.1);
}

TEST_P(Recall, LabelsBecomeClassScoresThatAreClipped) {
  const auto labels = column<std::int64_t>({-3, 1LL << 60, (1LL << 60) + 1, -3});
  const Network net = store(column({0, 1, 50, 60}), Labels{labels});
  EXPECT_EQ(to_vector(net.classes()), (std::vector<std::int64_t>{-3, 1LL << 60, (1LL << 60) + 1}));
  EXPECT_EQ(net.classify(context(), column({59, 0.9F, 51})), (Numbers{0, 1, 2}));
  EXPECT_EQ(net.classify(context(), column({0.5F}), {.k = 2}), Numbers{0});
  EXPECT_TRUE(
      same_bits(net.recall(context(), column({1.5F}), {2, Blend::barycentric}), Floats{{0, 1, 0}}));

  EXPECT_REFUSED(store(column({0, 1}), Labels{column({1, 2.5F})}), "row 1");
  EXPECT_REFUSED(store(column({0, 1}), Labels{column({1, kNaN})}), "row 1");
  EXPECT_REFUSED(store(column({0, 1}), Labels{identity(2)}), "label");
  EXPECT_REFUSED(store(column({0, 1})).classify(context(), column({0})), "label");
}

TEST_P(Recall, ThresholdsLeavePlacesEmptyAndTheRestShare) {
  Network net = store(column({0, 4, 5}), Labels{column({7, 8, 9})});
  const float thresholds[] = {0.25F, threshold_for_distance(3), 4};
  net.set_thresholds(thresholds);
  const Floats x = column({1, -9});
  EXPECT_TRUE(same_bits(answer(net, context(), x, {.k = 2}),
                        {{{{1, -1}, {-1, -1}}, {{9, kNaN}, {kNaN, kNaN}}},  //
                         {{0, 1, 0}, {kNaN, kNaN, kNaN}}}));
  EXPECT_EQ(net.classify(context(), x), (Numbers{1, -1}));

  net.set_thresholds({});
  EXPECT_EQ(net.classify(context(), x), (Numbers{0, 0}));
  EXPECT_REFUSED(net.set_thresholds(std::span(thresholds).first(2)), "2", "3");
}

TEST_P(Recall, AnAngleLimitsACosineUnit) {
  Network net = store({{1, 0}}, {}, Activation::cosine);
  const float threshold = threshold_for_angle(std::numbers::pi / 4);
  net.set_thresholds({&threshold, 1});
  EXPECT_TRUE(same_bits(net.winners(context(), Floats{{10, 9.9F}, {10, 10.1F}}).units,
                        column<std::int32_t>({0, -1})));
}

TEST_P(Recall, MissingComponentsTakeNoPart) {
  const Network net = store({{1, 100}, {3, 0}});
  const Floats x = {{0, kNaN}, {kNaN, kNaN}, {kNaN, 1}};
  EXPECT_TRUE(same_bits(answer(net, context(), x, {.missing = Missing::mask}),
                        {{column<std::int32_t>({0, -1, 1}), column({1, kNaN, 1})},
                         {{1, 100}, {kNaN, kNaN}, {3, 0}}}));
}

TEST_P(Recall, HalfHiddenRowsFindThemselvesUnderCosine) {
  Floats w = gaussian(40, 16, 1);
  for (float& value : w.values()) value = value * value;
  Floats x = w;
  for (std::int64_t r = 0; r < x.rows(); ++r) std::fill_n(x.row(r), 8, kNaN);
  const Network net = store(w, {}, Activation::cosine);
  EXPECT_TRUE(same_bits(net.recall(context(), x, {.missing = Missing::mask}), w));
}

TEST_P(Recall, StoringFillsGapsWithColumnMeans) {
  const Network net = Network::store(context(), Floats{{1, kNaN}, {kNaN, 2}, {3, 8}},
                                     column({kNaN, 4, 5}), {.missing = Missing::mask});
  EXPECT_TRUE(same_bits(net.instar(), Floats{{1, 5}, {2, 2}, {3, 8}}));
  EXPECT_TRUE(same_bits(net.outstar(), column({4.5F, 4, 5})));
}

TEST_P(Recall, GapsUnderCosineAreFilledAtTheRowsOwnScale) {
  Floats x(50, 4, 1);
  std::fill_n(x.row(49), 3, kNaN);
  const Network net = Network::store(context(), x, {}, {Activation::cosine, Missing::mask});
  for (int i = 0; i < 4; ++i) EXPECT_NEAR(net.instar()(49, i), 0.5, 0.02);
}

TEST_P(Recall, ResultsMayBeStridedOrLeftOut) {
  const Network net = store(gaussian(30, 20, 1), gaussian(30, 4, 2));
  const Floats x = gaussian(9, 20, 3);
  const Answer expected = answer(net, context(), x, {.k = 3});

  Units units(3, 9);
  net.recall_into(context(), {.x = x}, {.units = units.view().transposed()}, {.k = 3});
  EXPECT_TRUE(same_bits(units.view().transposed(), expected.winners.units));

  Floats table(9, 9, 77);
  const MatrixView<float> upside_down(table.row(8), 9, 9, -9, 1);
  net.recall_into(context(), {.x = x},
                  {.scores = upside_down.columns(0, 3), .y = upside_down.columns(4, 4)}, {.k = 3});
  EXPECT_TRUE(same_bits(upside_down.columns(0, 3), expected.winners.scores));
  EXPECT_TRUE(same_bits(upside_down.columns(4, 4), expected.y));
  EXPECT_EQ(std::ranges::count(table.values(), 77), 2 * 9);
}

TEST_P(Recall, AddsReplacesAndRemovesPairs) {
  Network net = store(Floats(0, 1), Floats(0, 1));
  EXPECT_EQ(net.add(context(), column({0, 10}), column({100, 110})), 0);
  EXPECT_EQ(net.add(context(), column({20}), column({120})), 2);
  const Floats x = column({1, 11, 21});
  EXPECT_TRUE(same_bits(net.recall(context(), x), column({100, 110, 120})));

  net.remove(Numbers{1});
  EXPECT_TRUE(net.removed(1));
  EXPECT_EQ(net.units(), 3);
  EXPECT_EQ(net.live_units(), 2);
  EXPECT_TRUE(same_bits(net.winners(context(), x).units, column<std::int32_t>({0, 2, 2})));

  net.set_thresholds(std::vector{4.0F});
  EXPECT_TRUE(net.removed(1));
  net.replace(context(), Numbers{1, 0}, column({7, -50}), column({107, 50}));
  EXPECT_TRUE(same_bits(net.recall(context(), x), column({107, 107, 120})));
  EXPECT_TRUE(same_bits({net.thresholds().data(), 3, 1}, column({4, kNaN, 4})));
}

TEST_P(Recall, NewLabelsWidenTheOutputs) {
  Network net = store(column({0, 1}), Labels{column({5, 9})});
  EXPECT_EQ(net.classify(context(), column({2})), Numbers{1});
  net.add(context(), column({2, 3}), Labels{column({7, 5})});
  EXPECT_EQ(to_vector(net.classes()), (std::vector<std::int64_t>{5, 9, 7}));
  EXPECT_EQ(net.classify(context(), column({0, 1, 2, 3})), (Numbers{0, 1, 2, 0}));
}

TEST_P(Recall, ACopyGoesItsOwnWay) {
  const Floats w = gaussian(70, 32, 1);
  Network net = store(w);
  EXPECT_TRUE(same_bits(net.recall(context(), w), w));
  Network copy = net;
  copy.replace(context(), Numbers{3}, gaussian(1, 32, 2));
  EXPECT_TRUE(same_bits(net.recall(context(), w), w));
  net = copy;
  EXPECT_TRUE(same_bits(net.recall(context(), gaussian(1, 32, 2)), gaussian(1, 32, 2)));
}

/// The x, y and unit that a full network recalls from `cue`.
struct Pair {
  Floats x;
  Floats y;
  Units units;
};

Pair recall_pair(const Network& net, Context& context, const Cue& cue) {
  const std::int64_t rows = std::max(cue.x.rows(), cue.y.rows());
  Pair pair = {Floats(rows, net.inputs()), Floats(rows, net.outputs()), Units(rows, 1)};
  net.recall_into(context, cue, {.units = pair.units, .y = pair.y, .x = pair.x});
  return pair;
}

TEST_P(Recall, AFullNetworkGivesBothHalvesFromEitherOrBoth) {
  const Floats x = scaled(gaussian(12, 40, 1), 300);
  const Floats y = scaled(gaussian(12, 50, 2), 0.01F);
  for (const Activation activation : kActivations) {
    const Network net = Network::store(context(), x, y, {.activation = activation, .full = true});
    EXPECT_TRUE(same_bits(net.recall_reverse(context(), y), x));
    for (const Cue& cue : {Cue{.x = x}, Cue{.y = y}, Cue{x, y}}) {
      const Pair pair = recall_pair(net, context(), cue);
      EXPECT_TRUE(same_bits(pair.x, x)) << name_of(activation);
      EXPECT_TRUE(same_bits(pair.y, y)) << name_of(activation);
    }
  }
  EXPECT_REFUSED(store(x, y).recall_reverse(context(), y), "full");
  EXPECT_REFUSED(Network::store(context(), x, y, {.full = true, .balance = 1}), "balance");
}

// Were the absent half taken as 0, unit 1 would win both.
TEST_P(Recall, AnAbsentHalfIsLeftOutOfTheScore) {
  const Network net = Network::store(context(), column({90, 0}), column({90, 0}), {.full = true});
  EXPECT_EQ(net.recall(context(), column({50}))(0, 0), 90);
  EXPECT_EQ(net.recall_reverse(context(), column({50}))(0, 0), 90);
}

TEST_P(Recall, BothHalvesAreWeighedByBalanceOverTotalVariance) {
  const Floats x = {{-30, 40}, {30, -40}};  // Its total variance is 2500, and that of y is 4.
  const Floats y = column({5, 9});
  for (const float balance : {0.1F, 0.5F, 0.75F}) {
    const Network net = Network::store(context(), x, y, {.full = true, .balance = balance});
    Winners found = {Units(1, 1), Floats(1, 1)};
    net.recall_into(context(), {Floats{{-30, 30}}, column({8})}, {found.units, found.scores});
    const double first = (1 - balance) * 100 / 2500 + balance * 9 / 4;
    const double second = (1 - balance) * 8500 / 2500 + balance * 1 / 4;
    EXPECT_EQ(found.units(0, 0), first < second ? 0 : 1);
    EXPECT_NEAR(found.scores(0, 0), std::min(first, second), 1e-5);
  }
}

TEST_P(Recall, BothHalvesAddTheirProductsAndCosineNormalisesEach) {
  for (const auto& [activation, score] :
       {std::pair{Activation::dot, 6 + 20.0}, std::pair{Activation::cosine, 0.6 + 1}}) {
    const Network net = Network::store(context(), Floats{{3, 4}}, column({2}),
                                       {.activation = activation, .full = true});
    Floats scores(1, 1);
    net.recall_into(context(), {Floats{{2, 0}}, column({10})}, {.scores = scores});
    EXPECT_NEAR(scores(0, 0), score, 1e-6) << name_of(activation);
  }
}

TEST_P(Recall, AFullNetworkThatGrowsFromNothingBalancesItsHalves) {
  Network net = Network::store(context(), Floats(0, 1), Floats(0, 1), {.full = true});
  net.add(context(), column({0}), column({0}));
  EXPECT_EQ(recall_pair(net, context(), {column({400}), column({1})}).units(0, 0), 0);
  net.add(context(), column({1000}), column({1}));
  EXPECT_EQ(recall_pair(net, context(), {column({400}), column({1})}).units(0, 0), 1);
}

TEST_P(Recall, EditsReachEveryCueOfAFullNetwork) {
  Network net = Network::store(context(), column({0, 1, 2}), column({0, 10, 20}), {.full = true});
  const Floats x = column({0.9F});
  const Floats y = column({9});
  const auto expect_winner = [&](std::int32_t unit) {
    for (const Cue& cue : {Cue{.x = x}, Cue{.y = y}, Cue{x, y}}) {
      EXPECT_EQ(recall_pair(net, context(), cue).units(0, 0), unit);
    }
  };
  expect_winner(1);
  net.remove(Numbers{1});
  expect_winner(0);
  net.add(context(), column({0.7F}), column({7}));
  expect_winner(3);
  net.replace(context(), Numbers{1}, x, y);
  expect_winner(1);
}

}  // namespace
}  // namespace cpn::test

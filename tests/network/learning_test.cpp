// What training computes, against plain loops written from the definitions and cases small enough
// to check by eye.
#include <cfloat>
#include <map>
#include <set>

#include "oracle.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using oracle::Row;

struct Weights {
  Floats instar;
  Floats outstar;
};

/// The online rule of the textbook: one row at a time, in order, at constant rates.
Weights sequential_loop(const Floats& x, const Floats& y, Weights net,
                        const TrainOptions& options) {
  const Activation activation = options.activation;
  const auto move = [](float* weights, const Row& target, double rate) {
    for (std::size_t i = 0; i < target.size(); ++i) {
      if (std::isnan(target[i])) continue;
      weights[i] = std::fma(static_cast<float>(rate), target[i] - weights[i], weights[i]);
    }
  };
  const auto renormalise = [&](std::int64_t unit) {
    std::ranges::copy(oracle::prepared(activation, oracle::row_of(net.instar, unit)),
                      net.instar.row(unit));
  };
  const std::int64_t units = net.instar.rows();
  for (std::int64_t unit = 0; unit < units; ++unit) renormalise(unit);

  std::vector<double> wins(units);
  double seen = 0;
  const auto epoch = [&](bool instars, bool outstars) {
    for (std::int64_t r = 0; r < x.rows(); ++r, ++seen) {
      const Row row = oracle::prepared(activation, oracle::row_of(x, r));
      std::int64_t winner = -1;
      float best = 0;
      for (std::int64_t unit = 0; unit < units; ++unit) {
        // A unit has a grace of one win.
        const double allowed = options.conscience / static_cast<double>(units) * seen + 1;
        if (instars && options.conscience > 0 && wins[unit] > allowed) continue;
        const float score = oracle::score(activation, row, oracle::row_of(net.instar, unit));
        if (winner >= 0 && !oracle::beats(activation, score, best)) continue;
        winner = unit;
        best = score;
      }
      ++wins[winner];
      if (outstars) move(net.outstar.row(winner), oracle::row_of(y, r), options.beta.start);
      if (!instars) continue;
      move(net.instar.row(winner), row, options.alpha.start);
      renormalise(winner);
    }
  };
  for (int pass = 0; pass < options.epochs; ++pass) epoch(true, options.together);
  for (int pass = 0; pass < options.epochs && !options.together; ++pass) epoch(false, true);
  return net;
}

/// Collects what a training run reports.
struct History {
  std::vector<Epoch> epochs;

  EpochCallback callback(std::size_t stop_after = SIZE_MAX) {
    return [this, stop_after](const Epoch& epoch) {
      epochs.push_back(epoch);
      return epochs.size() < stop_after;
    };
  }
};

/// A rate too small to move a weight of ordinary size, which so shows where training started.
constexpr double kStandStill = 1e-30;

class Learning : public BackendTest {
 protected:
  Network train(const Floats& x, const Targets& y, const TrainOptions& options) {
    return Network::train(context(), x, y, options);
  }

  Floats start_of(const Floats& x, const Targets& y, TrainOptions options) {
    options.rule = Rule::online;
    options.epochs = 1;
    options.alpha = kStandStill;
    return Floats(train(x, y, options).instar());
  }
};
CPN_TEST_ON_ALL_BACKENDS(Learning);

TEST_P(Learning, TheOnlineRuleIsTheSequentialLoop) {
  const std::int64_t rows = 600;
  const Weights start = {gaussian(8, 19, 1), gaussian(8, 3, 2)};
  for (const Activation activation : kActivations) {
    for (int variant = 0; variant < 4; ++variant) {
      SCOPED_TRACE(testing::Message() << name_of(activation) << ", variant " << variant);
      const double gaps = variant == 3 ? 0.2 : 0;
      const Floats x = with_gaps(gaussian(rows, 19, 3), gaps, 5);
      const Floats y = with_gaps(gaussian(rows, 3, 4), gaps, 6);
      const TrainOptions options = {.activation = activation,
                                    .rule = Rule::online,
                                    .epochs = 2,
                                    .initial_instar = start.instar,
                                    .initial_outstar = start.outstar,
                                    .missing = gaps > 0 ? Missing::mask : Missing::error,
                                    .alpha = 0.1,
                                    .beta = 0.3,
                                    .together = variant == 1,
                                    .conscience = variant == 2 ? 1.0 : 0.0,
                                    .shuffle = false};
      const Weights expected = sequential_loop(x, y, start, options);
      const Network net = train(x, y, options);
      EXPECT_TRUE(same_bits(net.instar(), expected.instar));
      EXPECT_TRUE(same_bits(net.outstar(), expected.outstar));
    }
  }
}

TEST_P(Learning, RatesFollowTheirSchedulesAcrossEpochs) {
  const Floats x = column({8, -3, 5});
  const Floats zero = column({0});
  const std::pair<Schedule, std::vector<double>> cases[] = {
      {0.25, {0.25, 0.25, 0.25, 0.25, 0.25, 0.25}},
      {Schedule::parse("linear:0.6:0.1"), {0.6, 0.5, 0.4, 0.3, 0.2, 0.1}},
      {Schedule::parse("exponential:0.64:0.02"), {0.64, 0.32, 0.16, 0.08, 0.04, 0.02}},
      {Schedule::parse("inverse_wins"), {1, 1.0 / 2, 1.0 / 3, 1.0 / 4, 1.0 / 5, 1.0 / 6}}};
  for (const auto& [schedule, rates] : cases) {
    double expected = 0;
    for (int t = 0; t < 6; ++t) expected += rates[t] * (x(t % 3, 0) - expected);
    for (const bool together : {false, true}) {
      const Network net = train(x, x,
                                {.rule = Rule::online,
                                 .epochs = 2,
                                 .initial_instar = zero,
                                 .initial_outstar = zero,
                                 .alpha = schedule,
                                 .beta = schedule,
                                 .together = together,
                                 .shuffle = false});
      EXPECT_NEAR(net.instar()(0, 0), expected, 1e-5) << name_of(schedule.decay);
      EXPECT_NEAR(net.outstar()(0, 0), expected, 1e-5) << name_of(schedule.decay);
    }
  }
}

TEST_P(Learning, AnOutstarStartsAtTheYOfItsFirstWin) {
  const Network net =
      train(column({0, 0}), column({8, 16}),
            {.units = 1, .rule = Rule::online, .epochs = 1, .beta = 0.25, .shuffle = false});
  EXPECT_EQ(net.outstar()(0, 0), 10);
}

// At rate 1/2, one unit's weight for one-hot rows spells out the order in which they came.
TEST_P(Learning, EachEpochTakesEveryRowOnceInAnOrderSetByTheSeed) {
  const Floats x = identity(11);
  const Floats zero(1, 11);
  const auto order = [&](std::uint64_t seed, std::int64_t epochs) {
    const Network net = train(x, {},
                              {.rule = Rule::online,
                               .epochs = epochs,
                               .initial_instar = zero,
                               .seed = seed,
                               .alpha = 0.5});
    Numbers from_the_end;
    for (int r = 0; r < 11; ++r) from_the_end.push_back(-1 - std::ilogb(net.instar()(0, r)));
    return from_the_end;
  };
  const Numbers every = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  const std::set<Numbers> orders = {order(1, 1), order(2, 1), order(1, 2)};
  EXPECT_EQ(orders.size(), 3U);
  for (const Numbers& one : orders) EXPECT_TRUE(std::ranges::is_permutation(one, every));
  EXPECT_TRUE(orders.contains(order(1, 1)));
}

TEST_P(Learning, ABatchEpochMovesEachInstarToTheMeanOfItsRows) {
  const std::int64_t rows = 3000;
  const Floats start = gaussian(5, 18, 1);
  for (const double gaps : {0.0, 0.2}) {
    const Floats x = with_gaps(gaussian(rows, 18, 2), gaps, 4);
    const Floats y = with_gaps(make_data(Data::row_scales, rows, 2, 3), gaps, 5);
    const Network net =
        train(x, y, {.epochs = 1, .initial_instar = start, .missing = Missing::mask});
    const auto means = [&](const Floats& values, const Floats& instar) {
      const Units won = oracle::winners(Activation::euclidean, instar, x, 1).units;
      Floats result(5, values.cols());
      for (std::int64_t cell = 0; cell < 5 * values.cols(); ++cell) {
        long double sum = 0;
        int count = 0;
        for (std::int64_t r = 0; r < rows; ++r) {
          const float value = values(r, cell % values.cols());
          if (won(r, 0) != cell / values.cols() || std::isnan(value)) continue;
          sum += value;
          ++count;
        }
        result.values()[cell] = static_cast<float>(sum / count);
      }
      return result;
    };
    EXPECT_TRUE(same_bits(net.instar(), means(x, start)));
    // Outputs belong to the instars that training ends with.
    EXPECT_TRUE(same_bits(net.outstar(), means(y, Floats(net.instar()))));
  }
}

TEST_P(Learning, CosineAveragesDirectionsAndRecallsInTheCallersUnits) {
  const Network net = train({{100, 0}, {0, 2}}, {}, {.units = 1, .activation = Activation::cosine});
  EXPECT_FLOAT_EQ(net.instar()(0, 0), std::sqrt(0.5F));
  EXPECT_FLOAT_EQ(net.instar()(0, 1), std::sqrt(0.5F));
  EXPECT_TRUE(same_bits(net.outstar(), Floats{{50, 1}}));
}

TEST_P(Learning, OppositeRowsDoNotLeaveACosineUnitNull) {
  const Floats start = column({1});
  for (const Rule rule : kRules) {
    const Network net = train(column({-1, 1}), {},
                              {.activation = Activation::cosine,
                               .rule = rule,
                               .epochs = 2,
                               .initial_instar = start,
                               .alpha = 0.5});
    EXPECT_EQ(std::abs(net.instar()(0, 0)), 1) << name_of(rule);
  }
}

TEST_P(Learning, MiniBatchesKeepRunningMeans) {
  const Floats start = column({0, 100});
  const Network net = train(column({1, 90, 3, 5, 94, 7, 110}), {},
                            {.rule = Rule::minibatch,
                             .epochs = 1,
                             .initial_instar = start,
                             .shuffle = false,
                             .batch_size = 3});
  EXPECT_FLOAT_EQ(net.instar()(0, 0), 4);
  EXPECT_FLOAT_EQ(net.instar()(1, 0), 98);
}

TEST_P(Learning, PartialFitCountsTheRowsThatCameBefore) {
  Network net = Network::store(context(), column({0, 100, 50}), column({1, 2, 3}));
  net.remove(Numbers{2});
  net.partial_fit(context(), column({4, 8, 40}), column({3, 5, 7}));
  EXPECT_TRUE(same_bits(net.instar(), column({13, 100, 50})));
  EXPECT_TRUE(same_bits(net.outstar(), column({4, 2, 3})));
  net.partial_fit(context(), column({18, 90}), column({9, 4}));
  EXPECT_TRUE(same_bits(net.instar(), column({14, 95, 50})));
  EXPECT_TRUE(same_bits(net.outstar(), column({5, 3, 3})));
  EXPECT_EQ(to_vector(net.wins()), (std::vector<std::int64_t>{5, 2, 1}));
  EXPECT_TRUE(net.removed(2));
}

TEST_P(Learning, PartialFitGoesOnFromTrainingAndMeetsNewClasses) {
  Network net = train(column({1, 2, 3}), Labels{column({7, 7, 7})}, {.units = 1});
  net.partial_fit(context(), column({6}), Labels{column({4})});
  EXPECT_EQ(to_vector(net.classes()), (std::vector<std::int64_t>{7, 4}));
  EXPECT_TRUE(same_bits(net.instar(), column({3})));
  EXPECT_TRUE(same_bits(net.outstar(), Floats{{0.75F, 0.25F}}));
}

TEST_P(Learning, LabelsGiveEachUnitItsClassFrequencies) {
  const Floats start = column({0, 100});
  const Network net = train(column({0, 1, 2, 3, 100, 101}), Labels{column({5, 5, -1, 5, kNaN, -1})},
                            {.initial_instar = start, .missing = Missing::mask});
  EXPECT_EQ(to_vector(net.classes()), (std::vector<std::int64_t>{-1, 5}));
  EXPECT_TRUE(same_bits(net.outstar(), Floats{{0.25F, 0.75F}, {1, 0}}));
  EXPECT_EQ(to_vector(net.wins()), (std::vector<std::int64_t>{4, 2}));
}

TEST_P(Learning, UnlabelledRowsDoNotSkewAnOutstar) {
  const Floats labels = column({kNaN, kNaN, kNaN, 1, 2});
  for (const Rule rule : kRules) {
    const Network net =
        train(Floats(5, 1), Labels{labels},
              {.rule = rule, .epochs = 1, .missing = Missing::mask, .shuffle = false});
    EXPECT_TRUE(same_bits(net.outstar(), Floats{{0.5F, 0.5F}})) << name_of(rule);
  }
}

TEST_P(Learning, ADeadUnitRestartsOnTheWorstServedRow) {
  const Floats x = column({0, 1, 2, 30});
  const Floats start = column({1, 1000});
  const Network net = train(x, {}, {.initial_instar = start});
  EXPECT_TRUE(same_bits(net.instar(), column({1, 30})));
  EXPECT_EQ(net.live_units(), 2);
}

TEST_P(Learning, AUnitThatLearnedNoOutputNeverWins) {
  const Floats start = column({1000, 1});
  for (const Rule rule : kRules) {
    History history;
    const Network net = train(column({0, 2}), column({5, 5}),
                              {.rule = rule,
                               .epochs = 2,
                               .initial_instar = start,
                               .restart_dead = false,
                               .on_epoch = history.callback()});
    EXPECT_TRUE(net.removed(0)) << name_of(rule);
    EXPECT_TRUE(same_bits(net.recall(context(), column({1000}), {.k = 2}), column({5})));
    EXPECT_EQ(history.epochs.at(0).dead_units, 1);
  }
  // Nor does one that won only rows with no y.
  const Network net = train(column({0, 1000}), column({5, kNaN}),
                            {.initial_instar = start, .missing = Missing::mask});
  EXPECT_TRUE(net.removed(0));
}

TEST_P(Learning, AConscienceFreesAStuckUnitAtAnyScale) {
  for (const float scale : {1e-6F, 1.0F, 1e6F}) {
    const Floats x = scaled(column({10, 20, 11, 21, 9, 19}), scale);
    const Floats start = scaled(column({0, -100}), scale);
    TrainOptions options = {.rule = Rule::online, .initial_instar = start};
    EXPECT_EQ(train(x, x, options).live_units(), 1);
    options.conscience = 1.2;
    const Floats y = train(x, x, options).recall(context(), x.view().slice(0, 2));
    EXPECT_NEAR(y(0, 0) / scale, 10, 1e-3);
    EXPECT_NEAR(y(1, 0) / scale, 20, 1e-3);
  }
}

TEST_P(Learning, EpochsReportTheirErrorsUntilNoWinnerChanges) {
  const Floats start = column({0, 10});
  History history;
  train(column({1, 3, 10, 14}), column({0, 2, 5, 11}),
        {.initial_instar = start, .on_epoch = history.callback()});
  ASSERT_EQ(history.epochs.size(), 2U);
  EXPECT_EQ(history.epochs[0].number, 1);
  EXPECT_EQ(history.epochs[0].quantisation_error, (1 + 9 + 0 + 16) / 4.0);
  EXPECT_EQ(history.epochs[1].number, 2);
  EXPECT_EQ(history.epochs[1].quantisation_error, (1 + 1 + 4 + 4) / 4.0);
  EXPECT_EQ(history.epochs[1].output_error, (1 + 1 + 9 + 9) / 4.0);
  EXPECT_EQ(history.epochs[1].dead_units, 0);
}

TEST_P(Learning, TheBatchRuleNeverRaisesTheQuantisationError) {
  History history;
  train(gaussian(1500, 4, 1), {}, {.units = 12, .epochs = 6, .on_epoch = history.callback()});
  ASSERT_GE(history.epochs.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(history.epochs, std::greater{}, &Epoch::quantisation_error));
}

TEST_P(Learning, OutstarEpochsFollowTheInstarsAndStopWithinTheTolerance) {
  const Floats x = column({0, 10});
  const Floats zeros = column({0, 0});
  History history;
  const Network net = train(x, column({8, 8}),
                            {.rule = Rule::online,
                             .epochs = 9,
                             .initial_instar = x,
                             .initial_outstar = zeros,
                             .beta = 0.5,
                             .tolerance = 1.5,
                             .on_epoch = history.callback()});
  ASSERT_GT(history.epochs.size(), 10U);
  EXPECT_TRUE(std::isnan(history.epochs[8].output_error));
  EXPECT_EQ(history.epochs[9].number, 10);
  EXPECT_GT(history.epochs.end()[-2].output_error, 1.5);
  EXPECT_LE(history.epochs.back().output_error, 1.5);
  EXPECT_NEAR(net.outstar()(0, 0), 8, 1);
}

TEST_P(Learning, ACallbackEndsTrainingWithAUsableNetwork) {
  const Floats x = gaussian(80, 3, 1);
  const Floats y = make_data(Data::offset, 80, 1, 2);
  for (const Rule rule : kRules) {
    History history;
    const Network net = train(x, y, {.units = 9, .rule = rule, .on_epoch = history.callback(1)});
    EXPECT_EQ(history.epochs.size(), 1U);
    const Floats recalled = net.recall(context(), x);
    for (const float value : recalled.values()) ASSERT_NEAR(value, 1000, 5) << name_of(rule);
  }
}

TEST_P(Learning, StartsOfRowsTakeEachAtMostOnce) {
  const Floats x = column({1, 2, 3, 4, 5, 6, 7});
  for (const Start init : {Start::rows, Start::kmeans_plus_plus}) {
    EXPECT_TRUE(std::ranges::is_permutation(start_of(x, {}, {.units = 99, .init = init}).values(),
                                            x.values()));
  }
  EXPECT_EQ(train(make_data(Data::duplicates, 90, 3, 1), {}, {.units = 20}).units(), 7);
}

TEST_P(Learning, TheClassStartIsEachClassMeanAndThenMore) {
  const Floats x = column({10, 1, 14, 3});
  const Floats labels = column({9, 4, 9, 4});
  const Floats start = start_of(x, Labels{labels}, {.units = 3, .init = Start::classes});
  EXPECT_TRUE(same_bits(start.view().slice(0, 2), column({2, 12})));
  EXPECT_EQ(std::ranges::count(x.values(), start(2, 0)), 1);
  EXPECT_REFUSED(train(x, labels, {.init = Start::classes}), "classes", "label");
}

TEST_P(Learning, UnitVectorsHaveLengthOneAndNoFavouriteDirection) {
  const Floats start = start_of({{1, 1, 1}}, {}, {.units = 600, .init = Start::unit_vectors});
  for (std::int64_t unit = 0; unit < 600; ++unit) {
    ASSERT_NEAR(std::hypot(start(unit, 0), start(unit, 1), start(unit, 2)), 1, 4 * FLT_EPSILON);
  }
  // On a sphere, each coordinate is uniform: 450 of the 1800 to a quarter, give or take 18.
  std::map<int, int> quarters;
  for (const float value : start.values()) ++quarters[static_cast<int>(2 * value + 2)];
  for (int quarter = 0; quarter < 4; ++quarter) EXPECT_NEAR(quarters[quarter], 450, 4 * 18);
}

TEST_P(Learning, StartsFillGapsSoThatInstarsHoldNoNaN) {
  const Floats x = {{1, kNaN, kNaN}, {kNaN, 20, kNaN}, {kNaN, kNaN, kNaN}, {3, 40, kNaN}};
  const Floats labels = column({0, 1, 1, 2});
  for (const Start init : {Start::kmeans_plus_plus, Start::rows, Start::classes}) {
    for (const Activation activation : kActivations) {
      const Network net = train(x, Labels{labels},
                                {.units = 4,
                                 .activation = activation,
                                 .epochs = 2,
                                 .init = init,
                                 .missing = Missing::mask});
      EXPECT_TRUE(all_finite(net.instar())) << name_of(init) << ", " << name_of(activation);
      EXPECT_TRUE(all_finite(net.outstar())) << name_of(init) << ", " << name_of(activation);
    }
  }
  const Floats start = start_of(Floats(x.view().columns(0, 2)), Labels{labels},
                                {.units = 3, .init = Start::classes, .missing = Missing::mask});
  EXPECT_TRUE(same_bits(start, Floats{{1, 30}, {2, 20}, {3, 40}}));
}

TEST_P(Learning, AFullNetworkChoosesWinnersOnBothHalves) {
  // x alone would split the rows by its slight noise; y, on any scale, splits them in two.
  const Floats x = column({0, 1, 2, 3, 0, 1, 2, 3});
  const Floats y = scaled(column({1, 1, 1, 1, 2, 2, 2, 2}), 0x1p-20F);
  const Floats start = {{0, 0x1p-20F}, {3, 0x1p-19F}};
  for (const Rule rule : kRules) {
    SCOPED_TRACE(name_of(rule));
    const Network net = train(
        x, y, {.rule = rule, .epochs = 4, .initial_instar = start, .full = true, .balance = 0.9F});
    const Floats back = net.recall_reverse(context(), y);
    for (const float value : back.values()) EXPECT_NEAR(value, 1.5, 1e-5);
    for (int unit = 0; unit < 2; ++unit) {
      EXPECT_FLOAT_EQ(net.outstar()(unit, 0), start(unit, 1));
      EXPECT_FLOAT_EQ(net.reverse_instar()(unit, 0), start(unit, 1));
    }
  }
}

TEST_P(Learning, EachOfAFullNetworksFourTablesHasItsOwnRate) {
  const Floats start = {{0, 0}};
  const Network net = train(column({16, 32}), column({160, 320}),
                            {.activation = Activation::dot,
                             .rule = Rule::online,
                             .epochs = 1,
                             .initial_instar = start,
                             .full = true,
                             .alpha = 0.5,
                             .beta = 0.125,
                             .alpha_y = 0.25,
                             .beta_x = 0.75,
                             .shuffle = false});
  EXPECT_EQ(net.instar()(0, 0), 20);
  EXPECT_EQ(net.reverse_instar()(0, 0), 110);
  EXPECT_EQ(net.outstar()(0, 0), 180);
  EXPECT_EQ(net.reverse_outstar()(0, 0), 28);
}

TEST_P(Learning, AFullCosineNetworkNormalisesEachHalf) {
  for (const Rule rule : kRules) {
    const Network net =
        train({{3, 4}}, Floats{{0, -50}},
              {.activation = Activation::cosine, .rule = rule, .epochs = 2, .full = true});
    EXPECT_TRUE(same_bits(net.instar(), Floats{{0.6F, 0.8F}}));
    EXPECT_TRUE(same_bits(net.reverse_instar(), Floats{{0, -1}}));
    EXPECT_TRUE(same_bits(net.recall(context(), Floats{{1, 1}}), Floats{{0, -50}}));
    EXPECT_TRUE(same_bits(net.recall_reverse(context(), Floats{{1, 1}}), Floats{{3, 4}}));
  }
}

TEST_P(Learning, AnyScaleLearnsTheSameOrIsRefused) {
  const Floats x = gaussian(30, 3, 1);
  for (const Rule rule : kRules) {
    for (const bool full : {false, true}) {
      const TrainOptions options = {.units = 4, .rule = rule, .epochs = 2, .full = full};
      const Floats expected(train(x, x, options).instar());
      for (int exponent = -120; exponent <= 120; exponent += 5) {
        const float scale = std::ldexp(1.0F, exponent);
        try {
          EXPECT_TRUE(
              same_bits(train(scaled(x, scale), x, options).instar(), scaled(expected, scale)))
              << name_of(rule) << (full ? ", full, 2^" : ", 2^") << exponent;
        } catch (const InvalidArgument& error) {
          EXPECT_GT(std::abs(exponent), 45) << error.what();
        }
      }
    }
  }
}

TEST_P(Learning, ResumingGivesTheBitsOfAnUnbrokenRun) {
  const Floats x = gaussian(300, 5, 1);
  const Floats y = gaussian(x.rows(), 2, 2);
  const TrainOptions variants[] = {
      {.rule = Rule::batch},
      {.activation = Activation::cosine, .rule = Rule::minibatch, .batch_size = 16},
      {.rule = Rule::online, .conscience = 1.1},
      {.rule = Rule::online, .full = true, .together = true},
      {.init = Start::unit_vectors, .full = true}};
  struct PowerCut {};
  for (TrainOptions options : variants) {
    SCOPED_TRACE(testing::Message() << name_of(options.rule) << (options.full ? ", full" : ""));
    options.units = 7;
    options.epochs = 4;
    const Network expected = train(x, y, options);

    // Each attempt is cut off at its second report, and so gets one epoch further than the last.
    const TempFolder folder;
    options.checkpoint = folder / "state";
    options.resume = true;
    int reports = 0;
    options.on_epoch = [&](const Epoch&) { return ++reports < 2 ? true : throw PowerCut{}; };
    std::optional<Network> resumed;
    int attempts = 0;
    for (; !resumed && attempts < 10; ++attempts, reports = 0) {
      try {
        resumed = train(x, y, options);
      } catch (const PowerCut&) {
        EXPECT_TRUE(std::filesystem::exists(options.checkpoint));
      }
    }
    EXPECT_GT(attempts, 1);
    EXPECT_TRUE(resumed && same_bits(*resumed, expected));
    EXPECT_TRUE(same_bits(train(x, y, options), expected)) << "resuming after the end";
  }
}

// What follows is decided above the backends, so one of them will do.
class Training : public ::testing::Test {
 protected:
  Network train(const TrainOptions& options) { return Network::train(context_, x_, y_, options); }

  Context context_ = Context({.device = "cpu"});
  Floats x_ = gaussian(60, 3, 1);
  Floats y_ = gaussian(60, 2, 2);
};

TEST_F(Training, KMeansPlusPlusDrawsBySquaredDistance) {
  constexpr int kSeeds = 6000;
  const Floats x = column({1, 2, 4, 8});
  std::map<Row, int> counts;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Network net = Network::train(
        context_, x, {},
        {.units = 3, .rule = Rule::online, .epochs = 1, .seed = seed, .alpha = kStandStill});
    ++counts[{net.instar().data(), net.instar().data() + 3}];
  }
  const auto chance = [&](float next, float first, float second) {
    const auto weight = [&](float row) {
      return std::pow(std::min(std::abs(row - first), std::abs(row - second)), 2);
    };
    return weight(next) / (weight(1) + weight(2) + weight(4) + weight(8));
  };
  Row order = {1, 2, 4, 8};
  do {
    const double expected =
        kSeeds / 4.0 * chance(order[1], order[0], order[0]) * chance(order[2], order[0], order[1]);
    EXPECT_NEAR((counts[{order[0], order[1], order[2]}]), expected, 4 * std::sqrt(expected) + 1)
        << order[0] << ", " << order[1] << ", " << order[2];
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(Training, KMeansPlusPlusFindsEachOfManyClusters) {
  constexpr int kClusters = 1500;
  Floats x = scaled(gaussian(3 * kClusters, 2, 1), 1e-4F);
  for (std::int64_t r = 0; r < x.rows(); ++r) {
    const std::int64_t cluster = r % kClusters;
    const std::int64_t line = cluster / 40;
    x(r, 0) += static_cast<float>(line);
    x(r, 1) += static_cast<float>(cluster % 40);
  }
  History history;
  Network::train(context_, x, {},
                 {.units = kClusters, .epochs = 1, .on_epoch = history.callback()});
  // One cluster without a unit would add 1 / kClusters.
  EXPECT_LT(history.epochs.at(0).quantisation_error, 0.5 / kClusters);
}

TEST_F(Training, BadOptionsAreNamed) {
  const Floats narrow = gaussian(4, 2, 3);
  const Floats start = gaussian(4, 3, 3);
  const Floats with_nan = with_gaps(start, 0.5, 1);
  const Floats none(0, 3);
  const Rule online = Rule::online;
  const std::pair<const char*, TrainOptions> cases[] = {
      {"units", {.units = 0}},
      {"units", {.units = 1LL << 40, .init = Start::unit_vectors}},
      {"epochs", {.epochs = -1}},
      {"initial_instar", {.initial_instar = narrow}},
      {"initial_instar", {.initial_instar = with_nan}},
      {"initial_instar", {.initial_instar = none}},
      {"initial_instar", {.initial_instar = start, .full = true}},
      {"initial_outstar", {.rule = online, .initial_instar = start, .initial_outstar = start}},
      {"initial_outstar", {.units = 9, .rule = online, .initial_outstar = narrow}},
      {"balance", {.full = true, .balance = 0}},
      {"balance", {.full = true, .balance = kNaN}},
      {"alpha", {.rule = online, .alpha = 0}},
      {"alpha", {.rule = online, .alpha = 1.5}},
      {"alpha", {.rule = online, .alpha = kNaN}},
      {"alpha", {.rule = online, .alpha = {Decay::exponential, 0.5, 0}}},
      {"beta", {.rule = online, .beta = -0.1}},
      {"alpha_y", {.rule = online, .full = true, .alpha_y = 2}},
      {"beta_x", {.rule = online, .full = true, .beta_x = 2}},
      {"alpha_y", {.rule = online, .alpha_y = 0.5}},
      {"together", {.together = true}},
      {"conscience", {.conscience = 2}},
      {"conscience", {.rule = online, .conscience = 0.5}},
      {"conscience", {.rule = online, .conscience = kNaN}},
      {"batch_size", {.rule = Rule::minibatch, .batch_size = 0}},
      {"tolerance", {.tolerance = -1}},
      {"checkpoint_every", {.checkpoint_every = 0}},
      {"checkpoint", {.resume = true}}};
  for (const auto& bad : cases) EXPECT_REFUSED(train(bad.second), bad.first);
  EXPECT_REFUSED(Network::train(context_, none), "rows");
  EXPECT_REFUSED(Network::train(context_, x_, narrow), "60", "4");
  EXPECT_REFUSED(Network::train(context_, x_, {}, {.full = true}), "full", "y");
  EXPECT_REFUSED(Network::train(context_, Floats(5, 2, kNaN), {}, {.missing = Missing::mask}), "x");
  for (const char* text : {"", "fast", "0.1x", "linear:0.5", "linear:1:1:1", "inverse_wins:1"}) {
    EXPECT_REFUSED(Schedule::parse(text), text);
  }
}

TEST_F(Training, ACheckpointOfAnotherRunIsRefusedAndKept) {
  const TempFolder folder;
  const TrainOptions options = {.units = 5,
                                .rule = Rule::online,
                                .epochs = 3,
                                .checkpoint = folder / "state",
                                .resume = true};
  const Network expected = train(options);
  const std::function<void(TrainOptions&)> changes[] = {
      [](TrainOptions& other) { other.seed = 1; },
      [](TrainOptions& other) { other.units = 6; },
      [](TrainOptions& other) { other.epochs = 4; },
      [](TrainOptions& other) { other.rule = Rule::batch; },
      [](TrainOptions& other) { other.activation = Activation::dot; },
      [](TrainOptions& other) { other.alpha.end = 0.02; },
      [](TrainOptions& other) { other.shuffle = false; },
      [](TrainOptions& other) { other.full = true; }};
  for (const auto& change : changes) {
    TrainOptions other = options;
    change(other);
    EXPECT_THROW(train(other), Error);
  }
  for (Floats* data : {&x_, &y_}) {
    float& value = (*data)(37, 1);
    const float kept = std::exchange(value, std::nextafter(value, 9.0F));
    EXPECT_THROW(train(options), Error);
    value = kept;
  }
  EXPECT_TRUE(same_bits(train(options), expected));

  std::filesystem::resize_file(options.checkpoint, file_size(options.checkpoint) - 1);
  EXPECT_THROW(train(options), FileError);
  expected.save(options.checkpoint);
  EXPECT_THROW(train(options), FileError);
  EXPECT_THROW(train({.checkpoint = folder / "absent" / "state"}), FileError);
}

TEST_F(Training, StoppingByCallbackCanBeResumedOnAnotherBackend) {
  const TempFolder folder;
  for (const Rule rule : kRules) {
    TrainOptions options = {.units = 8, .rule = rule, .epochs = 5, .batch_size = 25};
    const Network expected = train(options);
    History history;
    options.checkpoint = folder / name_of(rule);
    options.on_epoch = history.callback(2);
    train(options);
    options.on_epoch = history.callback();
    options.resume = true;
    Context plain = reference();
    EXPECT_TRUE(same_bits(Network::train(plain, x_, y_, options), expected)) << name_of(rule);
    EXPECT_EQ(history.epochs.at(2).number, 3);
  }
}

}  // namespace
}  // namespace cpn::test

// Maps: their geometry, and what a neighbourhood learns.
#include <gmock/gmock.h>

#include "helpers.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using ::testing::ElementsAre;

std::vector<Map> every_kind(std::int64_t width, std::int64_t height) {
  std::vector<Map> maps;
  for (const Topology topology : {Topology::hexagonal, Topology::rectangular}) {
    maps.push_back({width, height, topology});
    if (height % 2 == 0 || topology == Topology::rectangular) {
      maps.push_back({width, height, topology, true});
    }
  }
  return maps;
}

TEST(MapGeometry, AHexagonHasSixNeighboursAtDistanceOne) {
  const Map map = Map::parse("3x3");
  EXPECT_THAT(map.neighbours(4), ElementsAre(1, 2, 3, 5, 7, 8));
  EXPECT_THAT(map.neighbours(0), ElementsAre(1, 3));
  for (const std::int64_t unit : map.neighbours(4)) {
    EXPECT_EQ(map.distance(4, unit), 1);
    EXPECT_NEAR(std::hypot(map.position(unit).x - 1.5, map.position(unit).y - map.position(4).y), 1,
                1e-15);
  }
  EXPECT_THAT((Map{3, 3, Topology::rectangular}.neighbours(4)), ElementsAre(1, 3, 5, 7));
}

TEST(MapGeometry, ATorusHasNoEdge) {
  const Map hexagons = {5, 4, Topology::hexagonal, true};
  const Map squares = {5, 3, Topology::rectangular, true};
  for (int unit = 0; unit < 20; ++unit) EXPECT_EQ(hexagons.neighbours(unit).size(), 6);
  EXPECT_THAT(hexagons.neighbours(0), ElementsAre(1, 4, 5, 9, 15, 19));
  EXPECT_THAT(squares.neighbours(0), ElementsAre(1, 4, 5, 10));
  EXPECT_EQ(squares.distance(0, 13), std::sqrt(5.0));
  EXPECT_EQ(squares.unit_at({-1, -1}), 14);
}

TEST(MapGeometry, APositionLeadsBackToItsUnit) {
  for (const auto& [width, height] : {std::pair(2, 5), {5, 2}, {3, 3}, {1, 1}, {4, 1}, {1, 4}}) {
    for (const Map& map : every_kind(width, height)) {
      for (std::int64_t unit = 0; unit < map.units(); ++unit) {
        const auto [x, y] = map.position(unit);
        EXPECT_EQ(map.unit_at({x, y}), unit);
        EXPECT_EQ(map.unit_at({x + 0.3, y - 0.35}), unit);
        EXPECT_EQ(map.unit_at({x - 0.3, y + 0.35}), unit);
      }
    }
  }
  EXPECT_EQ(Map::parse("5x2").unit_at({100, 100}), 9);
}

TEST(MapGeometry, ImpossibleMapsAreRefused) {
  for (const char* size : {"", "10", "10x", "x10", "10x10x2", "3.5x2", "10 x 10"}) {
    EXPECT_REFUSED(Map::parse(size), "WIDTHxHEIGHT");
  }
  EXPECT_REFUSED(Map::parse("0x5"), "0x5");
  EXPECT_REFUSED(Map::parse("4000000000x4000000000"), "at most");
  EXPECT_REFUSED((Map{4, 3, Topology::hexagonal, true}.position(0)), "even height", "4x4");
  EXPECT_REFUSED(Map::parse("2x2").position(4), "no unit 4");
}

double weight(const TrainOptions& options, std::int64_t from, std::int64_t to) {
  const double apart = options.map.distance(from, to) / options.radius->start;
  if (options.neighbourhood == Neighbourhood::bubble) return apart <= 1 ? 1 : 0;
  return apart <= 4 ? std::exp(-apart * apart / 2) : 0;
}

/// Expects each unit to be at the mean of the rows, weighted by their winners' distance from it.
void expect_weighted_means(const TrainOptions& options, const Units& winners, const Floats& rows,
                           MatrixView<const float> actual) {
  for (std::int64_t unit = 0; unit < actual.rows(); ++unit) {
    for (std::int64_t i = 0; i < rows.cols(); ++i) {
      double sum = 0;
      double total = 0;
      for (std::int64_t r = 0; r < rows.rows(); ++r) {
        if (std::isnan(rows(r, i))) continue;
        sum += weight(options, winners(r, 0), unit) * rows(r, i);
        total += weight(options, winners(r, 0), unit);
      }
      ASSERT_NEAR(actual(unit, i), sum / total, 1e-5) << "unit " << unit << ", column " << i;
    }
  }
}

TEST(MapRules, ABatchEpochTakesTheWeightedMeansOfBothLayers) {
  Context context({.device = "cpu"});
  const RecallOptions masked = {.missing = Missing::mask};
  for (const double gaps : {0.0, 0.1}) {
    const Floats x = with_gaps(gaussian(300, 11, 1), gaps, 4);
    const Floats y = with_gaps(gaussian(300, 2, 2), gaps, 5);
    for (const auto& [width, height] : {std::pair(6, 4), {3, 7}, {2, 2}}) {
      for (const Map& map : every_kind(width, height)) {
        for (const Neighbourhood shape : {Neighbourhood::gaussian, Neighbourhood::bubble}) {
          const Floats start = gaussian(map.units(), 11, 3);
          const TrainOptions options = {.epochs = 1,
                                        .initial_instar = start,
                                        .missing = Missing::mask,
                                        .map = map,
                                        .neighbourhood = shape,
                                        .radius = shape == Neighbourhood::bubble ? 2.1 : 0.7};
          const Network net = Network::train(context, x, y, options);
          const Units before = Network::store(context, start).winners(context, x, masked).units;
          expect_weighted_means(options, before, x, net.instar());
          expect_weighted_means(options, net.winners(context, x, masked).units, y, net.outstar());
        }
      }
    }
  }
}

TEST(MapRules, OnlineOutstarsSettleOnTheSameMeans) {
  Context context({.device = "cpu"});
  const Floats x = gaussian(200, 3, 1);
  const Floats y = gaussian(200, 2, 2);
  const TrainOptions options = {.rule = Rule::online, .epochs = 2, .map = {4, 3}, .radius = 0.8};
  const Network net = Network::train(context, x, y, options);
  expect_weighted_means(options, net.winners(context, x).units, y, net.outstar());
}

TEST(MapRules, AnOnlineStepMovesTheNeighboursOnBothLayers) {
  Context context({.device = "reference"});
  const Floats start = column({0, 8, 16, 24, 32});
  const Floats outputs(5, 1);
  TrainOptions options = {.rule = Rule::online,
                          .epochs = 1,
                          .initial_instar = start,
                          .initial_outstar = outputs,
                          .map = {5, 1},
                          .neighbourhood = Neighbourhood::bubble,
                          .radius = 1.0,
                          .alpha = 0.5,
                          .beta = 0.25,
                          .together = true};
  const Network bubble = Network::train(context, column({10}), column({4}), options);
  EXPECT_TRUE(same_bits(bubble.instar(), column({5, 9, 13, 24, 32})));
  EXPECT_TRUE(same_bits(bubble.outstar(), column({1, 1, 1, 0, 0})));

  options.neighbourhood = Neighbourhood::gaussian;
  const Network bell = Network::train(context, column({10}), column({4}), options);
  EXPECT_FLOAT_EQ(bell.instar()(3, 0), 24 - 7 * std::exp(-2.0F));
  EXPECT_FLOAT_EQ(bell.outstar()(3, 0), std::exp(-2.0F));
}

TEST(MapRules, DefaultsUnfoldAMapOverASquare) {
  Context context({.device = "cpu"});
  Random random(1);
  Floats x(2000, 2);
  for (float& value : x.values()) value = static_cast<float>(random.uniform());
  for (const Rule rule : {Rule::batch, Rule::online}) {
    for (const Neighbourhood shape : {Neighbourhood::gaussian, Neighbourhood::bubble}) {
      const Map map = {8, 8};
      const Network net =
          Network::train(context, x, {}, {.rule = rule, .map = map, .neighbourhood = shape});
      const Units best = net.winners(context, x, {.k = 2}).units;
      int apart = 0;
      for (int r = 0; r < x.rows(); ++r) apart += map.distance(best(r, 0), best(r, 1)) > 1 ? 1 : 0;
      EXPECT_LT(apart, 0.1 * x.rows()) << name_of(rule) << ", " << name_of(shape);
      EXPECT_EQ(std::ranges::count(net.wins(), 0), 0);
    }
  }
}

TEST(MapRules, AMapKeepsAllItsUnitsAndCountsItsHits) {
  Context context({.device = "cpu"});
  const Floats x = {{0, 0}, {0, 1}, {1, 0}, {1, 1}, {1, 1}};
  const Floats y = column({1, 2, 3, 4, 4});
  for (const Rule rule : {Rule::batch, Rule::online}) {
    const Network net = Network::train(context, x, y, {.rule = rule, .map = {9, 9}});
    ASSERT_EQ(net.units(), 81);
    EXPECT_TRUE(all_finite(net.instar()) && all_finite(net.outstar()));
    const Units best = net.winners(context, x).units;
    EXPECT_EQ(net.wins()[best(4, 0)], 2);
    EXPECT_EQ(std::ranges::count(net.wins(), 0), 77);
    const Floats recalled = net.recall(context, x);
    for (int r = 0; r < x.rows(); ++r) EXPECT_NEAR(recalled(r, 0), y(r, 0), 0.01) << name_of(rule);
  }
}

TEST(MapRules, TheGridIsSavedAndCannotGrow) {
  Context context({.device = "cpu"});
  const Map map = {3, 2, Topology::rectangular, true};
  const Floats x = gaussian(20, 2, 1);
  Network net = Network::from_bytes(Network::train(context, x, {}, {.map = map}).to_bytes());
  EXPECT_EQ(net.map(), map);
  EXPECT_REFUSED(net.add(context, x), "no room");
  EXPECT_FALSE(Network::store(context, x).map().given());
}

TEST(MapRules, BadOptionsAreNamed) {
  Context context({.device = "cpu"});
  const Floats x = gaussian(20, 2, 1);
  const auto train = [&](const TrainOptions& options) { Network::train(context, x, {}, options); };
  EXPECT_REFUSED(train({.radius = 1.0}), "radius is for a map");
  EXPECT_REFUSED(train({.map = {3, 0}}), "3x0");
  EXPECT_REFUSED(train({.rule = Rule::minibatch, .map = {3, 3}}), "batch", "online");
  EXPECT_REFUSED(train({.initial_instar = x, .map = {3, 3}}), "20 rows", "9 units");
  EXPECT_REFUSED(train({.map = {3, 3}, .radius = -1.0}), "radius is -1");
  EXPECT_REFUSED(train({.map = {3, 3}, .radius = Schedule(Decay::exponential, 2, 0)}), "radius");
  EXPECT_REFUSED(train({.map = {3, 3}, .radius = Decay::inverse_wins}), "inverse_wins");
}

TEST(MapRules, ResumingGivesTheBitsOfAnUnbrokenRun) {
  Context context({.device = "cpu"});
  const Floats x = gaussian(100, 4, 1);
  const Floats y = gaussian(100, 2, 2);
  for (const Rule rule : {Rule::batch, Rule::online}) {
    const TempFolder folder;
    TrainOptions options = {.rule = rule, .epochs = 3, .map = {4, 4}};
    const Network whole = Network::train(context, x, y, options);
    options.checkpoint = folder / "state";
    options.resume = true;
    options.on_epoch = [](const Epoch&) { return false; };
    for (int epoch = 0; epoch < 6; ++epoch) Network::train(context, x, y, options);
    EXPECT_TRUE(same_bits(Network::train(context, x, y, options), whole));
    options.map.toroidal = true;
    EXPECT_REFUSED(Network::train(context, x, y, options), "other options");
  }
}

class Maps : public BackendTest {};
CPN_TEST_ON_TUNED_BACKENDS(Maps);

TEST_P(Maps, HaveTheReferencesBits) {
  Context plain = reference();
  for (int seed = 0; seed < seed_count(12); ++seed) {
    Random random(seed);
    const bool masked = random.chance(0.4);
    const Rule rule = seed % 2 == 0 ? Rule::online : Rule::batch;
    // More units than a block of the GPU has teams, once.
    const Map map = {seed == 0 ? 17 : random.between(1, 5),
                     2 * random.between(seed == 0 ? 2 : 1, 2),
                     random.pick({Topology::hexagonal, Topology::rectangular}), random.chance(0.5)};
    const Floats x = with_gaps(gaussian(24, random.pick({3, 16, 37}), seed), masked ? 0.1 : 0, 1);
    const Floats y = with_gaps(gaussian(24, 3, seed + 100), masked ? 0.1 : 0, 2);
    const TrainOptions options = {
        .activation = kActivations[seed / 2 % 3],
        .rule = rule,
        .epochs = 2,
        .seed = random.bits(),
        .missing = masked ? Missing::mask : Missing::error,
        .full = seed % 12 >= 6,
        .map = map,
        .neighbourhood = random.pick({Neighbourhood::gaussian, Neighbourhood::bubble}),
        .beta = random.pick<Schedule>({0.2, Decay::inverse_wins}),
        .together = rule == Rule::online && random.chance(0.5),
        .conscience = rule == Rule::online ? random.pick({0.0, 1.5}) : 0};
    Context tuned = make_context({.threads = random.pick({1, 2, 7})});
    EXPECT_TRUE(
        same_bits(Network::train(tuned, x, y, options), Network::train(plain, x, y, options)))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace cpn::test

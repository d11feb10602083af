// Any number of ranks, split in any way, give the bits of one process.
#include <algorithm>

#include "mpi/world.hpp"

namespace cpn::test {
namespace {

struct Lesson {
  Matrix<float> x;
  Matrix<float> y = {};
  bool labels = false;
  TrainOptions options = {};

  Targets targets(const Portion& own) const {
    const InputView values = rows_in(y, own);
    return labels ? Targets(Labels{values}) : Targets(values);
  }
  Network alone(Context& context) const {
    return Network::train(context, x, targets({0, x.rows()}), options);
  }
  Network on(Ranks& ranks, Context& context, std::uint64_t split) const {
    const Portion own = uneven_portion(ranks, x.rows(), split);
    return ranks.train(context, rows_in(x, own), targets(own), options);
  }
};

/// Ascending, so that no rank sees all the classes.
Matrix<float> sorted_labels(std::int64_t rows) {
  Matrix<float> labels(rows, 1);
  for (std::int64_t r = 0; r < rows; ++r) labels(r, 0) = static_cast<int>(7 - r * 5 / rows * 3);
  return labels;
}

Lesson random_lesson(std::uint64_t seed) {
  Random random(seed);
  const auto rows = random.pick<std::int64_t>({5, 90, 1500});
  const auto kind = static_cast<Data>(seed % kDataKinds);
  Lesson lesson = {make_data(kind, rows, random.pick({1, 3, 17}), seed)};
  TrainOptions& options = lesson.options;
  options = {
      .units = random.between(5, 40),
      .activation = random.pick({Activation::euclidean, Activation::cosine, Activation::dot}),
      .epochs = 4,
      .init = static_cast<Start>(seed % 4),
      .seed = seed};
  lesson.labels = options.init == Start::classes || random.chance(0.2);
  if (lesson.labels || random.chance(0.6)) {
    lesson.y = lesson.labels ? sorted_labels(rows) : gaussian(rows, 2, seed + 1);
    options.full = random.chance(0.4);
  }
  if (rows > 5 && kind != Data::sparse && kind != Data::lattice && kind != Data::denormals &&
      random.chance(0.4)) {
    options.missing = Missing::mask;
    lesson.x = with_gaps(lesson.x, 0.2, seed);
    lesson.y = with_gaps(lesson.y, 0.2, seed + 1);
  }
  if (random.chance(0.2)) options.map = {.width = 4, .height = 3};
  return lesson;
}

void expect_same_training(Ranks& ranks, Context& context, Lesson lesson, std::uint64_t split) {
  std::vector<double> errors;
  lesson.options.on_epoch = [&](const Epoch& epoch) {
    errors.insert(errors.end(), {epoch.quantisation_error, epoch.output_error,
                                 static_cast<double>(epoch.dead_units)});
    return true;
  };
  Context cpu = one_thread();
  const Network expected = lesson.alone(cpu);
  const std::vector<double> expected_errors = std::exchange(errors, {});
  const bool listens = ranks.rank() == ranks.size() - 1;
  if (!listens) lesson.options.on_epoch = {};
  const Network network = lesson.on(ranks, context, split);
  EXPECT_TRUE(same_bits(network, expected));
  EXPECT_EQ(network.to_bytes(), expected.to_bytes());
  if (listens) {
    EXPECT_EQ(errors, expected_errors);
  }
}

TEST(SameBits, InTraining) {
  Context context = one_thread();
  on_each_count([&](Ranks& ranks) {
    for (int seed = 0; seed < seed_count(24); ++seed) {
      SCOPED_TRACE(seed);
      expect_same_training(ranks, context, random_lesson(seed), seed);
    }
  });
}

TEST(SameBits, WhenDeadUnitsRestart) {
  Context context = one_thread();
  const Matrix<float> far_away(12, 3, 50.0F);
  Lesson lesson = {gaussian(3000, 3, 1)};
  lesson.options = {.epochs = 3, .initial_instar = far_away};
  EXPECT_EQ(lesson.alone(context).live_units(), 12);
  on_each_count([&](Ranks& ranks) { expect_same_training(ranks, context, lesson, 5); });
}

TEST(SameBits, AfterResumingOnAnotherNumberOfRanks) {
  Context context = one_thread();
  mpi::Communicator world;
  const TempFolder folder;
  Lesson lesson = {gaussian(400, 5, 1), gaussian(400, 2, 2)};
  lesson.options = {.units = 20, .epochs = 6, .full = true};
  const Network expected = lesson.alone(context);

  // Each count of ranks does one more epoch. Only rank 0's folder ever holds the file.
  lesson.options.checkpoint = folder / "state";
  lesson.options.resume = true;
  on_each_count([&](Ranks& ranks) {
    lesson.options.on_epoch = [&](const Epoch& epoch) {
      EXPECT_EQ(epoch.number, ranks.size());
      return ranks.rank() != ranks.size() - 1;
    };
    lesson.on(ranks, context, ranks.size());
  });
  lesson.options.on_epoch = {};
  EXPECT_TRUE(same_bits(lesson.on(world, context, 9), expected));
  EXPECT_EQ(exists(lesson.options.checkpoint), world.rank() == 0);
}

/// Every kind of result.
struct Answers {
  Answers(const Network& network, std::int64_t rows, std::int64_t k)
      : units(rows, k), scores(rows, k), y(rows, network.outputs()) {
    if (network.full()) x = Matrix<float>(rows, network.inputs());
  }
  Results views() { return {units, scores, y, x}; }

  void expect_same(const Answers& all, std::int64_t first = 0) const {
    const std::int64_t rows = units.rows();
    EXPECT_TRUE(same_bits(units, all.units.view().slice(first, rows)));
    EXPECT_TRUE(same_bits(scores, all.scores.view().slice(first, rows)));
    EXPECT_TRUE(same_bits(y, all.y.view().slice(first, rows)));
    EXPECT_TRUE(same_bits(x, all.x.view().slice(first, rows)));
  }

  Matrix<std::int32_t> units;
  Matrix<float> scores;
  Matrix<float> y;
  Matrix<float> x;
};

void expect_same_recall(Ranks& ranks, Context& context, std::uint64_t seed) {
  Random random(seed);
  Context cpu = one_thread();
  const auto kind = random.pick({Data::gaussian, Data::duplicates, Data::clusters, Data::offset});
  const auto units = random.pick<std::int64_t>({2, 3, 150});
  const int dim = random.pick({2, 19});
  const bool full = random.chance(0.4);
  const Matrix<float> y = full || random.chance(0.6) ? gaussian(units, 3, seed) : Matrix<float>();
  const Activation activation =
      random.pick({Activation::euclidean, Activation::cosine, Activation::dot});
  Network whole = Network::store(cpu, make_data(kind, units, dim, seed), y,
                                 {.activation = activation, .full = full});
  if (random.chance(0.3)) whole.remove(std::array{1});

  RecallOptions options = {.k = random.between(1, std::min<std::int64_t>(units, 9)),
                           .blend = random.pick({Blend::automatic, Blend::barycentric}),
                           .missing = random.pick({Missing::error, Missing::mask})};
  const double gaps = options.missing == Missing::mask ? 0.3 : 0;
  const Matrix<float> x_rows = with_gaps(make_data(kind, 70, dim, seed + 1), gaps, seed);
  const Matrix<float> y_rows = gaussian(70, 3, seed + 2);
  const int halves = full ? random.between(1, 3) : 1;
  const Cue cue = {halves & 1 ? x_rows : InputView(), halves & 2 ? y_rows : InputView()};

  const TempFolder folder;
  const std::filesystem::path path = shared(ranks, folder / "model");
  ranks.together([&] {
    if (ranks.rank() == 0) whole.save(path);
  });
  ShardedNetwork sharded = ShardedNetwork::load(ranks, path);
  EXPECT_LE(sharded.own().units(), units / ranks.size() + 1);
  if (halves == 1 && random.chance(0.4)) {
    std::vector<float> thresholds(units, kNaN);
    const float usual = whole.winners(cpu, x_rows, {.missing = options.missing}).scores(0, 0);
    for (std::int64_t unit = 0; unit < units; ++unit)
      thresholds[unit] = unit % 7 < 6 ? usual : kNaN;
    whole.set_thresholds(thresholds);
    sharded.set_thresholds(thresholds);
  }
  Answers expected(whole, 70, options.k);
  whole.recall_into(cpu, cue, expected.views(), options);

  const Portion own = uneven_portion(ranks, 70, seed);
  Answers by_rows(whole, own.count, options.k);
  ranks.recall_into(context, whole, {rows_in(cue.x, own), rows_in(cue.y, own)}, by_rows.views(),
                    options);
  by_rows.expect_same(expected, own.first);

  // The results go to rank 0, to the last rank, or to all.
  const bool asks = seed % 3 == 2 || ranks.rank() == (seed % 3 == 0 ? 0 : ranks.size() - 1);
  Answers by_units(whole, 70, options.k);
  sharded.recall_into(context, cue, asks ? by_units.views() : Results{}, options);
  if (asks) by_units.expect_same(expected);
}

TEST(SameBits, InRecallByRowsAndByUnits) {
  Context context = one_thread();
  on_each_count([&](Ranks& ranks) {
    for (int seed = 0; seed < seed_count(30); ++seed) {
      SCOPED_TRACE(seed);
      expect_same_recall(ranks, context, seed);
    }
  });
}

TEST(SameBits, FromUnitsThatEachRankStored) {
  Context context = one_thread();
  const Matrix<float> x = gaussian(50, 4, 1);
  const Matrix<float> queries = gaussian(20, 4, 2);
  const Network whole = Network::store(context, x);
  Answers expected(whole, 20, 50);
  whole.recall_into(context, {queries}, expected.views(), {.k = 50});
  on_each_count([&](Ranks& ranks) {
    for (int split = 0; split < 4; ++split) {
      const Portion own = uneven_portion(ranks, 50, split);
      ShardedNetwork sharded(ranks, Network::store(context, rows_in(x, own)));
      Answers answers(whole, 20, 50);
      sharded.recall_into(context, {queries}, answers.views(), {.k = 50});
      answers.expect_same(expected);
    }
  });
}

TEST(Cuda, RanksTakeTheGpusInTurnAndGiveTheSameBits) {
  mpi::Communicator ranks;
  Context context = ranks.context({.device = "cuda"});
  EXPECT_EQ(context.device(), "cuda:" + std::to_string(ranks.rank() % cuda_device_count()));
  Lesson lesson = {with_gaps(gaussian(120, 5, 1), 0.1, 1), sorted_labels(120), true};
  lesson.options = {.units = 9, .epochs = 2, .init = Start::classes, .missing = Missing::mask};
  for (const int split : {0, 3}) expect_same_training(ranks, context, lesson, split);
  for (int seed = 0; seed < 3; ++seed) expect_same_recall(ranks, context, seed);
}

}  // namespace
}  // namespace cpn::test

// Seeded property tests: every SIMD target and CUDA give the reference's bits.
//
// A failure prints its case. CPN_TEST_EFFORT=N tries N times as many seeds.
#include "helpers.hpp"

namespace cpn::test {
namespace {

/// A size on or beside the edge of a tile, or else any, from 1 to `most`.
std::int64_t draw_size(Random& random, std::int64_t most) {
  most = std::max<std::int64_t>(most, 1);
  const std::int64_t edge =
      random.pick({2, 4, 6, 8, 16, 32, 48, 64, 96, 128, 256, 512, 1024, 2048});
  const std::int64_t size = edge + random.between(-1, 1);
  return size <= most && random.chance(0.7) ? size : random.between(1, most);
}

Activation draw_activation(Random& random) { return kActivations[random.between(0, 2)]; }

/// Gaps that leave every row valid under `cosine`: its peak stays, unless nothing does.
Floats with_safe_gaps(Floats values, Random& random) {
  for (std::int64_t r = 0; r < values.rows(); ++r) {
    const std::span row(values.row(r), values.cols());
    const float* peak = &*std::ranges::max_element(row, {}, [](float v) { return std::abs(v); });
    const double share = random.pick({0.0, 0.0, 0.1, 0.1, 0.5, 0.5, 0.9, 1.0});
    for (float& value : row) {
      if (random.chance(share) && (&value != peak || share == 1)) value = kNaN;
    }
  }
  return values;
}

class Agreement : public BackendTest {
 protected:
  /// Checks a recall under each way of searching.
  void expect_agreement(const Network& net, InputView x, const RecallOptions& options) {
    const Answer expected = answer(net, reference_, x, options);
    for (std::size_t i = 0; i < std::size(kSearches); ++i) {
      if (contexts_.size() == i) {
        contexts_.push_back(make_context({.threads = 1 + int(i), .search = kSearches[i]}));
      }
      EXPECT_TRUE(same_bits(answer(net, contexts_[i], x, options), expected))
          << "search " << name_of(kSearches[i]);
    }
  }

  /// Thresholds that matter: scores that winners get, with some units left open.
  std::vector<float> draw_thresholds(Random& random, const Network& net, const Floats& x) {
    const RecallOptions options = {.k = std::min<std::int64_t>(net.live_units(), 5),
                                   .missing = Missing::mask};
    const Floats scores = net.winners(reference_, x, options).scores;
    const double open = random.pick({0.0, 0.1, 0.7});
    std::vector<float> thresholds(net.units(), kNaN);
    for (float& threshold : thresholds) {
      const std::int64_t pick = random.between(0, std::ssize(scores.values()) - 1);
      if (!random.chance(open)) threshold = scores.values()[pick];
    }
    return thresholds;
  }

  Context reference_ = reference();
  std::vector<Context> contexts_;
};

class RecallAgreement : public Agreement {};
CPN_TEST_ON_TUNED_BACKENDS(RecallAgreement);

TEST_P(RecallAgreement, OnRandomCases) {
  for (int seed = 0; seed < seed_count(300) && !HasFailure(); ++seed) {
    Random random(seed);
    const auto kind = Data(seed % kDataKinds);
    const Activation activation = draw_activation(random);
    constexpr std::int64_t kProducts = 1'000'000;
    const std::int64_t dim = draw_size(random, random.pick({4, 20, 70, 140, 300}));
    const std::int64_t units = draw_size(random, std::min<std::int64_t>(kProducts / 8 / dim, 2100));
    const std::int64_t rows =
        draw_size(random, std::min<std::int64_t>(kProducts / (dim + 16) / units, 300));
    RecallOptions options;
    options.k = std::min(units, random.pick<std::int64_t>({1, 1, 1, 2, 3, 3, 4, 8, 32, 33, 100}));
    if (units <= 300 && random.chance(0.1)) options.k = units;
    options.blend = random.pick({Blend::automatic, Blend::inverse_distance, Blend::barycentric});
    if (options.k > 33) options.blend = Blend::automatic;
    if (activation == Activation::cosine && random.chance(0.3)) options.blend = Blend::proportional;
    const bool masked = random.chance(0.2);
    const bool limited = random.chance(0.25);
    const bool thinned = random.chance(0.25);
    const float scale = random.pick({1.0F, 1.0F, 1.0F, 0x1p-15F, 0x1p25F});
    // Mostly like the units, but at times from somewhere else entirely.
    const Data cue_kind = random.chance(0.2) ? Data(random.between(0, kDataKinds - 1)) : kind;
    SCOPED_TRACE(testing::Message()
                 << "seed " << seed << ": " << rows << " x " << units << " x " << dim << ", "
                 << name_of(cue_kind) << " against " << name_of(kind) << " times " << scale << ", "
                 << name_of(activation) << ", k = " << options.k << ", " << name_of(options.blend)
                 << (masked ? ", masked" : "") << (limited ? ", thresholds" : "")
                 << (thinned ? ", removals" : ""));

    const Floats w = scaled(make_data(kind, units, dim, random.bits()), scale);
    const Floats y = gaussian(units, draw_size(random, 40), random.bits());
    Floats x = scaled(make_data(cue_kind, rows, dim, random.bits()), scale);
    std::copy_n(w.row(random.between(0, units - 1)), dim, x.row(random.between(0, rows - 1)));
    if (masked) {
      x = with_safe_gaps(x, random);
      options.missing = Missing::mask;
    }
    Network net = Network::store(context(), w, y, {.activation = activation});
    EXPECT_TRUE(same_bits(net, Network::store(reference_, w, y, {.activation = activation})));
    if (limited) net.set_thresholds(draw_thresholds(random, net, x));
    for (std::int32_t unit = 0; thinned && unit < units && net.live_units() > options.k; ++unit) {
      if (random.chance(0.6)) net.remove({&unit, 1});
    }
    expect_agreement(net, x, options);

    // A backend may take a shorter way when only the best unit is wanted.
    Units best(rows, 1);
    net.recall_into(contexts_[1], {.x = x}, {.units = best}, {.missing = options.missing});
    EXPECT_TRUE(same_bits(best, net.winners(reference_, x, {.missing = options.missing}).units));
  }
}

/// Whether a screen keeps so many units that a GPU hands the row to its direct kernel.
bool is_hard_to_screen(Data kind, Activation activation) {
  return kind == Data::clusters || kind == Data::duplicates || kind == Data::row_scales ||
         (kind == Data::offset && activation == Activation::cosine);
}

TEST_P(RecallAgreement, OnEveryKindOfDataThroughTheScreen) {
  const std::int64_t rows = 40;
  for (int kind = 0; kind < kDataKinds; ++kind) {
    const Floats w = make_data(Data(kind), 1100, 48, 1);
    const Floats x = make_data(Data(kind), rows, 48, 2);
    for (const Activation activation : kActivations) {
      SCOPED_TRACE(testing::Message() << name_of(Data(kind)) << ", " << name_of(activation));
      const Network net = Network::store(reference_, w, {}, {.activation = activation});
      Context screen = make_context({.search = Search::screen});
      EXPECT_TRUE(
          same_bits(answer(net, screen, x, {.k = 3}), answer(net, reference_, x, {.k = 3})));
      const Statistics counts = screen.statistics();
      const bool may_hand_over = on_gpu() && is_hard_to_screen(Data(kind), activation);
      EXPECT_EQ(counts.screened_rows + (may_hand_over ? counts.direct_rows : 0), rows);
    }
  }
}

TEST_P(RecallAgreement, ADirectSearchScreensNothing) {
  const Network net = Network::store(reference_, gaussian(300, 64, 1));
  const Floats x = gaussian(20, 64, 2);
  Context direct = make_context({.search = Search::direct});
  EXPECT_TRUE(same_bits(net.winners(direct, x), net.winners(reference_, x)));
  EXPECT_EQ(direct.statistics().screened_rows, 0);
  EXPECT_EQ(direct.statistics().direct_rows, 20);
}

TEST_P(RecallAgreement, ForFewRowsAgainstManyUnits) {
  const Floats w = make_data(Data::lattice, 40'000, 20, 1);
  const Network net = Network::store(reference_, w);
  for (const int rows : {1, 3}) {
    for (const int k : {1, 3, 40}) {
      expect_agreement(net, make_data(Data::lattice, rows, 20, k), {.k = k});
    }
  }
}

TEST_P(RecallAgreement, ForManyRowsAgainstFewUnits) {
  for (const int dim : {2, 16, 40}) {
    const Network net = Network::store(reference_, gaussian(12, dim, 1), gaussian(12, 2, 2));
    expect_agreement(net, gaussian(20'000, dim, 3), {.k = 2});
  }
}

// Each unit beats all before it, which is the worst order for a running list of candidates.
TEST_P(RecallAgreement, WhenUnitsComeWorstFirst) {
  Floats w = gaussian(3000, 32, 1);
  for (std::int64_t unit = 0; unit < w.rows(); ++unit) w(unit, 0) += 5.0F * float(w.rows() - unit);
  const Network net = Network::store(reference_, w);
  for (const int k : {1, 3, 32}) expect_agreement(net, gaussian(7, 32, 2), {.k = k});
}

TEST_P(RecallAgreement, AtBothEndsOfTheRange) {
  for (const Activation activation : kActivations) {
    for (const float unit_scale : {0x1p-45F, 0x1p54F}) {
      const Network net = Network::store(reference_, scaled(gaussian(140, 32, 1), unit_scale), {},
                                         {.activation = activation});
      for (const float row_scale : {0x1p-45F, 0x1p54F}) {
        SCOPED_TRACE(testing::Message()
                     << name_of(activation) << ", " << row_scale << " against " << unit_scale);
        expect_agreement(net, scaled(gaussian(5, 32, 2), row_scale), {3, Blend::barycentric});
      }
    }
  }
}

// A backend keeps its own copy of the weights from the first recall on, and must keep it current.
TEST_P(RecallAgreement, AfterEveryEdit) {
  for (int seed = 0; seed < seed_count(15) && !HasFailure(); ++seed) {
    Random random(seed);
    const std::int64_t dim = random.pick({3, 24, 64});
    const Floats start = gaussian(random.pick({3, 60, 127, 250}), dim, seed);
    Network net = Network::store(context(), start, {}, {.activation = kActivations[seed % 3]});
    for (int edit = 0; edit < 25 && !HasFailure(); ++edit) {
      // New rows may lie far outside the range for which a screen was scaled.
      const Floats fresh = scaled(gaussian(random.pick({1, 1, 2, 70}), dim, random.bits()),
                                  random.pick({1.0F, 1.0F, 1.0F, 1e-3F, 3.0F, 1e6F}));
      Floats x = gaussian(6, dim, random.bits());
      std::copy_n(fresh.row(0), dim, x.row(0));
      const auto unit = static_cast<std::int32_t>(random.between(0, net.units() - 1));
      const std::int64_t action = random.between(0, 5);
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", edit " << edit << ": " << action);
      std::copy_n(net.instar().row(unit), dim, x.row(1));
      switch (action) {
        case 0: net.add(context(), fresh); break;
        case 1: net.replace(context(), {&unit, 1}, fresh.view().slice(0, 1)); break;
        case 2: net.set_thresholds(draw_thresholds(random, net, x)); break;
        case 3: net.set_thresholds({}); break;
        case 4: net.partial_fit(context(), fresh); break;
        default: net.remove({&unit, net.live_units() > 3 ? 1U : 0U});
      }
      expect_agreement(net, x, {.k = 3});
    }
  }
}

class LearningAgreement : public Agreement {
 protected:
  /// Checks the network and each epoch's report, with 1, 2 and 7 threads.
  void expect_agreement(const Floats& x, const Targets& y, TrainOptions options) {
    std::vector<double> reports;
    options.on_epoch = [&](const Epoch& epoch) {
      const double output_error = std::isnan(epoch.output_error) ? -1 : epoch.output_error;
      reports.insert(reports.end(), {epoch.quantisation_error, output_error,
                                     static_cast<double>(epoch.dead_units)});
      return true;
    };
    const Network expected = Network::train(reference_, x, y, options);
    const std::vector<double> expected_reports = reports;
    constexpr int kThreads[] = {1, 2, 7};
    // On a GPU the threads do not matter, and the ways of searching take turns.
    for (int i = 0; i < (on_gpu() ? 1 : 3); ++i) {
      const Search search = kSearches[(options.seed + i) % 3];
      SCOPED_TRACE(testing::Message() << kThreads[i] << " threads, search " << name_of(search));
      Context threaded = make_context({.threads = kThreads[i], .search = search});
      reports.clear();
      EXPECT_TRUE(same_bits(Network::train(threaded, x, y, options), expected));
      EXPECT_EQ(reports, expected_reports);
    }
  }
};
CPN_TEST_ON_TUNED_BACKENDS(LearningAgreement);

Schedule draw_schedule(Random& random) {
  return random.pick<Schedule>({0.05,
                                0.5,
                                1,
                                {Decay::linear, 0.9, 0.01},
                                {Decay::exponential, 0.5, 1e-4},
                                Decay::inverse_wins});
}

TEST_P(LearningAgreement, OnRandomCasesOfEachRuleAndActivation) {
  for (int seed = 0; seed < seed_count(108) && !HasFailure(); ++seed) {
    Random random(seed);
    const auto kind = Data(seed % kDataKinds);
    const std::int64_t dim = draw_size(random, random.pick({4, 20, 70}));
    const std::int64_t rows = 3 + draw_size(random, 600);
    TrainOptions options = {
        .units = 2 + draw_size(random, std::min<std::int64_t>(300'000 / rows / (dim + 16), 140)),
        .activation = kActivations[seed / 3 % 3],
        .rule = kRules[seed % 3],
        .epochs = random.between(1, 4),
        .init = random.pick(
            {Start::kmeans_plus_plus, Start::rows, Start::classes, Start::unit_vectors}),
        .seed = random.bits(),
        .missing = random.chance(0.25) ? Missing::mask : Missing::error,
        .full = random.chance(0.25),
        .balance = random.pick({0.5F, 0.2F}),
        .alpha = draw_schedule(random),
        .beta = draw_schedule(random),
        .together = seed % 3 == 2 && random.chance(0.5),
        .conscience = seed % 3 == 2 ? random.pick({0.0, 0.0, 1.0, 1.5}) : 0,
        .shuffle = random.chance(0.7),
        .batch_size = random.pick({17, 64, 4096}),
        .restart_dead = random.chance(0.7)};
    if (options.full) {
      options.alpha_y = draw_schedule(random);
      options.beta_x = draw_schedule(random);
    }
    SCOPED_TRACE(testing::Message()
                 << "seed " << seed << ": " << rows << " x " << options.units << " x " << dim
                 << ", " << name_of(kind) << ", " << name_of(options.rule) << ", "
                 << name_of(options.activation) << ", " << name_of(options.init) << ", "
                 << name_of(options.missing) << (options.full ? ", full" : "") << ", conscience "
                 << options.conscience);

    Floats x = make_data(kind, rows, dim, random.bits());
    Floats y = make_data(kind, rows, draw_size(random, 20), random.bits());
    if (options.missing == Missing::mask) {
      x = with_safe_gaps(x, random);
      y = with_safe_gaps(y, random);
    }
    Floats labels(rows, 1);
    for (float& label : labels.values()) label = static_cast<float>(random.between(0, 2));
    const bool paired = options.full || random.chance(0.7);
    expect_agreement(x,
                     options.init == Start::classes ? Targets(Labels{labels})
                     : paired                       ? Targets(y)
                                                    : Targets(),
                     options);
  }
}

// Enough rows and units for a backend to take its ways for large jobs: blocks of the online rule
// screened against weights that then move, and batch epochs that skip settled rows.
TEST_P(LearningAgreement, OnLargerCases) {
  const Data kinds[] = {Data::gaussian, Data::clusters, Data::lattice, Data::outliers};
  for (int seed = 0; seed < seed_count(6) && !HasFailure(); ++seed) {
    const bool online = seed % 2 == 0;
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    expect_agreement(make_data(kinds[seed / 2 % 4], 1500, 32, seed), {},
                     {.units = online ? 300 : 64,
                      .activation = kActivations[seed % 3],
                      .rule = online ? Rule::online : Rule::batch,
                      .epochs = online ? 1 : 8,
                      .init = online ? Start::rows : Start::kmeans_plus_plus,
                      .seed = static_cast<std::uint64_t>(seed),
                      .alpha = {Decay::linear, 0.7, 0.01},
                      .together = online,
                      .conscience = seed % 6 == 2 ? 1.5 : 0});
  }
}

// Jobs that the reference would take too long over, yet large enough to be split among threads and
// into chunks. The standard is the direct search on one thread, which the tests above tie to it.
class LargeJob : public Agreement {
 protected:
  void SetUp() override {
    if (!on_gpu()) contexts_.push_back(make_context({.threads = 2}));
    contexts_.push_back(make_context({.threads = 7, .search = Search::screen}));
    contexts_.push_back(make_context({.threads = 3, .memory_budget = kSmallBudget}));
  }

  void TearDown() override {
    if (contexts_.empty()) return;  // SetUp failed.
    EXPECT_LE(contexts_.back().statistics().scratch_bytes, kSmallBudget);
  }

  static constexpr std::int64_t kSmallBudget = 1 << 20;
  Context standard_ = Context({.device = "cpu", .threads = 1, .search = Search::direct});
};
CPN_TEST_ON_TUNED_BACKENDS(LargeJob);

TEST_P(LargeJob, RecallsAlikeHoweverItIsSplit) {
  for (int seed = 0; seed < seed_count(kDataKinds) && !HasFailure(); ++seed) {
    Random random(seed);
    const auto kind = Data(seed % kDataKinds);
    const std::int64_t dim = random.pick({5, 33, 128, 400});
    const std::int64_t units = random.between(100'000, 300'000) / (dim + 16);
    const std::int64_t rows = random.pick({2, 37, 300, 700});
    const RecallOptions options = {
        .k = std::min(units, random.pick<std::int64_t>({1, 3, 32, 65, 256, 257})),
        .missing = Missing::mask};
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << rows << " x " << units << " x "
                                    << dim << ", " << name_of(kind) << ", k = " << options.k);
    Floats x = make_data(kind, rows, dim, random.bits());
    if (random.chance(0.2)) x = with_safe_gaps(x, random);
    Network net = Network::store(standard_, make_data(kind, units, dim, random.bits()),
                                 gaussian(units, 2, seed), {draw_activation(random)});
    if (random.chance(0.2)) {
      net.set_thresholds(draw_thresholds(random, net, Floats(x.view().slice(0, 2))));
    }
    const Answer expected = answer(net, standard_, x, options);
    for (Context& other : contexts_) {
      EXPECT_TRUE(same_bits(answer(net, other, x, options), expected)) << other.description();
    }
  }
}

TEST_P(LargeJob, LearnsAlikeHoweverItIsSplit) {
  for (int seed = 0; seed < seed_count(4) && !HasFailure(); ++seed) {
    Random random(seed);
    const Rule rule = kRules[std::min(seed % 4, 2)];
    const auto kind = Data(random.between(0, kDataKinds - 1));
    const Floats x = make_data(kind, 5000, random.pick({6, 24, 40}), random.bits());
    const Floats y = make_data(kind, 5000, 70, random.bits());
    const TrainOptions options = {
        .units = rule == Rule::online ? 1600 : 200,
        .activation = draw_activation(random),
        .rule = rule,
        .epochs = rule == Rule::batch ? 12 : 1,
        .init = rule == Rule::online ? Start::rows : Start::kmeans_plus_plus,
        .conscience = seed % 4 == 3 ? 1.3 : 0,
        .batch_size = 1500};
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << name_of(rule) << ", "
                                    << name_of(kind) << ", " << name_of(options.activation));
    const Network expected = Network::train(standard_, x, y, options);
    for (Context& other : contexts_) {
      EXPECT_TRUE(same_bits(Network::train(other, x, y, options), expected)) << other.description();
    }
  }
}

}  // namespace
}  // namespace cpn::test

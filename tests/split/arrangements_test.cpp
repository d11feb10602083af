// However a call is split or streamed, it gives the reference's bits and the reference's errors.
#include <numeric>
#include <optional>

#include "network/helpers.hpp"
#include "runtime_faults.hpp"
#include "small_backend.hpp"
#include "teams.hpp"

namespace cpn::test {
namespace {

constexpr int kDim = 12;
/// A team splits the first by units, and the second by rows if the network fits.
constexpr int kFewRows = 5;
constexpr int kManyRows = 26;

struct Arrangement {
  const char* name;
  bool on_gpu;
  int members;
  std::int64_t memory;  ///< of each member, in bytes; 0 for plenty
  int units;            ///< of the usual network: 48 bytes of instar each
};

std::ostream& operator<<(std::ostream& out, const Arrangement& arrangement) {
  return out << arrangement.name;
}

constexpr Arrangement kArrangements[] = {
    {"three_cpus", false, 3, 0, 100},
    {"one_small_cpu", false, 1, 48 << 10, 1301},
    {"three_small_cpus", false, 3, 48 << 10, 3901},
#ifdef CPN_TEST_CUDA
    {"three_cuda", true, 3, 0, 100},
    {"one_small_cuda", true, 1, 96 << 10, 2101},
#endif
};

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "no error";
}

class Arranged : public ::testing::TestWithParam<Arrangement> {
 protected:
  Context& context() {
    if (context_) return *context_;
    const Arrangement& chosen = GetParam();
    const ContextOptions options = {.threads = 1};
    if (!chosen.on_gpu) {
      return context_.emplace(team_of(chosen.members, options, [&](int) {
        return std::make_unique<SmallBackend>(options, chosen.memory > 0 ? chosen.memory : 1 << 30);
      }));
    }
    context_ = gpu_team_of(chosen.members);
#ifdef CPN_TEST_CUDA
    if (chosen.memory > 0) limit_.emplace(chosen.memory);
#endif
    return *context_;
  }

  static int units() { return GetParam().units; }

  void expect_same_answers(const Network& net, const Floats& x, const RecallOptions& options) {
    for (const int rows : {kFewRows, kManyRows}) {
      const auto some = x.view().slice(0, rows);
      EXPECT_TRUE(
          same_bits(answer(net, context(), some, options), answer(net, plain, some, options)))
          << rows << " rows";
    }
  }

  Context plain = reference();

 private:
  std::optional<Context> context_;
#ifdef CPN_TEST_CUDA
  std::optional<MemoryLimit> limit_;
#endif
};

TEST_P(Arranged, RecallsWithEveryActivationAndBlendFromPartialCues) {
  Floats x = with_gaps(gaussian(kManyRows, kDim, 1), 0.05, 2);
  std::fill_n(x.row(3), kDim, kNaN);
  for (const Activation activation : kActivations) {
    const Network net = Network::store(context(), gaussian(units(), kDim, 3),
                                       gaussian(units(), 3, 4), {.activation = activation});
    for (const Blend blend : {Blend::proportional, Blend::inverse_distance, Blend::barycentric}) {
      if (blend == Blend::proportional && activation == Activation::euclidean) continue;
      SCOPED_TRACE(std::string(name_of(activation)) + " " + std::string(name_of(blend)));
      expect_same_answers(net, x, {.k = 3, .blend = blend, .missing = Missing::mask});
    }
  }
}

TEST_P(Arranged, TiesGoToTheLowerUnitAndThresholdsAndRemovalsHold) {
  Random random(1);
  Network net = Network::store(context(), make_data(Data::duplicates, units(), kDim, 1));
  const Floats x = make_data(Data::duplicates, kManyRows, kDim, 2);
  expect_same_answers(net, x, {.k = 4});

  // Ten units are left, all over the layer, and only half of them admit a row that is not theirs.
  Numbers gone;
  std::vector<float> thresholds(units());
  for (int unit = 0; unit < units(); ++unit) {
    if (unit % (units() / 10) != 1) gone.push_back(unit);
    thresholds[unit] = random.chance(0.5) ? 0 : kNaN;
  }
  net.set_thresholds(thresholds);
  net.remove(gone);
  ASSERT_EQ(net.winners(plain, x, {.k = 10}).units(0, 9), -1);
  expect_same_answers(net, x, {.k = 10});
}

TEST_P(Arranged, ShardsMayBeEmptyOrShorterThanK) {
  const Floats x = gaussian(kManyRows, kDim, 1);
  for (const int count : {1, 2, 7}) {
    expect_same_answers(Network::store(context(), gaussian(count, kDim, 2)), x, {.k = count});
  }
  if (GetParam().on_gpu) return;  // The merge is the host's, and a simulator is slow at this.
  expect_same_answers(Network::store(context(), gaussian(units(), kDim, 2)), x, {.k = units()});
}

TEST_P(Arranged, FullNetworksRecallFromEitherHalfOrBoth) {
  const Network net = Network::store(context(), gaussian(units(), kDim, 1), gaussian(units(), 2, 2),
                                     {.full = true});
  EXPECT_TRUE(same_bits(net, Network::store(plain, gaussian(units(), kDim, 1),
                                            gaussian(units(), 2, 2), {.full = true})));
  for (const int rows : {kFewRows, kManyRows}) {
    const Floats x = gaussian(rows, kDim, 3);
    const Floats y = gaussian(rows, 2, 4);
    for (const Cue& cue : {Cue{.y = y}, Cue{.x = x, .y = y}}) {
      const auto both = [&](Context& where) {
        Floats out(rows, kDim + 2);
        net.recall_into(where, cue,
                        {.y = out.view().columns(0, 2), .x = out.view().columns(2, kDim)},
                        {.k = 2, .blend = Blend::barycentric});
        return out;
      };
      EXPECT_TRUE(same_bits(both(context()), both(plain)));
    }
  }
}

TEST_P(Arranged, OutstarsMayBeWiderThanTheMemory) {
  const Network net = Network::store(context(), gaussian(40, kDim, 1), gaussian(40, 700, 2));
  expect_same_answers(net, gaussian(kManyRows, kDim, 3), {.k = 2});
}

TEST_P(Arranged, EditsShowInTheNextRecall) {
  Random random(1);
  Network net = Network::store(context(), gaussian(units(), kDim, 1), gaussian(units(), 1, 2));
  Floats x = gaussian(kManyRows, kDim, 3);
  for (int step = 0; step < (GetParam().on_gpu ? 5 : 40); ++step) {
    SCOPED_TRACE(step);
    expect_same_answers(net, x, {.k = 2});
    // Each edit changes what the first rows recall.
    x = gaussian(kManyRows, kDim, 10 + step);
    const auto pairs = x.view().slice(0, 2);
    const auto unit = static_cast<std::int32_t>(random.between(0, net.units() / 2 - 1));
    const Numbers two = {unit, static_cast<std::int32_t>(net.units() - 1 - unit)};
    switch (step % 4) {
      case 0: net.replace(context(), two, pairs, column({1, 2})); break;
      case 1: net.add(context(), pairs, column({3, 4})); break;
      case 2: net.remove(net.winners(plain, pairs).units.values()); break;
      default: net.add(context(), x, gaussian(kManyRows, 1, step));
    }
  }
}

TEST_P(Arranged, TheFirstBadRowIsRefusedAndTheNextCallWorks) {
  const Network net = Network::store(context(), gaussian(units(), kDim, 1));
  for (const int rows : {kFewRows, kManyRows}) {
    Floats x = gaussian(rows, kDim, 2);
    x(rows - 1, 0) = kInfinity;
    x(rows / 2, 7) = kNaN;
    const std::string expected = error_of([&] { net.recall(plain, x); });
    ASSERT_NE(expected.find("column 7"), std::string::npos);
    EXPECT_EQ(error_of([&] { net.recall(context(), x); }), expected);
  }
  expect_same_answers(net, gaussian(kManyRows, kDim, 3), {});
}

TEST_P(Arranged, WhetherARowIsTooFaintDependsOnTheWholeLayer) {
  const Floats faint = scaled(gaussian(kFewRows, kDim, 1), 1e-17F);
  // The first shards are all faint, but the layer is not.
  Floats instars = gaussian(units(), kDim, 2);
  for (float& value : instars.values().first(units() * 4 / 5 * kDim)) value *= 1e-17F;
  Network net = Network::store(context(), instars);
  EXPECT_TRUE(same_bits(net.winners(context(), faint), net.winners(plain, faint)));

  // Now it is, although only the last shard has changed.
  Numbers ordinary(units() - units() * 4 / 5);
  std::iota(ordinary.begin(), ordinary.end(), units() * 4 / 5);
  net.remove(ordinary);
  EXPECT_REFUSED(net.winners(context(), faint), "row 0", "underflow");
}

TEST_P(Arranged, TrainingGivesTheSameNetworkAndErrors) {
  // In the small memories, the rows do not fit.
  const int rows = GetParam().memory > 0 ? 2101 : 200;
  const Floats y = gaussian(rows, 2, 2);
  for (const Rule rule : kRules) {
    SCOPED_TRACE(name_of(rule));
    const bool masked = rule == Rule::batch;
    const Floats x = with_gaps(gaussian(rows, kDim, 1), masked ? 0.1 : 0, 3);
    const auto train = [&](Context& where, std::vector<double>& errors) {
      return Network::train(where, x, y,
                            {.units = 7,
                             .activation = masked ? Activation::euclidean : Activation::cosine,
                             .rule = rule,
                             .epochs = rule == Rule::online ? 1 : 2,
                             .missing = masked ? Missing::mask : Missing::error,
                             .full = masked,
                             .batch_size = 98,
                             .on_epoch = [&](const Epoch& epoch) {
                               errors.push_back(epoch.quantisation_error);
                               return true;
                             }});
    };
    std::vector<double> errors;
    std::vector<double> expected;
    EXPECT_TRUE(same_bits(train(context(), errors), train(plain, expected)));
    EXPECT_EQ(errors, expected);
  }
}

TEST_P(Arranged, ANetworkOfAnySizeLearns) {
  const Floats start = gaussian(units(), kDim, 1);
  const Floats x = gaussian(40, kDim, 2);
  for (const Rule rule : {Rule::batch, Rule::online}) {
    const auto train = [&](Context& where) {
      Network net = Network::train(
          where, x, x, {.rule = rule, .epochs = 2, .initial_instar = start, .tolerance = 1e-9});
      net.partial_fit(where, gaussian(kManyRows, kDim, 3), gaussian(kManyRows, kDim, 4));
      return net;
    };
    EXPECT_TRUE(same_bits(train(context()), train(plain))) << name_of(rule);
  }
}

INSTANTIATE_TEST_SUITE_P(, Arranged, ::testing::ValuesIn(kArrangements),
                         [](const auto& instance) { return instance.param.name; });

}  // namespace
}  // namespace cpn::test

// Awkward surroundings: forks, threads, quotas, floating-point modes, and long or huge calls.
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <cfloat>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "network/threads.hpp"
#include "oracle.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

class Surroundings : public BackendTest {};
CPN_TEST_ON_ALL_BACKENDS(Surroundings);

TEST_P(Surroundings, RecallAfterAForkFinishesOrSaysWhyNot) {
  const Floats w = gaussian(400, 64, 1);
  Context threaded = make_context({.threads = 3});
  const Network net = Network::store(threaded, w);
  ASSERT_TRUE(same_bits(net.recall(threaded, w), w));

  enum Outcome { kRight, kWrong, kDeviceError };
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(120);  // Turns a hang into a failure.
    try {
      const bool inherited = net.recall(threaded, w) == w;
      threaded = make_context({.threads = 3});
      _exit(inherited && net.recall(threaded, w) == w ? kRight : kWrong);
    } catch (const DeviceError& error) {
      _exit(std::string_view(error.what()).find("fork") != std::string::npos ? kDeviceError
                                                                             : kWrong);
    }
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_TRUE(WIFEXITED(status));
  EXPECT_EQ(WEXITSTATUS(status), on_gpu() ? kDeviceError : kRight);
  EXPECT_TRUE(same_bits(net.recall(threaded, w), w));
}

/// Rounds upwards and flushes denormals to zero, as a library built with -ffast-math may leave it.
class OddFloatMode {
 public:
  OddFloatMode() {
    std::fegetenv(&saved_);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
  }
  OddFloatMode(const OddFloatMode&) = delete;
  OddFloatMode& operator=(const OddFloatMode&) = delete;
  ~OddFloatMode() { std::fesetenv(&saved_); }

  /// What the mode in force makes of an inexact sum and of a denormal.
  static std::pair<std::uint32_t, std::uint32_t> probe() {
    const volatile float faint = 1e-40F;
    const volatile float results[] = {1 + (faint + 1e-20F), faint * 2};
    return {std::bit_cast<std::uint32_t>(float{results[0]}),
            std::bit_cast<std::uint32_t>(float{results[1]})};
  }

 private:
  std::fenv_t saved_ = {};
};

TEST_P(Surroundings, TheCallersFloatingPointModeNeitherMattersNorChanges) {
  const std::int64_t rows = 400;
  const Floats x = make_data(Data::denormals, rows, 20, 1);
  const Floats y = scaled(gaussian(rows, 2, 2), 1e-40F);
  const Floats cues = gaussian(rows, 20, 3);
  const std::vector<float> faint_threshold = {1e-40F};
  const auto run = [&](Activation activation, Rule rule) {
    Context fresh = make_context({.threads = 3});  // Its threads start in the caller's mode.
    Network stored = Network::store(fresh, x, y, {activation});
    stored.add(fresh, cues.view().slice(0, 2), y.view().slice(0, 2));
    stored.replace(fresh, Numbers{5}, x.view().slice(9, 1), y.view().slice(0, 1));
    Network trained = Network::train(fresh, x, y, {5, activation, rule, 2});
    trained.partial_fit(fresh, cues, y);
    trained.set_thresholds(faint_threshold);
    return std::tuple(answer(stored, fresh, cues, {3, Blend::barycentric}), trained,
                      trained.thresholds(), threshold_for_angle(0.7), threshold_for_distance(0.7));
  };
  for (int i = 0; i < 3; ++i) {
    const auto expected = run(kActivations[i], kRules[i]);
    std::optional<OddFloatMode> mode(std::in_place);
    const auto before = OddFloatMode::probe();
    const auto actual = run(kActivations[i], kRules[i]);
    EXPECT_EQ(OddFloatMode::probe(), before);
    mode.reset();
    EXPECT_NE(OddFloatMode::probe(), before);
    EXPECT_TRUE(same_bits(std::get<0>(actual), std::get<0>(expected)));
    EXPECT_TRUE(same_bits(std::get<1>(actual), std::get<1>(expected)));
    EXPECT_EQ(std::get<2>(actual), std::get<2>(expected));
    EXPECT_EQ(std::get<3>(actual), std::get<3>(expected));
    EXPECT_EQ(std::get<4>(actual), std::get<4>(expected));
  }
}

TEST_P(Surroundings, ThreadsShareANetworkFromItsFirstRecallOn) {
  const Floats w = gaussian(600, 32, 1);
  const Floats x = gaussian(60, 32, 2);
  Network net = Network::store(context(), w);
  for (std::int32_t round = 0; round < 3; ++round) {
    Context plain = reference();
    const Answer expected = answer(net, plain, x, {.k = 3});
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Context own = make_context({.threads = 2, .search = Search::screen});
        EXPECT_TRUE(same_bits(answer(net, own, x, {.k = 3}), expected));
      });
    }
    threads.clear();
    net.replace(context(), {&round, 1}, x.view().slice(round, 1));
  }
}

TEST_P(Surroundings, ScratchStaysWithinTheBudget) {
  constexpr std::int64_t kBudget = 1 << 20;
  const Floats w = make_data(Data::clusters, 200, 64, 1);
  const Floats x = make_data(Data::clusters, 4500, 64, 2);
  ASSERT_GT(std::ssize(x.values()) * 4, kBudget);
  const Network net = Network::store(context(), w);
  Context small = make_context({.threads = 2, .memory_budget = kBudget, .search = Search::screen});
  EXPECT_TRUE(same_bits(answer(net, small, x, {.k = 3}), answer(net, context(), x, {.k = 3})));
  EXPECT_LE(small.statistics().scratch_bytes, kBudget);
}

TEST(Quota, LimitsTheDefaultThreads) {
  unsetenv("OMP_NUM_THREADS");
  const auto threads = [](std::string_view membership,
                          std::initializer_list<std::pair<const char*, const char*>> files) {
    const TempFolder folder;
    for (const auto& [name, content] : files) folder.write(name, content);
    return detail::default_threads(folder.path(), folder.write("self", membership));
  };
  cpu_set_t affinity;
  ASSERT_EQ(sched_getaffinity(0, sizeof(affinity), &affinity), 0);
  const int cores = CPU_COUNT(&affinity);

  EXPECT_EQ(threads("", {}), cores);
  EXPECT_EQ(threads("0::/\n", {{"cpu.max", "max 100000\n"}}), cores);
  EXPECT_EQ(threads("0::/\n", {{"cpu.max", "99900000 1000\n"}}), cores);
  EXPECT_EQ(threads("0::/\n", {{"cpu.max", "100000 100000\n"}}), 1);
  EXPECT_EQ(threads("0::/\n", {{"cpu.max", "5000 100000\n"}}), 1);
  EXPECT_EQ(threads("0::/a/b\n", {{"a/cpu.max", "50 50\n"}, {"a/b/cpu.max", "max 50\n"}}), 1);
  EXPECT_EQ(threads("0::/a\n", {{"other/cpu.max", "50 50\n"}}), cores);
  // Version 1.
  for (const auto& [quota, expected] : {std::pair{"100000\n", 1}, std::pair{"-1\n", cores}}) {
    EXPECT_EQ(
        threads("5:memory:/m\n4:cpu,cpuacct:/job\n",
                {{"cpu/job/cpu.cfs_quota_us", quota}, {"cpu/job/cpu.cfs_period_us", "100000"}}),
        expected);
  }

  setenv("OMP_NUM_THREADS", "3", 1);
  EXPECT_EQ(threads("0::/\n", {{"cpu.max", "100000 100000\n"}}), 3);
  unsetenv("OMP_NUM_THREADS");
}

/// `rows` overlapping rows, each of which starts one value after the last.
InputView sliding(const Floats& values, std::int64_t rows, std::int64_t cols) {
  return MatrixView<const float>(values.data(), rows, cols, 1, 1);
}

/// Recalls a batch of sliding rows in 16 MiB of scratch, and checks some against the reference.
void expect_large_batch(std::int64_t rows, std::int64_t units, std::int64_t dim) {
  constexpr std::int64_t kBudget = 16 << 20;
  Context context({.device = "cpu", .threads = 2, .memory_budget = kBudget});
  const Network net = Network::store(context, gaussian(units, dim, 1));
  const Floats values = gaussian(rows + dim, 1, 2);
  const InputView x = sliding(values, rows, dim);
  const Winners found = net.winners(context, x);
  EXPECT_LE(context.statistics().scratch_bytes, kBudget);
  Context plain = reference();
  for (const std::int64_t first : {std::int64_t{0}, rows / 2, rows - 5}) {
    const Winners expected = net.winners(plain, x.slice(first, 5));
    EXPECT_TRUE(same_bits(found.units.view().slice(first, 5), expected.units));
    EXPECT_TRUE(same_bits(found.scores.view().slice(first, 5), expected.scores));
  }
}

TEST(LargeBatch, RowsTimesUnitsPassThirtyOneBits) { expect_large_batch(33'000, 66'000, 4); }
TEST(LargeBatch, RowsTimesWidthPassThirtyOneBits) { expect_large_batch(530'000, 2, 4096); }

class LongCall : public ::testing::Test {
 protected:
  Floats values_ = gaussian(60'000 + 512, 1, 1);
  InputView x_ = sliding(values_, 60'000, 512);
  Context context_ = Context({.device = "cpu", .threads = 2});
  Network net_ = Network::store(context_, gaussian(64, 512, 2));
};

TEST_F(LongCall, ReportsProgressOnTheCallersThreadAndGivesTheSameAnswer) {
  const Winners expected = net_.winners(context_, x_);
  std::vector<std::int64_t> done;
  context_.set_progress([&, caller = std::this_thread::get_id()](const Progress& progress) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(progress.stage, "recall");
    EXPECT_EQ(progress.total, x_.rows());
    done.push_back(progress.done);
    return true;
  });
  EXPECT_TRUE(same_bits(net_.winners(context_, x_), expected));
  ASSERT_GE(done.size(), 2U);
  EXPECT_TRUE(std::ranges::is_sorted(done));
  EXPECT_EQ(done.back(), x_.rows());

  values_(60'000 + 510, 0) = kNaN;
  EXPECT_REFUSED(net_.winners(context_, x_), "row 59999", "column 511");
}

TEST_F(LongCall, TrainingNeverReportsGoingBackwards) {
  for (const Rule rule : kRules) {
    std::map<std::string, std::int64_t> done;
    context_.set_progress([&](const Progress& progress) {
      EXPECT_GE(progress.done, std::exchange(done[std::string(progress.stage)], progress.done));
      EXPECT_LE(progress.done, progress.total);
      return true;
    });
    const InputView y = sliding(values_, x_.rows(), 1);
    Network::train(context_, x_, y, {.units = 16, .rule = rule, .epochs = 2});
    EXPECT_GE(done["train"], 2 * x_.rows()) << name_of(rule);
  }
}

TEST_F(LongCall, CanBeCancelledWithNothingLost) {
  const Network original = net_;
  context_.set_progress([](const Progress&) { return false; });
  EXPECT_THROW(net_.winners(context_, x_), Cancelled);
  EXPECT_THROW(net_.partial_fit(context_, x_), Cancelled);
  for (const Rule rule : kRules) {
    EXPECT_THROW(Network::train(context_, x_, {}, {.rule = rule, .initial_instar = net_.instar()}),
                 Cancelled);
  }
  EXPECT_THROW(Network::train(context_, x_), Cancelled);
  EXPECT_TRUE(same_bits(net_, original));
  context_.set_progress({});
  EXPECT_TRUE(same_bits(net_.recall(context_, net_.instar()), net_.instar()));
}

TEST(ContextOptions, BadOnesAreNamed) {
  EXPECT_REFUSED(Context({.device = "tpu"}), "tpu", "cpu");
  EXPECT_REFUSED(Context({.device = "cuda:x"}), "cuda:x");
  EXPECT_REFUSED(Context({.device = "cuda:-1"}), "cuda:-1");
  EXPECT_REFUSED(Context({.device = "cpu", .threads = -1}), "threads");
  EXPECT_REFUSED(Context({.device = "cpu", .memory_budget = 0}), "memory_budget");
  EXPECT_REFUSED(Context({.device = "cpu", .simd = "mmx"}), "mmx", simd_targets()[0]);
  EXPECT_THROW(Context({.device = "cuda:" + std::to_string(cuda_device_count())}), DeviceError);
  EXPECT_REFUSED(parse<Blend>("mean"), "mean", "barycentric");
}

TEST(ContextOptions, HostBackendsRefuseDeviceMemory) {
  const Floats x = identity(2);
  Floats y(2, 2);
  for (const char* device : {"reference", "cpu"}) {
    Context context({.device = device});
    const Network net = Network::store(context, x);
    const MatrixView<float> elsewhere(y.data(), 2, 2, Memory::device);
    EXPECT_REFUSED(net.recall(context, elsewhere), "device");
    EXPECT_REFUSED(net.recall_into(context, {.x = x}, {.y = elsewhere}), "device");
    EXPECT_REFUSED(Network::store(context, elsewhere), "device");
    EXPECT_REFUSED(Network::train(context, x, elsewhere), "device");
  }
}

}  // namespace
}  // namespace cpn::test

// What only GPUs show: where things lie, what travels, and what a failure leaves behind.
#include "cuda/device_matrix.hpp"
#include "network/helpers.hpp"
#include "network/pace.hpp"
#include "runtime_faults.hpp"
#include "teams.hpp"

namespace cpn::test {
namespace {

Context& plain() {
  static Context context = reference();
  return context;
}

/// "cuda:0,1,2", or as many of those as there are.
std::string gpu_list() {
  std::string list = "cuda:0";
  for (int gpu = 1; gpu < std::min(cuda_device_count(), 3); ++gpu)
    list += "," + std::to_string(gpu);
  return list;
}

std::int64_t bytes_of(const Floats& values) { return values.rows() * values.cols() * 4; }

::testing::AssertionResult runs_out_of_memory(const std::function<void()>& call) {
  try {
    call();
  } catch (const DeviceError& error) {
    const bool clear = std::string_view(error.what()).find("out of memory") != std::string::npos;
    return ::testing::AssertionResult(clear) << error.what();
  }
  return ::testing::AssertionFailure() << "no error";
}

TEST(DeviceList, MustBeNumbersAndCommas) {
  for (const char* device : {"cuda:0,", "cuda:,0", "cuda:0,,1", "cuda:0;1", "cuda:0,-1", "cuda:"}) {
    EXPECT_REFUSED(Context({.device = device}), device, "cuda:0,1");
  }
  EXPECT_REFUSED(Context({.device = "cuda:0,1,0"}), "GPU 0 twice");
  EXPECT_THROW(Context({.device = "cuda:0,999"}), DeviceError);
}

TEST(CudaList, SplitsALargeBatchByRows) {
  if (cuda_device_count() < 2) GTEST_SKIP() << "one GPU";
  Context context({.device = gpu_list()});
  EXPECT_EQ(context.device(), gpu_list());
  EXPECT_NE(context.description().find(", cuda:1 ("), std::string::npos);

  const Network net = Network::store(context, gaussian(4, 256, 1), column({1, 2, 3, 4}));
  const Floats x = gaussian(1000, 256, 2);
  const std::int64_t before = allocated_bytes(1);
  net.recall(context, x.view().slice(0, 10));
  EXPECT_EQ(allocated_bytes(1), before);
  EXPECT_TRUE(same_bits(net.recall(context, x, {.k = 2}), net.recall(plain(), x, {.k = 2})));
  EXPECT_GT(allocated_bytes(1), before + bytes_of(x) / 4);
  EXPECT_EQ(context.statistics().direct_rows, 1010);
}

TEST(CudaList, HoldsANetworkThatNoOneGpuCould) {
  if (cuda_device_count() < 3) GTEST_SKIP() << "fewer than three GPUs";
  Context context = gpu_team_of(3);
  const Floats instars = gaussian(3000, 12, 1);
  Network net = Network::store(context, instars);
  const Floats x = gaussian(30, 12, 2);
  const MemoryLimit limit(bytes_of(instars) * 2 / 3);
  net.recall(context, x);
  net.add(context, x.view().slice(0, 1));
  net.recall(context, x);

  const std::int64_t before = copied_bytes();
  net.replace(context, Numbers{1500}, x.view().slice(1, 1));
  EXPECT_TRUE(same_bits(net.recall(context, x), net.recall(plain(), x)));
  EXPECT_LT(copied_bytes() - before, bytes_of(instars) / 10);
}

TEST(CudaList, TrainingRowsTravelOnce) {
  Context context = gpu_team_of(3);
  const Floats x = gaussian(150, 256, 1);
  const auto copied_in = [&](int epochs) {
    const std::int64_t before = copied_bytes();
    std::int64_t run = 0;
    const auto count = [&](const Epoch& epoch) { return (run = epoch.number) > 0; };
    Network::train(context, x, {},
                   {.epochs = epochs, .initial_instar = x.view().slice(0, 2), .on_epoch = count});
    EXPECT_EQ(run, epochs);
    return copied_bytes() - before;
  };
  EXPECT_LT(copied_in(2) - copied_in(1), bytes_of(x) / 2);
}

TEST(CudaShortMemory, DeviceViewsAndScreensServeStreamedAndShardedNetworks) {
  const Floats x = gaussian(9, 40, 1);
  const RecallOptions options = {.k = 3, .blend = Blend::barycentric};
  for (const int gpus : {1, std::min(cuda_device_count(), 3)}) {
    Context context = gpu_team_of(gpus, Search::screen);
    const Network net = Network::store(context, gaussian(1500, 40, 2), gaussian(1500, 2, 3),
                                       {.activation = Activation::cosine});
    // The check of the tensor cores needs more than the limit below.
    Network::store(context, gaussian(300, 40, 4)).winners(context, x);
    const DeviceMatrix<float> rows(x);
    const DeviceMatrix<float> y(2, 9);
    const DeviceMatrix<std::int32_t> units(9, 3);
    const MemoryLimit limit(200 << 10);
    const Results results = {.units = units.view(), .y = y.view().transposed()};
    const std::int64_t screened = context.statistics().screened_rows;
    net.recall_into(context, {.x = rows.view()}, results, options);

    const Answer expected = answer(net, plain(), x, options);
    EXPECT_TRUE(same_bits(units.fetch(), expected.winners.units));
    EXPECT_TRUE(same_bits(y.fetch().view().transposed(), expected.y));
    EXPECT_GE(context.statistics().screened_rows, screened + 3 * x.rows());

    Floats bad = x;
    bad(6, 2) = kNaN;
    rows.assign(bad);
    EXPECT_REFUSED(net.recall_into(context, {.x = rows.view()}, results, options),
                   "row 6, column 2");
  }
}

TEST(CudaShortMemory, PartOfAStreamedNetworkStaysAndTheRowsTravelOnce) {
  Context context = gpu_team_of(1);
  const Floats instars = gaussian(2500, 64, 1);
  const Network net = Network::store(context, instars);
  const Floats x = gaussian(16, 64, 2);
  const MemoryLimit limit(bytes_of(instars));
  net.winners(context, x);
  const std::int64_t before = copied_bytes();
  EXPECT_TRUE(same_bits(net.winners(context, x), net.winners(plain(), x)));
  EXPECT_LT(copied_bytes() - before, bytes_of(instars) * 6 / 10);
}

TEST(CudaShortMemory, AProgressCallbackDoesNotMakeTheShardsTravelMoreOften) {
  Context context = gpu_team_of(1);
  const detail::Layer layer(Activation::euclidean, detail::Table(4000, 1000, 1.0F));
  context.set_progress([](const Progress&) { return true; });
  const auto stretches = [&] {
    int count = 0;
    detail::in_stretches(context.backend(), layer, 5000, 5000, {}, true,
                         [&](auto, auto) { ++count; });
    return count;
  };
  const MemoryLimit limit(1 << 20);
  EXPECT_EQ(stretches(), 1);
  context = Context({.device = "reference", .threads = 1});
  context.set_progress([](const Progress&) { return true; });
  EXPECT_GT(stretches(), 1);
}

TEST(CudaShortMemory, ANetworkMayOutgrowTheGpu) {
  Context context = gpu_team_of(1);
  const Floats x = gaussian(3, 64, 1);
  Network net = Network::store(context, gaussian(500, 64, 2));
  const MemoryLimit limit(256 << 10);
  for (int step = 0; step < 4; ++step) {
    EXPECT_TRUE(same_bits(net.recall(context, x), net.recall(plain(), x))) << net.units();
    net.add(context, gaussian(200, 64, 3 + step));
  }
}

/// Takes the GPU's memory until about `left` bytes are free.
std::vector<gpu::Block> fill_memory(std::int64_t left) {
  std::vector<gpu::Block> blocks;
  for (std::int64_t bytes = gpu::free_memory() - left; bytes >= 256;) {
    try {
      blocks.push_back(gpu::Block::on_device(bytes));
      bytes = std::min(bytes, gpu::free_memory() - left);
    } catch (const DeviceError&) {
      bytes /= 2;
    }
  }
  return blocks;
}

TEST(CudaFullMemory, ANetworkLargerThanWhatIsFreeIsRecalled) {
  Context context = gpu_team_of(1, Search::direct);
  const std::int64_t left = std::min<std::int64_t>(gpu::free_memory(), 64 << 20);
  const std::vector<gpu::Block> filler = fill_memory(left);
  const Floats instars = gaussian(left * 5 / 4 / 1024, 256, 1);
  const Network net = Network::store(context, instars);
  const Floats x = gaussian(2, 256, 2);
  EXPECT_TRUE(same_bits(answer(net, context, x, {.k = 3}), answer(net, plain(), x, {.k = 3})));
}

TEST(CudaFullMemory, IsAnErrorAfterWhichEverythingWorks) {
  Context context = gpu_team_of(1);
  const Floats x = gaussian(300, 20, 1);
  Network net = Network::store(context, x);
  const Network before = net;
  {
    const std::vector<gpu::Block> filler = fill_memory(0);
    EXPECT_TRUE(runs_out_of_memory([&] { net.recall(context, x); }));
    EXPECT_TRUE(runs_out_of_memory([&] { net.partial_fit(context, x); }));
    EXPECT_TRUE(runs_out_of_memory([&] { Network::train(context, x, {}, {.units = 3}); }));
  }
  EXPECT_TRUE(same_bits(net, before));
  EXPECT_TRUE(same_bits(net.recall(context, x.view().slice(0, 9)), x.view().slice(0, 9)));
}

/// Runs `attempt(n)` for n = 0, 1, ..., until it makes its calls of the runtime without the n-th.
/// Nothing may leak.
void fail_each_call(const std::function<bool(int)>& attempt) {
  const std::int64_t before = allocated_bytes(0);
  int call = 0;
  for (; attempt(call) && !::testing::Test::HasFailure(); ++call) {
    ASSERT_EQ(allocated_bytes(0), before) << "after failing call " << call;
  }
  EXPECT_GT(call, 10);
}

/// Whether `work` got as far as that call. If so, it must have thrown DeviceError.
bool fails_at(int call, const std::function<void()>& work) {
  const FailingCall failing(call);
  try {
    work();
  } catch (const DeviceError&) {
    EXPECT_TRUE(FailingCall::has_failed());
    return true;
  } catch (const InvalidArgument&) {
    return false;  // The bad row's refusal, which is the work's own end.
  }
  EXPECT_FALSE(FailingCall::has_failed()) << "call " << call << " failed unnoticed";
  return false;
}

TEST(CudaFailures, AnErrorThatTheCallerLeftUnreadIsNotOurs) {
  Context context = gpu_team_of(1);
  const Floats x = gaussian(20, 3, 1);
  Network net = Network::store(context, x.view().slice(0, 3));
  Network expected = net;
  expected.partial_fit(plain(), x);
  ASSERT_NE(cudaSetDevice(999), cudaSuccess);
  net.partial_fit(context, x);
  EXPECT_TRUE(same_bits(net, expected));
}

TEST(CudaFailures, MakingAContextLeaksNothing) {
  fail_each_call(
      [](int call) { return fails_at(call, [] { const Context made({.device = gpu_list()}); }); });
}

TEST(CudaFailures, ARecallLeavesNoStaleWeightsOrErrors) {
  const Floats x = gaussian(5, 20, 1);
  Floats bad = x;
  bad(1, 1) = kNaN;
  const Floats instars = gaussian(40, 20, 2);
  for (const Search search : {Search::direct, Search::screen}) {
    for (const bool edited : {false, true}) {
      fail_each_call([&](int call) {
        SCOPED_TRACE(call);
        Context context = gpu_team_of(1, search);
        if (call == 0) Network::store(context, instars).recall(context, x);  // The self-check.
        Network net = Network::store(context, instars, instars.view().columns(0, 2));
        if (edited) {
          net.recall(context, x);
          net.replace(context, Numbers{7}, x.view().slice(0, 1),
                      x.view().slice(0, 1).columns(0, 2));
        }
        const bool failed = fails_at(call, [&] { net.recall(context, bad); });
        EXPECT_TRUE(
            same_bits(answer(net, context, x, {.k = 2}), answer(net, plain(), x, {.k = 2})));
        return failed;
      });
    }
  }
}

TEST(CudaFailures, AStreamedOrSplitRecallCanBeTriedAgain) {
  const Floats x = gaussian(1, 40, 1);
  const Floats instars = gaussian(400, 40, 2);
  for (const int gpus : {1, 2}) {
    fail_each_call([&](int call) {
      SCOPED_TRACE(call);
      Context context = gpu_team_of(gpus);
      const Network net = Network::store(context, instars.view().slice(0, gpus == 1 ? 400 : 9));
      const MemoryLimit limit(bytes_of(instars));
      const bool failed = fails_at(call, [&] { net.recall(context, x); });
      EXPECT_TRUE(same_bits(net.recall(context, x), net.recall(plain(), x)));
      return failed;
    });
  }
}

TEST(CudaFailures, LearningLeavesTheNetworkAsItWas) {
  const Floats x = gaussian(20, 3, 1);
  const Network start = Network::store(plain(), x.view().slice(0, 3));
  Network fitted = start;
  fitted.partial_fit(plain(), x);
  for (const int gpus : {1, 2}) {
    fail_each_call([&](int call) {
      SCOPED_TRACE(call);
      Context context = gpu_team_of(gpus);
      Network net = start;
      const bool failed = fails_at(call, [&] { net.partial_fit(context, x); });
      if (failed) net.partial_fit(context, x);
      EXPECT_TRUE(same_bits(net, fitted));
      return failed;
    });
  }
}

TEST(CudaFailures, TheOnlineRuleCanBeTriedAgain) {
  const Floats x = gaussian(6, 3, 1);
  const TrainOptions options = {.units = 2, .rule = Rule::online, .epochs = 1, .init = Start::rows};
  const Network expected = Network::train(plain(), x, x, options);
  fail_each_call([&](int call) {
    SCOPED_TRACE(call);
    Context context = gpu_team_of(1);
    const bool failed = fails_at(call, [&] { Network::train(context, x, x, options); });
    EXPECT_TRUE(same_bits(Network::train(context, x, x, options), expected));
    return failed;
  });
}

}  // namespace
}  // namespace cpn::test

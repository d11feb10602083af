// Device views, streams, graphs, devices and the budget.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "device.hpp"

namespace cpn::test {
namespace {

using gpu::check;

class CudaStreams : public ::testing::Test {
 protected:
  static constexpr int kRows = 40;
  static constexpr int kDim = 20;
  static constexpr int kOutputs = 8;
  static constexpr RecallOptions kThree = {.k = 3};

  /// Every view of a recall, on the current GPU.
  struct Views {
    explicit Views(const Matrix<float>& values)
        : x(values), units(values.rows(), 3), y(values.rows(), kOutputs) {}

    DeviceMatrix<float> x;
    DeviceMatrix<std::int32_t> units;
    DeviceMatrix<float> y;
  };

  void queue(Context& context, const Views& views) const {
    network.recall_into(context, {views.x.view()},
                        {.units = views.units.view(), .y = views.y.view()}, kThree);
  }

  Matrix<float> expected(InputView values) const {
    return network.recall(reference(), values, kThree);
  }

  Network network = Network::store(reference(), gaussian(300, kDim, 1), gaussian(300, kOutputs, 2));
  Matrix<float> x = gaussian(kRows, kDim, 3);
};

/// Whatever `work` queues on `stream`, ready to be launched.
class Graph {
 public:
  Graph(cudaStream_t stream, const std::function<void()>& work) : stream_(stream) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "capturing");
    work();
    check(cudaStreamEndCapture(stream, &graph_), "capturing");
    check(cudaGraphInstantiate(&executable_, graph_), "instantiating");
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
  }

  void launch() const { check(cudaGraphLaunch(executable_, stream_), "launching"); }

 private:
  cudaStream_t stream_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

/// Queues the copy of `from` to `to` behind something slow.
void fill_slowly(const DeviceMatrix<float>& to, const DeviceMatrix<float>& from,
                 cudaStream_t stream) {
  const auto dawdle = [](void* /*nothing*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  };
  check(cudaLaunchHostFunc(stream, dawdle, nullptr), "dawdling");
  gpu::copy_async(to.view().data(), from.view().data(),
                  to.view().rows() * to.view().cols() * sizeof(float), stream);
}

TEST_F(CudaStreams, TakeAnyMixOfHostAndDeviceViews) {
  const Winners winners = network.winners(reference(), x, kThree);
  Context context = cuda_context();
  for (int mix = 0; mix < 8; ++mix) {
    const Views device(x);
    Matrix<std::int32_t> units(kRows, 3);
    Matrix<float> y(kRows, kOutputs);
    network.recall_into(context, {mix & 1 ? device.x.view() : x.view()},
                        {.units = mix & 2 ? device.units.view() : units.view(),
                         .y = mix & 4 ? device.y.view() : y.view()},
                        kThree);
    EXPECT_TRUE(same_bits(mix & 2 ? device.units.fetch() : units, winners.units)) << mix;
    EXPECT_TRUE(same_bits(mix & 4 ? device.y.fetch() : y, expected(x))) << mix;
  }
}

TEST_F(CudaStreams, DeviceViewsMayHaveAnyTypeAndStrides) {
  Matrix<std::int16_t> columns(kDim, kRows);
  Random random(1);
  for (std::int16_t& value : columns.values())
    value = static_cast<std::int16_t>(random.between(-3, 3));
  const DeviceMatrix<std::int16_t> on_device(columns);
  const DeviceMatrix<float> y(kOutputs, kRows);
  Context context = cuda_context({.search = Search::screen});
  network.recall_into(context, {on_device.view().transposed()}, {.y = y.view().transposed()},
                      kThree);
  EXPECT_TRUE(same_bits(y.fetch().view().transposed(), expected(columns.view().transposed())));

  // Rows that are read where they lie: backwards, and off the alignment of vector loads.
  Matrix<float> wide = gaussian(kRows, kDim + 3, 4);
  const DeviceMatrix<float> wide_on_device(wide);
  const auto backwards = [](MatrixView<float> all) {
    return MatrixView<float>(all.row(kRows - 1) + 1, kRows, kDim, -all.row_stride(), 1,
                             all.memory());
  };
  EXPECT_TRUE(same_bits(network.recall(context, backwards(wide_on_device.view()), kThree),
                        expected(backwards(wide.view()))));
}

TEST_F(CudaStreams, NetworksAreStoredFromDeviceViews) {
  const DeviceMatrix<float> on_device(x);
  Context context = cuda_context();
  const StoreOptions cosine = {.activation = Activation::cosine};
  EXPECT_TRUE(same_bits(Network::store(context, on_device.view(), {}, cosine),
                        Network::store(reference(), x, {}, cosine)));
}

TEST_F(CudaStreams, ARecallRunsBehindTheWorkThatFillsItsRows) {
  const gpu::Stream stream = gpu::make_stream();
  Context context = cuda_context({.stream = stream.get(), .search = Search::screen});
  const Views views(gaussian(kRows, kDim, 4));
  const DeviceMatrix<float> real(x);
  queue(context, views);
  fill_slowly(views.x, real, stream.get());
  queue(context, views);
  EXPECT_TRUE(same_bits(views.y.fetch(stream.get()), expected(x)));
}

TEST_F(CudaStreams, ANewStreamRunsBehindTheOldOne) {
  const gpu::Stream first = gpu::make_stream();
  const gpu::Stream second = gpu::make_stream();
  Context context = cuda_context({.stream = first.get()});
  const Views views(gaussian(kRows, kDim, 4));
  const DeviceMatrix<float> real(x);
  queue(context, views);
  fill_slowly(views.x, real, first.get());
  queue(context, views);
  context.set_stream(second.get());
  context.synchronize();
  EXPECT_TRUE(same_bits(views.y.fetch(second.get()), expected(x)));
}

TEST_F(CudaStreams, AQueuedRecallKeepsTheNetworkThatItWasGiven) {
  const gpu::Stream stream = gpu::make_stream();
  Context queued = cuda_context({.stream = stream.get()});
  const Views views(x);
  const DeviceMatrix<float> real(x);
  queue(queued, views);
  fill_slowly(views.x, real, stream.get());
  queue(queued, views);
  const Matrix<float> before = expected(x);

  Context other = cuda_context();
  network.replace(other, std::vector<std::int32_t>{7}, x.view().slice(0, 1),
                  gaussian(1, kOutputs, 5));
  EXPECT_TRUE(same_bits(network.recall(other, x, kThree), expected(x)));
  EXPECT_TRUE(same_bits(views.y.fetch(stream.get()), before));
}

TEST_F(CudaStreams, AWarmRecallIsCapturedInAGraph) {
  const gpu::Stream stream = gpu::make_stream();
  Context context = cuda_context({.search = Search::screen});
  const Views views(x);
  queue(context, views);
  const Graph graph(stream.get(), [&] {
    context.set_stream(stream.get());
    queue(context, views);
  });

  // A larger call needs new scratch, which must leave the graph's alone.
  const Matrix<float> more = gaussian(10 * kRows, kDim, 4);
  EXPECT_TRUE(same_bits(network.recall(context, more, kThree), expected(more)));
  for (int seed = 5; seed < 7; ++seed) {
    const Matrix<float> next = gaussian(kRows, kDim, seed);
    views.x.assign(next);
    graph.launch();
    EXPECT_TRUE(same_bits(views.y.fetch(stream.get()), expected(next)));
  }

  x(9, 2) = kNaN;
  views.x.assign(x);
  graph.launch();
  EXPECT_REFUSED(context.synchronize(), "row 9", "column 2");
}

TEST_F(CudaStreams, ACallThatCannotBeCapturedSaysWhyAndLeavesTheCaptureWhole) {
  const gpu::Stream stream = gpu::make_stream();
  Context context = cuda_context({.stream = stream.get()});
  const Views views(x);
  const Graph graph(stream.get(), [&] {
    EXPECT_REFUSED(queue(context, views), "captured", "once outside");
    EXPECT_REFUSED(network.recall(context, x), "captured", "host memory");
  });
  EXPECT_TRUE(same_bits(network.recall(context, x, kThree), expected(x)));
}

TEST_F(CudaStreams, BadRowsOfAQueuedCallGetNoUnitAndAreRefusedLater) {
  for (const Search search : {Search::screen, Search::direct}) {
    Matrix<float> bad = x;
    bad(30, 1) = kNaN;
    bad(17, 19) = kInfinity;
    Matrix<float> later = x;
    later(2, 0) = kNaN;
    const Views first(bad);
    const Views second(later);
    Context context = cuda_context({.search = search});
    queue(context, first);
    queue(context, second);

    Winners winners = network.winners(reference(), x, kThree);
    for (const int row : {17, 30}) std::fill_n(winners.units.row(row), 3, -1);
    EXPECT_TRUE(same_bits(first.units.fetch(), winners.units));
    EXPECT_REFUSED(context.synchronize(), "row 17", "column 19", "infinite");
    EXPECT_NO_THROW(context.synchronize());

    queue(context, second);
    EXPECT_REFUSED(network.recall(context, x), "row 2", "column 0", "NaN");
    EXPECT_TRUE(same_bits(network.recall(context, x, kThree), expected(x)));
  }
}

TEST_F(CudaStreams, MemoryThatIsMarkedWronglyIsRefused) {
  Context context = cuda_context();
  const Views views(x);
  EXPECT_REFUSED(network.recall(context, MatrixView<float>(x.data(), kRows, kDim, Memory::device)),
                 "x is marked as device memory", "points to host");
  EXPECT_REFUSED(network.recall_into(context, {x}, {.y = {views.y.view().data(), kRows, kOutputs}}),
                 "marked as host memory", "points to device");
}

TEST_F(CudaStreams, AutoLeavesOnlySmallHostBatchesToTheCpu) {
  Context context;
  EXPECT_EQ(context.device(), "cuda:0");
  EXPECT_TRUE(same_bits(network.recall(context, x, kThree), expected(x)));
  EXPECT_EQ(context.statistics().scratch_bytes, 0);
  const Matrix<float> more = gaussian(10 * kRows, kDim, 4);
  EXPECT_TRUE(same_bits(network.recall(context, more, kThree), expected(more)));
  const Statistics found = context.statistics();
  EXPECT_GT(found.scratch_bytes, 0);
  EXPECT_EQ(found.screened_rows + found.direct_rows, 11 * kRows);
}

TEST_F(CudaStreams, AGpuThatDoesNotExistIsRefused) {
  EXPECT_THROW(Context({.device = "cuda:" + std::to_string(cuda_device_count())}), DeviceError);
}

TEST_F(CudaStreams, ASecondGpuHasItsOwnCopyAndRefusesTheFirstsPointers) {
  if (cuda_device_count() < 2) GTEST_SKIP() << "needs two GPUs";
  const Views on_first(x);
  {
    Context first = cuda_context();
    Context second({.device = "cuda:1", .search = Search::screen});
    EXPECT_TRUE(same_bits(network.recall(first, x, kThree), expected(x)));
    EXPECT_TRUE(same_bits(network.recall(second, x, kThree), expected(x)));
    EXPECT_REFUSED(queue(second, on_first), "x is on cuda:0", "context is on cuda:1");
  }
  int current = -1;
  check(cudaGetDevice(&current), "asking");
  EXPECT_EQ(current, 0);
}

TEST_F(CudaStreams, AForkedChildGetsAClearErrorAndMayUseTheCpu) {
  Context context = cuda_context();
  const Matrix<float> y = network.recall(context, x, kThree);
  const auto says_forked = [](const std::function<void()>& call) {
    try {
      call();
    } catch (const DeviceError& error) {
      return std::string_view(error.what()).find("forked") != std::string_view::npos;
    }
    return false;
  };
  const pid_t child = fork();
  if (child == 0) {
    Context automatic;
    const bool right = says_forked([&] { network.recall(context, x); }) &&
                       says_forked([] { cuda_context(); }) && automatic.device() == "cpu" &&
                       same_bits(network.recall(automatic, x, kThree), y);
    context = std::move(automatic);  // Dropping the GPU's context must be safe too.
    _exit(right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(CudaStreams, ManyChunksStayWithinTheBudget) {
  constexpr std::int64_t kBudget = 1 << 20;
  Matrix<float> many = gaussian(5000, kDim, 4);
  const Matrix<float> y = expected(many);
  const gpu::Block pinned =
      gpu::Block::pinned(many.values().size_bytes() + y.values().size_bytes());
  const MatrixView<float> pinned_x(pinned.data<float>(), many.rows(), kDim);
  const MatrixView<float> pinned_y(pinned_x.row(many.rows()), many.rows(), kOutputs);
  std::ranges::copy(many.values(), pinned_x.data());
  const Views views(many);

  Context context = cuda_context({.memory_budget = kBudget, .search = Search::screen});
  queue(context, views);
  EXPECT_TRUE(same_bits(network.recall(context, many, kThree), y));
  EXPECT_TRUE(same_bits(views.y.fetch(), y));
  network.recall_into(context, {pinned_x}, {.y = pinned_y}, kThree);
  EXPECT_TRUE(same_bits(pinned_y, y));
  EXPECT_LE(context.statistics().scratch_bytes, kBudget);
  EXPECT_EQ(context.statistics().screened_rows, 3 * many.rows());

  many(4321, 5) = kNaN;
  many(4900, 0) = kNaN;
  EXPECT_REFUSED(network.recall(context, many), "row 4321", "column 5");
}

TEST_F(CudaStreams, ARowBeyondTheBudgetIsRefusedByName) {
  const Matrix<float> wide(1, 200000, 1.0F);
  Context context = cuda_context({.memory_budget = 1 << 20});
  EXPECT_REFUSED(Network::store(reference(), wide).winners(context, wide), "memory_budget");
}

TEST_F(CudaStreams, ThreadsShareANetworkFromItsFirstRecall) {
  const Matrix<float> y = expected(x);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const gpu::Stream stream = gpu::make_stream();
      Context context = cuda_context({.stream = stream.get(), .search = Search::screen});
      EXPECT_TRUE(same_bits(network.recall(context, x, kThree), y));
    });
  }
}

}  // namespace
}  // namespace cpn::test

// The ways that a row can take to its winners on a GPU, each shown to be taken and to be exact.
#include <algorithm>
#include <cmath>

#include "device.hpp"
#include "mirrors.hpp"
#include "network/backend.hpp"
#include "probe.hpp"
#include "searcher.hpp"
#include "self_check.hpp"

namespace cpn::test {
namespace {

constexpr Activation kActivations[] = {Activation::euclidean, Activation::cosine, Activation::dot};

/// Expects the reference's winners, and says how the rows reached them.
Statistics expect_exact(const Network& network, InputView x, const RecallOptions& options,
                        Search search = Search::screen) {
  Context context = cuda_context({.search = search});
  EXPECT_TRUE(
      same_bits(network.winners(context, x, options), network.winners(reference(), x, options)));
  return context.statistics();
}

/// The largest ratio of the screen's error to its bound, over all pairs of a row and a unit, and
/// over the loops that this GPU runs.
float worst_error_ratio(Activation activation, const Matrix<float>& units, const Matrix<float>& x) {
  const auto rows_of = [&](const Matrix<float>& values) {
    return detail::competing_rows(detail::plain_rows("probe", "x", values, Missing::error),
                                  activation);
  };
  detail::Table table(units.rows(), static_cast<int>(units.cols()));
  reference().backend().read(rows_of(units), {}, table.overwrite());
  const detail::Layer layer(activation, std::move(table));

  gpu::Workspace workspace({.threads = 1}, 0);
  const gpu::DeviceLayer on_device = gpu::layer_on_device(workspace, layer);
  gpu::Searcher searcher(workspace, {on_device, 1}, rows_of(x));
  searcher.screen_with(gpu::rounded_on_device(workspace, layer, on_device));
  const gpu::Route route =
      workspace.plan({"probe", x.rows(), gpu::cargo_of(x)},
                     [&](gpu::Layout& layout, int rows) { searcher.lay_out(layout, rows); });
  std::vector<const gpu::WgmmaTuning*> loops = {nullptr};
  if (workspace.has_wgmma()) loops.push_back(&gpu::kWgmmaTunings[0]);
  float worst = 0;
  for (const gpu::WgmmaTuning* wgmma : loops) {
    const DeviceMatrix<float> ratios(x.rows(), units.rows());
    workspace.run(route, [&] {
      const gpu::Contest contest = searcher.stage(workspace.conveyor().bring(rows_of(x)));
      measure_screen_errors(workspace.queue(), searcher.screen_args(contest), wgmma,
                            ratios.view().data());
    });
    for (const Matrix<float> all = ratios.fetch(); const float ratio : all.values()) {
      worst = std::isnan(ratio) ? kInfinity : std::max(worst, ratio);
    }
  }
  return worst;
}

Matrix<float> times(Matrix<float> values, float factor) {
  for (float& value : values.values()) value *= factor;
  return values;
}

TEST(CudaScreen, ErrorStaysWithinItsBound) {
  float worst = 0;
  for (int seed = 0; seed < seed_count(1); ++seed) {
    for (int kind = 0; kind < kDataKinds; ++kind) {
      for (const Activation activation : kActivations) {
        for (const int dim : {2, 40, 330}) {
          const auto data = static_cast<Data>(kind);
          const float ratio = worst_error_ratio(activation, make_data(data, 130, dim, 2 * seed),
                                                make_data(data, 6, dim, 2 * seed + 1));
          EXPECT_LE(ratio, 1) << name_of(data) << ", " << name_of(activation) << ", d = " << dim;
          worst = std::max(worst, ratio);
        }
      }
    }
  }
  RecordProperty("worst_ratio", std::to_string(worst));
  EXPECT_GT(worst, 0.25F) << "the bound is looser than it need be";
}

TEST(CudaScreen, ErrorStaysWithinItsBoundAtTheEndsOfTheRange) {
  for (const Activation activation : {Activation::euclidean, Activation::dot}) {
    for (const float unit_size : {1e-38F, 1e-22F, 1e-12F, 1e16F}) {
      for (const float row_size : {1e-42F, 1e-22F, 1e-12F, 1e16F}) {
        EXPECT_LE(worst_error_ratio(activation, times(gaussian(64, 8, 1), unit_size),
                                    times(gaussian(8, 8, 2), row_size)),
                  1)
            << name_of(activation) << ", units " << unit_size << ", rows " << row_size;
      }
    }
  }
}

TEST(CudaScreen, OnePassSettlesOrdinaryRows) {
  for (const Activation activation : kActivations) {
    for (const int dim : {24, 300}) {  // One for each tuning.
      const Network network =
          Network::store(reference(), gaussian(1100, dim, 1), {}, {.activation = activation});
      const Statistics found = expect_exact(network, gaussian(270, dim, 2), {.k = 3});
      EXPECT_EQ(found.screened_rows, 270);
      EXPECT_LT(found.second_pass_rows, 27);
    }
  }
}

TEST(CudaScreen, ALoneWinnerNeedsNoScore) {
  const Network network = Network::store(reference(), gaussian(700, 20, 1), gaussian(700, 4, 2));
  const Matrix<float> x = gaussian(200, 20, 3);
  Context context = cuda_context({.search = Search::screen});
  EXPECT_TRUE(same_bits(network.recall(context, x), network.recall(reference(), x)));
  EXPECT_EQ(context.statistics().screened_rows, 200);
}

TEST(CudaScreen, SecondPassSettlesCloseCalls) {
  for (const int dim : {24, 300}) {
    // Eight clusters, far too tight for fp16, each of more groups than a shortlist names.
    const Matrix<float> centres = gaussian(8, dim, 1);
    const auto clustered = [&](std::int64_t rows, int seed) {
      Matrix<float> values = times(gaussian(rows, dim, seed), 1e-4F);
      for (std::int64_t r = 0; r < rows; ++r) {
        for (int i = 0; i < dim; ++i) values(r, i) += centres(r / 128 % 8, i);
      }
      return values;
    };
    const Network network = Network::store(reference(), clustered(1024, 2));
    const Statistics found = expect_exact(network, clustered(300, 3), {.k = 3});
    EXPECT_EQ(found.screened_rows, 300);
    EXPECT_EQ(found.second_pass_rows, 300);
  }
}

TEST(CudaScreen, HopelessRowsGoToTheDirectSearch) {
  const Network network = Network::store(reference(), make_data(Data::duplicates, 3000, 20, 1));
  EXPECT_EQ(expect_exact(network, gaussian(100, 20, 2), {.k = 3}).direct_rows, 100);
}

TEST(CudaScreen, PartialAndDistantRowsGoToTheDirectSearch) {
  const Network network = Network::store(reference(), gaussian(400, 20, 1));
  Matrix<float> x = gaussian(50, 20, 2);
  x(3, 7) = kNaN;
  x(40, 0) = 1e6F;
  EXPECT_EQ(expect_exact(network, x, {.k = 2, .missing = Missing::mask}).direct_rows, 2);
}

TEST(CudaScreen, OutliersDoNotLoosenTheBoundForOtherUnits) {
  Matrix<float> units = gaussian(1000, 32, 1);
  for (int unit = 0; unit < 1000; unit += 50) {
    for (int i = 0; i < 32; ++i) units(unit, i) *= 1e4F;
  }
  const Statistics found =
      expect_exact(Network::store(reference(), units), gaussian(100, 32, 2), {.k = 1});
  EXPECT_EQ(found.screened_rows, 100);
  EXPECT_LT(found.second_pass_rows, 10);
}

TEST(CudaScreen, ServesUpToThirtyTwoWinners) {
  const Network network = Network::store(reference(), gaussian(2500, 16, 1));
  for (const int k : {4, 16, 17, 32}) {
    EXPECT_EQ(expect_exact(network, gaussian(20, 16, k), {.k = k}).screened_rows, 20);
  }
  EXPECT_EQ(expect_exact(network, gaussian(3, 16, 2), {.k = 70}).direct_rows, 3);
}

TEST(CudaScreen, NumbersTheGroupsOfTheLongestSplit) {
  // Enough rows that no more splits are made than the group numbers need.
  const Network network = Network::store(reference(), gaussian(2 * 32768 - 5, 8, 1));
  const Matrix<float> x = gaussian(512, 8, 2);
  Context context = cuda_context({.search = Search::screen});
  const Winners found = network.winners(context, x, {.k = 2});
  const Winners expected = network.winners(reference(), x.view().slice(0, 40), {.k = 2});
  EXPECT_TRUE(same_bits(found.units.view().slice(0, 40), expected.units));
  EXPECT_EQ(context.statistics().screened_rows, 512);
}

TEST(CudaScreen, FollowsChangesToTheNetwork) {
  Network network = Network::store(reference(), gaussian(250, 12, 1));
  const Matrix<float> x = gaussian(40, 12, 2);
  const auto expect_screened = [&] {
    EXPECT_EQ(expect_exact(network, x, {.k = 3}).screened_rows, 40);
  };
  expect_screened();
  for (int i = 0; i < 4; ++i) {  // Past the end of a tile, with and without room to spare.
    network.add(reference(), x.view().slice(4 * i, 4));
    expect_screened();
  }
  network.remove(std::vector<std::int32_t>{250, 3, 255});
  expect_screened();
  // This unit is beyond the scale that the others were rounded in.
  network.replace(reference(), std::vector<std::int32_t>{3}, times(gaussian(1, 12, 3), 2000));
  expect_screened();
  network.set_thresholds(std::vector<float>{9.0F});
  expect_screened();
}

TEST(CudaScreen, IsLeftOutWhereTheTensorCoresFailTheirCheck) {
  const Network network = Network::store(reference(), gaussian(300, 20, 1));
  const Matrix<float> x = gaussian(10, 20, 2);
  ASSERT_EQ(expect_exact(network, x, {}).screened_rows, 10);
  EXPECT_EQ(cuda_context().description().find("failed"), std::string::npos);

  gpu::set_screen_verdict(0, false);
  EXPECT_EQ(expect_exact(network, x, {}).direct_rows, 10);
  EXPECT_NE(cuda_context().description().find("failed the check"), std::string::npos);
  gpu::set_screen_verdict(0, true);
}

bool expects_wgmma() {
#ifdef CPN_BUILT_FOR_HOPPER
  cudaDeviceProp properties = {};
  gpu::check(cudaGetDeviceProperties(&properties, 0), "asking about the device");
  return properties.major == 9;
#else
  return false;
#endif
}

/// Whether a screen of that many rows takes the `wgmma` loop.
bool chooses_wgmma(int rows, const std::string& tuning = {}) {
  gpu::Workspace workspace({.threads = 1, .tuning = tuning}, 0);
  gpu::DeviceLayer layer = {};
  layer.units = 1000, layer.dim = 32;
  gpu::Searcher searcher(workspace, {layer, 1}, {});
  searcher.screen_with({});
  gpu::Layout layout;
  searcher.lay_out(layout, rows);
  return searcher.wgmma() != nullptr;
}

/// Expects the reference's winners from the first pass, since the second would hide its mistakes.
void expect_first_pass_exact(const std::string& tuning, int rows, int units, int dim, int k) {
  SCOPED_TRACE(testing::Message() << tuning << ", " << rows << " x " << units << " x " << dim);
  const Network network = Network::store(reference(), gaussian(units, dim, 1));
  const Matrix<float> x = gaussian(rows, dim, 2);
  Context context = cuda_context({.search = Search::screen, .tuning = tuning});
  EXPECT_TRUE(
      same_bits(network.winners(context, x, {.k = k}), network.winners(reference(), x, {.k = k})));
  EXPECT_EQ(context.statistics().screened_rows, rows);
  EXPECT_LE(context.statistics().second_pass_rows, rows / 20);
}

TEST(CudaTunings, WgmmaIsExactOnHopperAndRefusedElsewhere) {
  if (!expects_wgmma()) {
    EXPECT_THROW(chooses_wgmma(1000, "wgmma"), InvalidArgument);
    return;
  }
  ASSERT_TRUE(chooses_wgmma(1, "wgmma"));
  expect_first_pass_exact("wgmma", 1, 5, 7, 1);
  expect_first_pass_exact("wgmma", 1100, 300, 20, 1);  // Many sweeps, and one warpgroup idle.
  expect_first_pass_exact("wgmma", 650, 520, 96, 2);   // Rows that stay across the ring's end.
  expect_first_pass_exact("wgmma", 300, 260, 256, 1);  // Rows that fill their ring.
  expect_first_pass_exact("wgmma", 257, 260, 257, 1);  // Rows that stream.
  expect_first_pass_exact("wgmma", 10, 1500, 40, 12);  // Several splits.
}

TEST(CudaTunings, EachGivesTheSameWinners) {
  for (const std::string& tuning : cuda_tunings()) {
    if (tuning.starts_with("wgmma") && !expects_wgmma()) continue;
    expect_first_pass_exact(tuning, 270, 400, 40, 2);
    if (tuning != "mma-rows-stay") expect_first_pass_exact(tuning, 20, 700, 330, 2);
  }
}

// A large GPU spreads the shapes above so thinly that a block gets one sweep of one tile.
TEST(CudaTunings, BlocksGoRoundTheirRingsOnAGpuOfAnySize) {
  const int rows = 192 * gpu::Workspace({.threads = 1}, 0).queue().multiprocessors;
  if (expects_wgmma()) {
    for (const int dim : {96, 288}) expect_first_pass_exact("wgmma", rows, 1024, dim, 8);
  } else {
    expect_first_pass_exact("", rows, 1024, 96, 8);
    expect_first_pass_exact("mma-rows-stream", rows, 1024, 96, 8);
  }
}

TEST(CudaTunings, HopperTakesWgmmaUnlessItFailsItsCheck) {
  expect_first_pass_exact("", 200, 300, 20, 1);
  EXPECT_FALSE(gpu::wgmma_has_failed(0));
  EXPECT_EQ(chooses_wgmma(200), expects_wgmma());
  EXPECT_FALSE(chooses_wgmma(100));
  EXPECT_FALSE(chooses_wgmma(200, "mma-rows-stay"));

  gpu::set_wgmma_verdict(0, false);
  EXPECT_FALSE(chooses_wgmma(200));
  expect_first_pass_exact("", 200, 300, 20, 1);
  EXPECT_NE(cuda_context().description().find("wgmma failed the check"), std::string::npos);
  gpu::set_wgmma_verdict(0, true);
}

TEST(CudaTunings, AnUnknownOrUnfitOneIsRefused) {
  EXPECT_REFUSED(cuda_context({.tuning = "fastest"}), "no tuning \"fastest\"", "mma-rows-stay");
  const Network network = Network::store(reference(), gaussian(10, 1000, 1));
  Context context = cuda_context({.search = Search::screen, .tuning = "mma-rows-stay"});
  EXPECT_REFUSED(network.winners(context, gaussian(1, 1000, 2)), "cannot screen 1000 columns");
}

TEST(CudaDirect, IsExactInEachKernelWithAndWithoutSplits) {
  for (const Activation activation : kActivations) {
    for (const int dim : {3, 7, 16, 37}) {
      const Network network = Network::store(reference(), make_data(Data::sparse, 270, dim, 1), {},
                                             {.activation = activation});
      for (const int rows : {1, 70, 1100}) {
        const Matrix<float> x = gaussian(rows, dim, 2);
        const bool masked = rows == 70 && dim != 7;
        const Statistics found = expect_exact(
            network, masked ? with_gaps(x, 0.3, 3) : x,
            {.k = 3, .missing = masked ? Missing::mask : Missing::error}, Search::direct);
        EXPECT_EQ(found.direct_rows, rows);
      }
    }
  }
}

}  // namespace
}  // namespace cpn::test

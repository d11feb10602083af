// The paths for few units and for few rows, each shown to be taken and to be exact.
#include <algorithm>
#include <array>

#include "device.hpp"
#include "self_check.hpp"

namespace cpn::test {
namespace {

constexpr Activation kActivations[] = {Activation::euclidean, Activation::cosine, Activation::dot};
constexpr int kOutputs = 5;

Network stored(const Matrix<float>& units, Activation activation = Activation::euclidean) {
  return Network::store(reference(), units, gaussian(units.rows(), kOutputs, 9),
                        {.activation = activation});
}

/// Expects the reference's units, scores and outputs from a recall into device memory.
/// @param on_device the values of `x`
Statistics expect_exact(const Network& network, InputView x, InputView on_device,
                        const RecallOptions& options, Search search) {
  const DeviceMatrix<std::int32_t> units(x.rows(), options.k);
  const DeviceMatrix<float> scores(x.rows(), options.k);
  const DeviceMatrix<float> y(x.rows(), kOutputs);
  Context context = cuda_context({.search = search});
  network.recall_into(context, {on_device}, {units.view(), scores.view(), y.view()}, options);
  context.synchronize();
  EXPECT_TRUE(
      same_bits(Winners{units.fetch(), scores.fetch()}, network.winners(reference(), x, options)));
  EXPECT_TRUE(same_bits(y.fetch(), network.recall(reference(), x, options)));
  return context.statistics();
}

/// The fused kernel is the only way that needs no scratch.
void expect_fused(const Network& network, InputView x, InputView on_device,
                  const RecallOptions& options) {
  const Statistics found = expect_exact(network, x, on_device, options, Search::direct);
  EXPECT_EQ(found.scratch_bytes, 0);
  EXPECT_EQ(found.direct_rows, x.rows());
}

template <class T>
void expect_fused(const Network& network, const Matrix<T>& x, const RecallOptions& options) {
  expect_fused(network, x, DeviceMatrix<T>(x).view(), options);
}

TEST(CudaFused, IsExactOnEveryKindOfData) {
  for (int seed = 0; seed < seed_count(1); ++seed) {
    Random random(seed);
    for (int kind = 0; kind < kDataKinds; ++kind) {
      for (const Activation activation : kActivations) {
        const auto data = static_cast<Data>(kind);
        const int dim = random.pick({17, 20, 37, 64, 132});
        const std::int64_t units = random.between(1, 32);
        const bool masked = activation != Activation::cosine && random.chance(0.4);
        SCOPED_TRACE(testing::Message() << name_of(data) << ", " << name_of(activation) << ", "
                                        << units << " x " << dim);
        const Matrix<float> x = make_data(data, random.between(1, 21), dim, random.bits());
        expect_fused(
            stored(make_data(data, units, dim, random.bits()), activation),
            masked ? with_gaps(x, 0.05, 1) : x,
            {.k = std::min(units, random.pick<std::int64_t>({1, 3, 20})),
             .blend = random.pick({Blend::automatic, Blend::inverse_distance, Blend::barycentric}),
             .missing = masked ? Missing::mask : Missing::error});
      }
    }
  }
}

TEST(CudaFused, ServesWideRowsAndMoreRowsThanItHoldsAtOnce) {
  expect_fused(stored(gaussian(12, 1024, 1)), gaussian(171, 1024, 2), {.k = 3});
}

TEST(CudaFused, ServesMoreUnitsWhereTheRowsFillTheGpu) {
  int multiprocessors = 0;
  gpu::check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0), "asking");
  Network network = stored(gaussian(70, 128, 1));
  network.remove(std::vector<std::int32_t>{0, 33, 69});
  network.set_thresholds(std::vector<float>{215.0F});
  expect_fused(network, gaussian(100 * multiprocessors + 3, 128, 2), {.k = 2});
}

TEST(CudaFused, ConvertsTypesAndFollowsStrides) {
  const Matrix<float> values = gaussian(40, 40, 2);
  Matrix<std::int8_t> bytes(40, 40);
  std::ranges::transform(values.values(), bytes.data(),
                         [](float value) { return static_cast<std::int8_t>(value * 20); });
  const DeviceMatrix<float> on_device(values);
  for (const Activation activation : kActivations) {
    expect_fused(stored(gaussian(9, 40, 1), activation), bytes, {.k = 2});
    // Rows that are aligned but apart, rows that are not aligned, and columns as rows.
    for (const auto& [offset, row_stride, col_stride] :
         {std::array{4, 40, 1}, {1, 40, 1}, {0, 1, 40}}) {
      expect_fused(
          stored(gaussian(9, 20, 1), activation),
          {values.data() + offset, DType::float32, 13, 20, row_stride, col_stride, Memory::host},
          {on_device.view().data() + offset, DType::float32, 13, 20, row_stride, col_stride,
           Memory::device},
          {.k = 2});
    }
  }
}

/// A queued call leaves out rows 1 and 2, and the next wait names the first of them.
void expect_bad_rows_refused(Context& context, const Network& network, Matrix<float> x) {
  const Matrix<std::int32_t> expected = network.winners(reference(), x).units;
  x(1, 7) = kNaN;
  x(2, 3) = kInfinity;
  const DeviceMatrix<float> rows(x);
  const DeviceMatrix<std::int32_t> units(x.rows(), 1);
  network.recall_into(context, {rows.view()}, {.units = units.view()});
  network.recall_into(context, {rows.view().slice(0, 1)}, {.units = units.view().slice(0, 1)});
  EXPECT_REFUSED(context.synchronize(), "row 1", "column 7");
  const Matrix<std::int32_t> found = units.fetch();
  for (std::int64_t row = 0; row < x.rows(); ++row) {
    EXPECT_EQ(found(row, 0), row == 1 || row == 2 ? -1 : expected(row, 0));
  }
  EXPECT_REFUSED(network.winners(context, x), "row 1", "column 7");
}

TEST(CudaFused, RefusesBadRows) {
  Context context = cuda_context();
  expect_bad_rows_refused(context, stored(gaussian(12, 32, 1)), gaussian(19, 32, 2));
}

/// With the tensor cores ruled out, only the int8 scan can screen a row.
class CudaScan : public ::testing::Test {
 protected:
  void TearDown() override { gpu::set_screen_verdict(0, true); }

  /// Returns the rows for which many units were rescored.
  static std::int64_t expect_scanned(const Network& network, const Matrix<float>& x,
                                     std::int64_t k) {
    gpu::set_screen_verdict(0, false);
    const Statistics found =
        expect_exact(network, x, DeviceMatrix<float>(x).view(), {.k = k}, Search::screen);
    EXPECT_EQ(found.screened_rows, x.rows());
    return found.second_pass_rows;
  }
};

Matrix<float> times(Matrix<float> values, float factor) {
  for (float& value : values.values()) value *= factor;
  return values;
}

TEST_F(CudaScan, IsExactOnEveryKindOfData) {
  for (int seed = 0; seed < seed_count(1); ++seed) {
    Random random(seed);
    for (int kind = 0; kind < kDataKinds; ++kind) {
      for (const Activation activation : kActivations) {
        const auto data = static_cast<Data>(kind);
        const int dim = random.pick({33, 96, 101});
        SCOPED_TRACE(testing::Message()
                     << name_of(data) << ", " << name_of(activation) << ", d = " << dim);
        expect_scanned(
            stored(make_data(data, random.between(40, 400), dim, random.bits()), activation),
            make_data(data, dim < 96 ? 1 : random.between(2, 4), dim, random.bits()),
            random.pick({1, 2, 3, 32}));
      }
    }
  }
}

TEST_F(CudaScan, IsExactAtTheEndsOfTheRange) {
  for (const Activation activation : {Activation::euclidean, Activation::dot}) {
    for (const float unit_size : {1e-12F, 1.0F, 2e16F}) {
      const Network network = stored(times(gaussian(100, 32, 1), unit_size), activation);
      for (const float row_size : {0.0F, 1e-12F, 2e16F}) {
        expect_scanned(network, times(gaussian(1, 32, 2), row_size), 2);
      }
    }
  }
}

TEST_F(CudaScan, KeepsAWinnerThatRoundingPutsBehind) {
  // Column 0 makes the step 1, and opposite pairs keep the centre at 0. Unit 0 scores 142.19, and
  // 127 once rounded; unit 32 scores 141.6, and 142 once rounded.
  Matrix<float> units(64, 32);
  for (int unit = 0; unit < 64; ++unit) {
    const float sign = unit % 2 == 0 ? 1 : -1;
    for (int i = 0; i < 32; ++i)
      units(unit, i) = sign * (i == 0 ? 127.0F : unit < 2 ? 0.49F : 0.0F);
    if (unit >= 32) units(unit, 1) = sign * 14.6F;
  }
  Matrix<float> x(1, 32);
  std::ranges::fill(x.values(), 1.0F);
  const Network network = stored(units, Activation::dot);
  ASSERT_EQ(network.winners(reference(), x).units(0, 0), 0);
  expect_scanned(network, x, 1);
}

TEST_F(CudaScan, RescoresFewUnitsEvenAmongOutliers) {
  for (const Activation activation : kActivations) {
    const Network network = stored(make_data(Data::outliers, 4500, 32, 1), activation);
    EXPECT_EQ(expect_scanned(network, gaussian(1, 32, 2), 3), 0) << name_of(activation);
  }
}

TEST_F(CudaScan, RescoresEveryUnitWhereItCannotTellThemApart) {
  Matrix<float> units = times(gaussian(900, 96, 1), 1e-4F);
  for (int unit = 0; unit < 900; ++unit) units(unit, 0) = unit % 2 == 0 ? 1 : -1;
  EXPECT_EQ(expect_scanned(stored(units), times(gaussian(2, 96, 2), 1e-3F), 3), 2);
}

TEST_F(CudaScan, FollowsChangesToTheNetwork) {
  Network network = stored(gaussian(510, 96, 1));
  const Matrix<float> x = gaussian(3, 96, 2);
  const Matrix<float> y = gaussian(3, kOutputs, 3);
  expect_scanned(network, x, 3);
  for (int i = 0; i < 2; ++i) {  // Past the end of a tile, without and with room to spare.
    network.add(reference(), times(x, 1 - 0.1F * static_cast<float>(i)), y);
    expect_scanned(network, x, 3);
  }
  network.remove(std::vector<std::int32_t>{510, 3, 515});
  expect_scanned(network, x, 1);
  network.replace(reference(), std::vector<std::int32_t>{3, 4, 512}, times(x, 1e4F), y);
  expect_scanned(network, x, 3);

  // The nearest units admit nothing, so they must not set the bar.
  std::vector<float> thresholds(516, 1e-6F);
  for (std::size_t unit = 0; unit < 500; unit += 7) thresholds[unit] = 165;
  network.set_thresholds(thresholds);
  expect_scanned(network, x, 1);
  expect_scanned(network, x, 32);
}

TEST_F(CudaScan, RefusesBadRows) {
  Context context = cuda_context({.search = Search::screen});
  expect_bad_rows_refused(context, stored(gaussian(100, 96, 1)), gaussian(4, 96, 2));
}

}  // namespace
}  // namespace cpn::test

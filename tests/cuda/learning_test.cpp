// The backend's learning against the reference's, at sizes that reach each of its paths.
#include "device.hpp"
#include "network/backend.hpp"
#include "rules/step.hpp"

namespace cpn::test {
namespace {

using detail::Backend;
using detail::Rows;

Rows rows_of(InputView values, Missing missing = Missing::mask) {
  return detail::plain_rows("test", "x", values, missing);
}

std::vector<std::int64_t> random_order(std::int64_t steps, std::int64_t rows) {
  Random random(7);
  std::vector<std::int64_t> order(steps);
  for (std::int64_t& row : order) row = random.between(0, rows - 1);
  return order;
}

TEST(CudaLearning, MeansAreExactWhenTheirSumsDoNotFitTheBudget) {
  for (const auto& [units, dim, rows] : {std::array{400, 33, 700}, std::array{3, 6000, 20}}) {
    const Matrix<float> x = with_gaps(make_data(Data::row_scales, rows, dim, 1), 0.1, 2);
    Matrix<std::int32_t> winners(rows, 1);
    Random random(3);
    // One unit wins half the rows.
    for (std::int32_t& unit : winners.values()) {
      unit = random.chance(0.5) ? 2 : static_cast<std::int32_t>(random.between(-1, units - 1));
    }
    Matrix<float> expected(units, dim);
    Matrix<std::int64_t> expected_counts(units, 1);
    reference().backend().mean_by_winner(rows_of(x), winners.data(), expected, expected_counts);

    Context context = cuda_context({.memory_budget = 1 << 20});
    const DeviceMatrix<std::int32_t> device_winners(winners);
    const DeviceMatrix<float> device_x(x);
    for (const InputView values : {InputView(x), InputView(device_x.view())}) {
      Matrix<float> means(units, dim);
      Matrix<std::int64_t> counts(units, 1);
      context.backend().mean_by_winner(rows_of(values), device_winners.view().data(), means,
                                       counts);
      EXPECT_TRUE(same_bits(means, expected));
      EXPECT_EQ(counts, expected_counts);
    }
    EXPECT_LE(context.statistics().scratch_bytes, 1 << 20);
  }
}

struct WalkCase {
  Activation activation = Activation::euclidean;
  int units = 200;
  Search search = Search::screen;
  double conscience = 0;
  float rate = 0.3F;
  bool full = false;
  Data data = Data::gaussian;
  double gaps = 0;
  float start_size = 1;
};

struct Walked {
  Matrix<float> instar;
  std::vector<std::int64_t> wins;
  Matrix<std::int32_t> winners;
  Matrix<float> distances;
};

constexpr int kWalkDim = 20;

Walked walk(Backend& backend, const WalkCase& test, InputView x, InputView y) {
  constexpr int kSteps = 300;
  const auto competing = [&](InputView first, InputView second) {
    const Rows rows = detail::competing_rows(rows_of(first), test.activation);
    if (!test.full) return rows;
    const float scale = test.activation == Activation::euclidean ? 0.7F : 1.0F;
    return detail::joint_rows(rows, scale, detail::competing_rows(rows_of(second), test.activation),
                              1);
  };
  Matrix<float> start = make_data(test.data, test.units, kWalkDim, 1);
  for (float& value : start.values()) value *= test.start_size;
  const Rows rows = competing(x, y);
  detail::Table table(test.units, rows.dim());
  reference().backend().read(competing(start, gaussian(test.units, 3, 2)), {}, table.overwrite());
  detail::Layer layer(test.full ? detail::joint_activation(test.activation) : test.activation,
                      std::move(table));

  const std::vector<std::int64_t> order = random_order(kSteps, x.rows());
  const std::vector<float> rates(kSteps, test.rate);
  const std::vector<float> second_rates(kSteps, 0.5F);
  Walked walked = {{}, std::vector<std::int64_t>(test.units), {kSteps, 1}, {kSteps, 1}};
  backend.learn_instars({.rows = rows,
                         .order = order,
                         .rates = {rates, second_rates},
                         .share = test.conscience == 0 ? 1 : test.conscience / test.units,
                         .seen = 0,
                         .wins = walked.wins,
                         .winners = walked.winners.values(),
                         .distances = walked.distances.values()},
                        layer);
  walked.instar = Matrix<float>(layer.view());
  return walked;
}

TEST(CudaLearning, AWalkGivesTheSequentialResult) {
  const WalkCase cases[] = {
      {},
      {.units = 40, .search = Search::automatic, .conscience = 1.5},  // No lists.
      {.units = 300, .search = Search::direct, .rate = rules::kInverseWins, .gaps = 0.2},
      {.conscience = 1, .data = Data::clusters},  // Blocks end where the bench empties.
      {.units = 20, .conscience = 1},             // Units come off it within a block.
      {.rate = 1, .data = Data::duplicates},
      {.start_size = 1e-5F},  // The units outgrow their frame.
      {.activation = Activation::cosine, .gaps = 0.05},
      {.activation = Activation::dot, .conscience = 3},
      {.full = true},
      {.activation = Activation::cosine, .full = true},
  };
  for (const WalkCase& test : cases) {
    SCOPED_TRACE(&test - cases);
    const Matrix<float> x = with_gaps(make_data(test.data, 150, kWalkDim, 3), test.gaps, 4);
    const Matrix<float> y = gaussian(150, 3, 5);
    const Walked expected = walk(reference().backend(), test, x, y);
    Context context = cuda_context({.search = test.search});
    const Walked found = walk(context.backend(), test, DeviceMatrix<float>(x).view(), y);
    EXPECT_TRUE(same_bits(found.winners, expected.winners));
    EXPECT_TRUE(same_bits(found.distances, expected.distances));
    EXPECT_TRUE(same_bits(found.instar, expected.instar));
    EXPECT_EQ(found.wins, expected.wins);
  }
}

TEST(CudaLearning, OutstarsFollowTheirStepsInOrderAcrossChunks) {
  constexpr int kSteps = 9000;
  const Matrix<float> y = with_gaps(gaussian(100, 30, 1), 0.1, 2);
  const std::vector<std::int64_t> order = random_order(kSteps, y.rows());
  std::vector<std::int32_t> winners(kSteps);
  std::vector<float> rates(kSteps);
  Random random(3);
  for (std::int32_t& unit : winners) unit = static_cast<std::int32_t>(random.between(-1, 14));
  for (float& rate : rates) rate = static_cast<float>(0.001 + random.uniform() / 100);

  Matrix<float> expected(16, 30, kNaN);
  Matrix<float> found = expected;
  reference().backend().learn_outstars(rows_of(y), order, winners, rates, expected);
  cuda_context({.memory_budget = 1 << 20})
      .backend()
      .learn_outstars(rows_of(DeviceMatrix<float>(y).view()), order, winners, rates, found);
  EXPECT_TRUE(same_bits(found, expected));
}

}  // namespace
}  // namespace cpn::test

// How the CPU rules units out, from the inside: the screen's real error against its bound, when it
// gives up, and the sweep.
#include <gtest/gtest.h>

#include <numeric>

#include "cpn/network.hpp"
#include "cpu/packed.hpp"
#include "cpu/primitives.hpp"
#include "cpu/sorted.hpp"
#include "support/data.hpp"

namespace cpn::test {
namespace {

using cpu::kGroupUnits;
using cpu::Packed;
using detail::Layer;

Layer layer_of(Activation activation, const Matrix<float>& values) {
  detail::Table table(values.rows(), static_cast<int>(values.cols()));
  const MatrixView<float> rows = table.overwrite();
  std::ranges::copy(values.values(), rows.data());
  for (std::int64_t r = 0; activation == Activation::cosine && r < rows.rows(); ++r) {
    cpu::normalise(rows.row(r), table.dim());
  }
  return {activation, std::move(table)};
}

/// One rounded component, as a whole number.
int component(const Packed& packed, int per_word, std::int64_t unit, int i) {
  const std::int32_t word =
      packed.group(unit / kGroupUnits).words()[i / per_word * kGroupUnits + unit % kGroupUnits];
  return per_word == 4 ? static_cast<std::int8_t>(word >> 8 * (i % 4))  // NOLINT: a number
                       : static_cast<std::int16_t>(word >> 16 * (i % 2));
}

/// The largest share of its bound that the error of any pair takes.
double worst_share(const cpu::Kernels& kernels, Activation activation, const Matrix<float>& w,
                   const Matrix<float>& x) {
  cpu::Workspace workspace;
  const Layer layer = layer_of(activation, w);
  const Packed& units = packed_layer(layer, kernels, false, {&workspace, 1});

  // Rows are rounded by the code that rounds units, about the centre that the screen gives them.
  const Layer queries = layer_of(activation, x);
  Packed rows;
  rows.screening = units.screening;
  rows.words = units.words;
  rows.centre = units.centre;
  if (!rules::centres_rows(activation)) std::ranges::fill(rows.centre, 0.0F);
  rows.measures.resize(x.rows() + kGroupUnits);
  rows.groups.resize((x.rows() / kGroupUnits + 1) * rows.group_bytes());
  std::vector<std::int32_t> all(x.rows());
  std::iota(all.begin(), all.end(), 0);
  kernels.pack(queries, all, rows, workspace);

  double worst = 0;
  for (std::int64_t r = 0; r < x.rows(); ++r) {
    const float dot_centre =
        std::inner_product(units.centre.begin(), units.centre.end(), queries.row(r), 0.0F);
    const rules::RowBound bound = units.screening.row_bound(rows.measures[r], dot_centre);
    const float row_scale =
        rules::product_factor(activation) * rows.group(r / kGroupUnits).scale[r % kGroupUnits];
    for (std::int64_t u = 0; u < w.rows(); ++u) {
      std::int64_t product = 0;
      for (int i = 0; i < layer.dim(); ++i) {
        product +=
            component(rows, kernels.per_word, r, i) * component(units, kernels.per_word, u, i);
      }
      EXPECT_LE(std::abs(product), INT32_MAX);
      const cpu::Group& group = units.group(u / kGroupUnits);
      const float screened = std::fma(static_cast<float>(product) * group.scale[u % kGroupUnits],
                                      row_scale, group.bias[u % kGroupUnits]);
      const float cost = rules::cost<rules::SerialSum>(activation, queries.row(r), layer.row(u),
                                                       layer.dim(), false);
      worst = std::max<double>(
          worst, std::abs(cost - bound.offset - screened) / bound.error(units.measures[u]));
    }
  }
  return worst;
}

TEST(Screen, ErrorStaysWithinItsBound) {
  for (const cpu::Kernels& kernels : cpu::available_kernels()) {
    if (kernels.per_word == 0) continue;
    double worst = 0;
    for (const auto activation : {Activation::euclidean, Activation::cosine, Activation::dot}) {
      for (int kind = 0; kind < kDataKinds; ++kind) {
        for (const int dim : {1, 2, 3, 17, 130, 1000}) {
          const int count = dim < 100 ? 60 : 14;
          const double share =
              worst_share(kernels, activation, make_data(Data(kind), count, dim, 1),
                          make_data(Data(kind), count, dim, 2));
          EXPECT_LE(share, 1) << kernels.name << " " << name_of(activation) << " "
                              << name_of(Data(kind)) << " d = " << dim;
          worst = std::max(worst, share);
        }
      }
    }
    RecordProperty(kernels.name, std::to_string(worst));
    EXPECT_GT(worst, 0.5) << kernels.name << ": the bound is looser than it need be";
  }
}

TEST(Screen, ErrorStaysWithinItsBoundAtBothEndsOfTheRange) {
  const auto scaled = [](float scale, std::uint64_t seed) {
    Matrix<float> values = gaussian(20, 33, seed);
    for (float& value : values.values()) value *= scale;
    return values;
  };
  for (const cpu::Kernels& kernels : cpu::available_kernels()) {
    if (kernels.per_word == 0) continue;
    for (const auto activation : {Activation::euclidean, Activation::dot}) {
      for (const float w : {1e-42F, 1e-30F, 1e-19F, 1.0F, 1e16F}) {
        for (const float x : {1e-42F, 1e-30F, 1e-19F, 1.0F, 1e16F}) {
          EXPECT_LE(worst_share(kernels, activation, scaled(w, 1), scaled(x, 2)), 1)
              << kernels.name << " " << name_of(activation) << " " << w << " " << x;
        }
      }
    }
  }
}

Statistics recall_statistics(const char* simd, Search search, Data kind, InputView units = {}) {
  Context context({.device = "cpu", .threads = 1, .simd = simd, .search = search});
  const Matrix<float> drawn = make_data(kind, 3000, 64, 1);
  const Network network = Network::store(context, units.given() ? units : drawn);
  const Matrix<float> x = make_data(kind, 128, 64, 2);
  const Winners found = network.winners(context, x, {.k = 3});
  Context direct({.device = "cpu", .search = Search::direct});
  EXPECT_EQ(found.units, network.winners(direct, x, {.k = 3}).units);
  return context.statistics();
}

TEST(Screen, CloseCallsTakeASecondPass) {
  for (const cpu::Kernels& kernels : cpu::available_kernels()) {
    if (kernels.per_word == 0) continue;
    const Statistics statistics = recall_statistics(kernels.name, Search::screen, Data::clusters);
    EXPECT_EQ(statistics.screened_rows, 128) << kernels.name;
    EXPECT_GT(statistics.second_pass_rows, 0) << kernels.name;
  }
}

TEST(Screen, TakesOrdinaryDataAndLeavesDuplicatesToTheDirectKernel) {
  const Matrix<float> one = gaussian(1, 64, 1);
  const MatrixView copies(one.data(), 3000, 64, /*row_stride=*/0, 1);
  for (const cpu::Kernels& kernels : cpu::available_kernels()) {
    if (kernels.per_word == 0) continue;
    EXPECT_EQ(recall_statistics(kernels.name, Search::automatic, Data::gaussian).screened_rows,
              128);
    EXPECT_EQ(
        recall_statistics(kernels.name, Search::automatic, Data::gaussian, copies).direct_rows,
        128);
  }
}

TEST(Screen, TakesPartialRowsAtAnyScale) {
  Context reference({.device = "reference"});
  const RecallOptions options = {.k = 3, .missing = Missing::mask};
  for (const auto activation : {Activation::euclidean, Activation::dot}) {
    for (int kind = 0; kind < kDataKinds; ++kind) {
      for (const float scale : {1e-7F, 1.0F, 1e9F}) {
        Matrix<float> w = make_data(Data(kind), 300, 21, 1);
        Matrix<float> x = with_gaps(make_data(Data(kind), 40, 21, 2), 0.3, 3);
        for (float& value : w.values()) value *= scale;
        for (float& value : x.values()) value *= scale;
        const Network network = Network::store(reference, w, {}, {.activation = activation});
        const Winners expected = network.winners(reference, x, options);
        for (const cpu::Kernels& kernels : cpu::available_kernels()) {
          SCOPED_TRACE(testing::Message() << kernels.name << " " << name_of(activation) << " "
                                          << name_of(Data(kind)) << " " << scale);
          Context context({.device = "cpu", .simd = kernels.name, .search = Search::screen});
          const Winners found = network.winners(context, x, options);
          EXPECT_EQ(found.units, expected.units);
          EXPECT_EQ(found.scores, expected.scores);
          if (scale == 1 && kernels.per_word != 0) {
            EXPECT_EQ(context.statistics().screened_rows, 40);
          }
        }
      }
    }
  }
}

TEST(Screen, LeavesPartialRowsWhereAnOutliersSquaresWouldOverflow) {
  Matrix<float> w = gaussian(300, 8, 1);
  w(7, 0) = 1e15F;
  Matrix<float> x(w.view().slice(7, 1));
  x(0, 0) = kNaN;
  Context context({.device = "cpu", .search = Search::screen});
  const Winners found = Network::store(context, w).winners(context, x, {.missing = Missing::mask});
  EXPECT_EQ(found.units(0, 0), 7);
  EXPECT_EQ(found.scores(0, 0), 0);
  EXPECT_EQ(context.statistics().screened_rows, 0);
}

// Statistics cannot tell a sweep from a screen, but a screen would have close calls on this data.
TEST(Sweep, TakesLargeBatchesInAFewDimensions) {
  const Matrix<float> w = make_data(Data::clusters, 8000, 2, 1);
  const Matrix<float> x = make_data(Data::clusters, 4000, 2, 2);
  Context context({.device = "cpu", .threads = 1});
  Context direct({.device = "cpu", .search = Search::direct});
  const Network network = Network::store(context, w);
  EXPECT_EQ(network.winners(context, x).units, network.winners(direct, x).units);
  EXPECT_EQ(context.statistics().screened_rows, x.rows());
  EXPECT_EQ(context.statistics().second_pass_rows, 0);
}

TEST(Sweep, FindsWhatAScanOfEveryUnitFinds) {
  Random random(5);
  for (int seed = 0; seed < seed_count(120); ++seed) {
    const Data kind = Data(seed % kDataKinds);
    const int dim = 1 + seed / kDataKinds % cpu::kMaxSweptDim;
    const int units = random.pick({1, 127, 128, 129, 700});
    const int k = std::min(units, random.pick({1, 3, 5, 64}));
    Layer layer = layer_of(Activation::euclidean, make_data(kind, units, dim, seed));
    const double limited = random.pick({0.0, 0.5, 1.0});
    for (int unit = 0; unit < units; ++unit) {
      if (random.chance(limited)) layer.set_ceiling(unit, random.pick({-kInfinity, 0.0F, 1.0F}));
    }
    const Matrix<float> x = make_data(kind, 30, dim, seed + random.between(0, 1));
    std::vector<const float*> rows(x.rows());
    for (int r = 0; r < x.rows(); ++r) rows[r] = x.row(r);
    for (const cpu::Kernels& kernels : cpu::available_kernels()) {
      std::vector<rules::Key> expected(rows.size() * k);
      std::vector<rules::Key> found(rows.size() * k);
      kernels.scan({&layer, 0, units, rows.data(), 30, false, k, expected.data()});
      ASSERT_TRUE(kernels.sweep({&layer, 0, units, rows.data(), 30, false, k, found.data()},
                                cpu::sorted_layer(layer), INT32_MAX));
      ASSERT_EQ(found, expected) << kernels.name << ", seed " << seed;
    }
  }
}

}  // namespace
}  // namespace cpn::test

// Table models on plain matrices.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "../io/files.hpp"
#include "cpn/any_model.hpp"
#include "io/safetensors.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using Floats = Matrix<float>;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

/// A plane over the columns, with so much noise.
Floats plane(const Floats& x, float noise) {
  Floats y = gaussian(x.rows(), 1, 99);
  for (std::int64_t r = 0; r < x.rows(); ++r) y(r, 0) = noise * y(r, 0) + x(r, 0) - 2 * x(r, 1);
  return y;
}

double share_in_domain(const Predictions& found) {
  return static_cast<double>(std::ranges::count(found.in_domain, 1)) / found.in_domain.size();
}

class TableFaults : public BackendTest {};
CPN_TEST_ON_ALL_BACKENDS(TableFaults);

TEST_P(TableFaults, AMissingCellShiftsNoRow) {
  const Floats y = {{1.1F}, {2.2F}, {3.3F}, {4.4F}};
  const auto model = TableModel::store(context(), {Floats{{1, 1}, {2, 2}, {3, 3}, {4, 4}}, y});
  const auto found = model.predict(context(), Floats{{1, 1}, {kNaN, 2}, {3, 3}, {4, 4}});
  EXPECT_TRUE(same_bits(found.outputs, y));
  const auto blank = model.predict(context(), Floats{{kNaN, kNaN}, {4, 4}});
  EXPECT_THAT(blank.units, ElementsAre(-1, 3));
  EXPECT_THAT(blank.in_domain, ElementsAre(0, 1));
}

TEST_P(TableFaults, ConstantAndEmptyColumnsGiveNoNaN) {
  const Floats x = {{0.1F, 1, kNaN, 0}, {0.1F, 2, kNaN, 9}, {0.1F, 0.1F, kNaN, 0.1F}};
  const Floats y = {{10}, {20}, {30}};
  for (const Scaling scaling : {Scaling::standard, Scaling::range, Scaling::snv, Scaling::none}) {
    const auto model = TableModel::store(context(), {x, y}, {.scaling = scaling});
    const auto found = model.predict(context(), Floats{{0.1F, 2, 77, 9}, {0.1F, 0.1F, 5, 0.1F}});
    EXPECT_THAT(found.outputs.values(), ElementsAre(20, 30)) << name_of(scaling);
    EXPECT_THAT(found.distances, Each(0)) << name_of(scaling);
  }
}

TEST_P(TableFaults, ARowFarFromTheDataIsOutOfDomain) {
  const Floats x = gaussian(40, 2, 1);
  const auto model = TableModel::train(context(), {x, plane(x, 0)}, {}, {.units = 4, .epochs = 2});
  EXPECT_THAT(model.predict(context(), Floats{{0, 0}, {0, 1000}, {kNaN, 1000}}).in_domain,
              ElementsAre(1, 0, 0));
}

TEST_P(TableFaults, BackendsAndThreadsChangeNoBit) {
  const Floats whole = make_data(Data::col_scales, on_gpu() ? 60 : 2500, 40, 1);
  const Floats x = with_gaps(whole, 0.05, 2);
  const Floats y = gaussian(x.rows(), 2, 3);
  const TrainOptions training = {.epochs = 2, .map = {3, 2}};
  Context reference({.device = "reference", .threads = 1});
  Context other = make_context({.threads = 3});
  const auto expected = TableModel::train(reference, {x, y}, {}, training);
  const auto model = TableModel::train(other, {x, y}, {}, training);
  EXPECT_TRUE(model.to_bytes() == expected.to_bytes());
  EXPECT_TRUE(same_bits(model.predict(other, x).outputs, expected.predict(reference, x).outputs));
}

class Table : public ::testing::Test {
 protected:
  Context context{{.device = "cpu"}};
};

TEST_F(Table, EachScalingIsAsItsNameSays) {
  const Floats x = {{1, 10, 19}, {2, 30, kNaN}, {3, 50, 97}};
  const auto scaled = [&](Scaling scaling) {
    const auto model = TableModel::store(context, {x}, {.scaling = scaling});
    if (scaling != Scaling::snv) {
      EXPECT_EQ(model.instar(), (Floats{{1, 10, 19}, {2, 30, 58}, {3, 50, 97}}));
    }
    const float* const first = model.network().instar().row(0);
    return std::vector(first, first + 3);
  };
  EXPECT_THAT(scaled(Scaling::standard), ElementsAre(-1, -1, FloatNear(-0.70711F, 1e-5F)));
  EXPECT_THAT(scaled(Scaling::range), ElementsAre(0, 0, 0));
  EXPECT_THAT(scaled(Scaling::snv), ElementsAre(-1, 0, 1));
  EXPECT_THAT(scaled(Scaling::none), ElementsAre(1, 10, 19));
}

TEST_F(Table, ColumnsOfWhichMostShareAScaleAreScaledByRange) {
  Floats bits(20, 20);
  for (std::int64_t r = 0; r < 20; ++r) bits(r, r) = 1;
  EXPECT_EQ(TableModel::store(context, {bits}).scaling(), Scaling::range);
  EXPECT_EQ(TableModel::store(context, {bits.view().columns(0, 3)}).scaling(), Scaling::standard);
  bits(0, 0) = 180;
  EXPECT_EQ(TableModel::store(context, {bits}).scaling(), Scaling::range);
  for (std::int64_t r = 1; r < 10; ++r) bits(r, r) = 180.0F + r;
  EXPECT_EQ(TableModel::store(context, {bits}).scaling(), Scaling::standard);
}

TEST_F(Table, TheUnitsOfAColumnOrATargetChangeNoWinner) {
  const Floats x = gaussian(200, 3, 1);
  const Floats y = gaussian(200, 2, 2);
  Floats other_x = x;
  Floats other_y = y;
  for (std::int64_t r = 0; r < x.rows(); ++r) {
    other_x(r, 1) *= 0x1p90F;
    other_y(r, 0) *= 0x1p-20F;
  }
  const auto predict = [&](const Floats& inputs, const Floats& targets) {
    return TableModel::train(context, {inputs, targets}, {.winners_on = WinnersOn::xy},
                             {.units = 20})
        .predict(context, inputs);
  };
  const Predictions found = predict(x, y);
  const Predictions other = predict(other_x, other_y);
  EXPECT_EQ(other.units, found.units);
  EXPECT_EQ(other.outputs(7, 0), found.outputs(7, 0) * 0x1p-20F);
  EXPECT_EQ(other.outputs(7, 1), found.outputs(7, 1));
}

TEST_F(Table, TheDomainCoversItsShareOfNewRows) {
  const Floats x = gaussian(300, 6, 1);
  const Floats fresh = gaussian(2000, 6, 2);
  const Floats y = plane(x, 0.5F);
  Floats copies(900, 6);
  for (std::int64_t r = 0; r < 900; ++r) std::copy_n(x.row(r / 3), 6, copies.row(r));
  const TableOptions options = {.coverage = 0.9};
  const std::vector models = {TableModel::store(context, {x, y}, options),
                              TableModel::store(context, {copies}, options),
                              TableModel::store(context, {x, y}, options, Activation::cosine),
                              TableModel::train(context, {x, y}, options, {.units = 300}),
                              TableModel::train(context, {x, y}, options, {.units = 100}),
                              TableModel::train(context, {x, y}, options, {.map = {20, 20}}),
                              TableModel::train(context, {x}, options, {.map = {5, 5}})};
  for (const TableModel& model : models) {
    EXPECT_NEAR(share_in_domain(model.predict(context, fresh)), 0.9, 0.06) << &model - &models[0];
  }
  const auto gappy = TableModel::store(context, {with_gaps(x, 0.1, 3), y}, options);
  EXPECT_NEAR(share_in_domain(gappy.predict(context, with_gaps(fresh, 0.1, 4))), 0.9, 0.06);
}

/// Each row three times, a little apart.
Floats in_triplicate(const Floats& x) {
  Floats repeated = gaussian(3 * x.rows(), x.cols(), 7);
  for (std::int64_t r = 0; r < repeated.rows(); ++r) {
    for (std::int64_t c = 0; c < x.cols(); ++c) repeated(r, c) = x(r / 3, c) + repeated(r, c) / 50;
  }
  return repeated;
}

TEST_F(Table, ReplicatesDoNotShrinkTheDomain) {
  const Floats x = in_triplicate(gaussian(150, 6, 1));
  const Floats fresh = gaussian(2000, 6, 2);
  for (const TableModel& model : {TableModel::store(context, {x, plane(x, 0)}),
                                  TableModel::train(context, {x}, {}, {.units = 256})}) {
    EXPECT_NEAR(share_in_domain(model.predict(context, fresh)), 0.95, 0.06);
  }
}

TEST_F(Table, ALibraryOfReplicatedClassesKnowsAStranger) {
  const Floats x = in_triplicate(gaussian(50, 6, 1));
  Floats y(x.rows(), 1);
  Schema schema;
  for (std::int64_t r = 0; r < x.rows(); ++r) y(r, 0) = std::floor(r / 3.0F);
  for (int label = 0; label < 50; ++label) schema.classes.push_back(std::to_string(label));
  const auto model = TableModel::store(context, {x, y, schema});
  EXPECT_EQ(share_in_domain(model.predict(context, gaussian(100, 6, 2))), 0);
}

TEST_F(Table, AGapInAnOutputFollowsTheRowsAroundIt) {
  const Floats x = gaussian(600, 2, 1);
  Floats y(x.rows(), 2);
  for (std::int64_t r = 0; r < x.rows(); ++r) {
    y(r, 0) = r % 7 == 3 && r % 3 == 0 ? kNaN : x(r, 0);
    y(r, 1) = r % 3 == 0 ? x(r, 1) : kNaN;
  }
  const Floats fresh = gaussian(300, 2, 2);
  for (const TableModel& model :
       {TableModel::store(context, {x, y}), TableModel::train(context, {x, y}),
        TableModel::train(context, {x, y}, {.winners_on = WinnersOn::xy})}) {
    const Floats found = model.predict(context, fresh).outputs;
    double squares = 0;
    for (std::int64_t r = 0; r < fresh.rows(); ++r)
      squares += std::pow(found(r, 1) - fresh(r, 1), 2);
    EXPECT_LT(squares / fresh.rows(), 0.05) << "of a variance of 1";
  }

  const Floats table = {{0, 0}, {1, 10}, {1, kNaN}, {5, 90}, {6, 100}};
  EXPECT_EQ(TableModel::store(context, {table}).predict(context, table).outputs(2, 1), 10);
}

TEST_F(Table, TheMarkersOfTrainingHoldInAnArray) {
  const Floats x = gaussian(30, 2, 1);
  const auto model = TableModel::store(context, {x, plane(x, 0), {.missing = {"n.d.", "-200,0"}}});
  EXPECT_TRUE(same_bits(model.predict(context, Floats{{-200, 1}, {-200, -200}}).outputs,
                        model.predict(context, Floats{{kNaN, 1}, {kNaN, kNaN}}).outputs));
}

TEST_F(Table, ARowThatIsMostlyMissingIsOutOfDomain) {
  const auto model = TableModel::store(context, {gaussian(100, 4, 1)});
  EXPECT_THAT(model.predict(context, Floats{{0, 0, kNaN, kNaN}, {0, kNaN, kNaN, kNaN}}).in_domain,
              ElementsAre(1, 0));
}

TEST_F(Table, TheBlendFollowsHowSmoothTheTargetIs) {
  const Floats x = gaussian(400, 4, 1);
  EXPECT_EQ(TableModel::store(context, {x, plane(x, 0)}).blend(), Blend::barycentric);
  const auto noisy = TableModel::store(context, {x, plane(x, 10)});
  EXPECT_EQ(noisy.blend(), Blend::inverse_distance);
  EXPECT_GE(noisy.k(), 8);
  EXPECT_EQ(TableModel::store(context, {x, plane(x, 0)}, {.k = 2}).k(), 2);
}

TEST_F(Table, RowsWithoutAnInputOrATargetTakeNoPart) {
  const Floats x = {{0}, {kNaN}, {5}, {9}};
  const Floats y = {{2}, {1}, {kNaN}, {0}};
  const auto model = TableModel::store(context, {x, y, {.classes = {"a", "b", "c"}}}, {.k = 2});
  EXPECT_THAT(model.schema().classes, ElementsAre("a", "c"));
  const Predictions found = model.predict(context, Floats{{3}, {kNaN}});
  EXPECT_THAT(found.classes, ElementsAre(1, -1));
  EXPECT_THAT(found.outputs.values().first(2), Pointwise(FloatNear(1e-6F), {0.2F, 0.8F}));
}

TEST_F(Table, StartingWeightsAreInTheUsersUnits) {
  const Floats x = {{1000}, {1002}, {2000}, {2002}};
  const Floats start = {{1990}, {1010}};
  const auto model = TableModel::train(
      context, {x}, {}, {.epochs = 1, .initial_instar = start, .restart_dead = false});
  EXPECT_THAT(model.instar().values(), Pointwise(FloatNear(1e-3F), {2001.0F, 1001.0F}));
}

TEST_F(Table, BadInputIsNamed) {
  const Floats x = {{1, 2}, {3, 4}};
  const auto model = TableModel::store(context, {x, {}, {.inputs = {"pH", "mass"}}});
  EXPECT_REFUSED(model.predict(context, Floats{{1, 2}, {1, kInfinity}}), "row 1", "'mass'");
  EXPECT_REFUSED(model.predict(context, Floats{{1e30F, 2}}), "row 0", "'pH'", "too large");
  EXPECT_REFUSED(model.predict(context, Floats{{1}}), "1 columns", "2");
  EXPECT_REFUSED(model.predict(context, x, {.k = 3}), "k is 3");
  EXPECT_REFUSED(TableModel::store(context, {x, {}, {.inputs = {"a", "a"}}}), "named 'a'");
  EXPECT_REFUSED(TableModel::store(context, {x, Floats{{0}, {2}}, {.classes = {"a", "b"}}}),
                 "holds 2");
  EXPECT_REFUSED(TableModel::store(context, {x, Floats{{kNaN}, {kNaN}}}), "nothing to learn");
  EXPECT_REFUSED(TableModel::store(context, {x}, {.coverage = 95}), "coverage is 95");
  EXPECT_REFUSED(TableModel::train(context, {x}, {.winners_on = WinnersOn::xy}), "need a target");
}

const std::filesystem::path kFixture = CPN_FIXTURES "/v1-table.safetensors";

TEST_F(Table, TheFirstVersionOfTheFileOpens) {
  const auto model = std::get<TableModel>(load_any(kFixture));
  EXPECT_EQ(model.schema(),
            (Schema{{"pH", "µg/l"}, {"kind"}, {"<b>&", "=1+1"}, {"name"}, {"-200"}}));
  EXPECT_EQ(model.network().map(), (Map{2, 1}));
  const Predictions found = model.predict(context, Floats{{3, 110}, {9, kNaN}, {9, 1e6}});
  EXPECT_THAT(std::span(found.classes).first(2), ElementsAre(0, 1));
  EXPECT_THAT(found.in_domain, ElementsAre(1, 1, 0));
  EXPECT_TRUE(TableModel::from_bytes(model.to_bytes()).to_bytes() == model.to_bytes());
  EXPECT_TRUE(TableModel::is_in(kFixture));
}

TEST_F(Table, AFileThatDisagreesWithItselfIsRefused) {
  const TempFolder folder;
  const auto refusal = [&](const std::function<void(detail::Safetensors&)>& edit) {
    auto file = detail::Safetensors::load(kFixture);
    edit(file);
    file.save(folder / "edited");
    return file_error([&] { TableModel::load(folder / "edited"); });
  };
  const auto with = [&](const char* key, const char* value) {
    return refusal([&](auto& file) { file.metadata[key] = value; });
  };
  const std::vector<double> flat = {1, 0};
  EXPECT_THAT(refusal([&](auto& file) { file.add("x_spread", flat); }), HasSubstr("spread 0"));
  EXPECT_THAT(with("format_version", "2"), HasSubstr("format version 2"));
  EXPECT_THAT(with("activation", "?"), HasSubstr("edited': activation"));
  EXPECT_THAT(with("table_inputs", R"(["pH"])"), HasSubstr("differ in number"));
  EXPECT_THAT(with("table_classes", R"(["a","a"])"), HasSubstr("two classes"));
  EXPECT_THAT(with("table_ids", "[1]"), HasSubstr("not a list of names"));
  EXPECT_THAT(with("x_scaling", "log"), HasSubstr("scaling"));
  EXPECT_THAT(with("k", "3"), HasSubstr("k is 3"));
  EXPECT_THAT(with("max_distance", "nan"), HasSubstr("domain"));
  EXPECT_THAT(file_error([] { Network::load(kFixture); }), HasSubstr("holds a cpn-table"));
}

}  // namespace
}  // namespace cpn::test

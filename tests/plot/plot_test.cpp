#include "cpn/plot.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Plots : public ::testing::Test {
 protected:
  template <class Model>
  std::string svg(const Model& model, const PlotOptions& wanted = {}) {
    write_plot(folder / "map.svg", model, wanted);
    return (std::ostringstream() << std::ifstream(folder / "map.svg").rdbuf()).str();
  }

  /// The part of a plot from one title to the end of its panel.
  static std::string panel(const std::string& svg, const std::string& title) {
    const std::size_t start = svg.find("bold\">" + title);
    return start == std::string::npos ? "" : svg.substr(start, svg.find("</g>", start) - start);
  }

  Context context{{.device = "cpu"}};
  TempFolder folder;
  Matrix<float> x = {{0, 7}, {3, 7}, {10, 7}, {10, 7}};
  Matrix<float> start = {{0, 7}, {3, 7}, {10, 7}};
  /// With no radius, each unit stays on its rows.
  TrainOptions options = {.initial_instar = start, .map = {3, 1}, .radius = 0.0};
};

TEST_F(Plots, TheUMatrixIsTheMeanDistanceToTheNeighbours) {
  EXPECT_THAT(u_matrix(Network::train(context, x, {}, options)), ElementsAre(3, 5, 7));
}

TEST_F(Plots, EachPanelShowsEachUnitsValue) {
  const Matrix<float> y = {{-1}, {50}, {98}, {100}};
  const std::string plot = svg(Network::train(context, x, y, options));
  EXPECT_THAT(panel(plot, "Top map: y0"), AllOf(HasSubstr("unit 2: 99.0<"), HasSubstr(">-1<")));
  EXPECT_THAT(panel(plot, "Hits"), AllOf(HasSubstr("unit 0: 1<"), HasSubstr("unit 2: 2<")));
  EXPECT_THAT(panel(plot, "U-matrix"), HasSubstr("unit 1: 5.000<"));
  EXPECT_THAT(panel(plot, "x0"), HasSubstr("unit 1: 3.00<"));
  EXPECT_THAT(panel(plot, "x1"), HasSubstr("unit 1: 7.000<"));
  EXPECT_THAT(plot, Not(HasSubstr("nan")));
}

TEST_F(Plots, ATablesNamesStayTextAndItsWeightsAreInItsOwnUnits) {
  const Matrix<int> y = {{1}, {0}, {2}, {2}};
  const Schema schema = {{"a<1", "b"}, {"\"kind\""}, {"<b>&", "=1+1", "]]>\x01\uFFFF long"}};
  const std::string plot =
      svg(TableModel::train(context, {x, y, schema}, {.winners_on = WinnersOn::x}, options),
          {.planes = {"a<1", "=1+1"}});
  EXPECT_THAT(panel(plot, "Top map"),
              AllOf(HasSubstr("unit 0: =1+1<"), HasSubstr("unit 1: &lt;b&gt;&amp;<"),
                    HasSubstr("C: ]]&gt; \uFFFD long<")));
  EXPECT_THAT(panel(plot, "a&lt;1"), HasSubstr("unit 2: 10.00"));
  EXPECT_THAT(panel(plot, "Score of =1+1"), HasSubstr("unit 0: 1.000<"));
  EXPECT_EQ(panel(plot, "b<"), "");
  EXPECT_THAT(plot, Not(HasSubstr("<b>")));
}

TEST_F(Plots, WhatCannotBeDrawnIsRefusedAndTheOldFileKept) {
  const std::filesystem::path path = folder.write("old.svg", "old");
  EXPECT_REFUSED(write_plot(path, Network::store(context, x)), "no map");
  EXPECT_REFUSED(write_plot(path, Network::train(context, x, {}, options), {.planes = {"x2"}}),
                 "\"x2\"", "x0, x1");
  EXPECT_EQ(std::filesystem::file_size(path), 3);
}

}  // namespace
}  // namespace cpn::test

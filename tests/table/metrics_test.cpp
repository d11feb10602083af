#include "cpn/metrics.hpp"

#include <cmath>

#include "support/checks.hpp"
#include "support/data.hpp"

namespace cpn::test {
namespace {

using Indices = std::vector<std::int32_t>;

TEST(Confusion, CountsEachClassAgainstTheRest) {
  Confusion confusion(3);
  confusion.add(Indices{0, 0, 0, 1, 1, -1}, Indices{0, 0, 1, 1, -1, 2});
  EXPECT_EQ(confusion.rows(), 5);
  EXPECT_DOUBLE_EQ(confusion.accuracy(), 3.0 / 5);
  EXPECT_EQ(confusion.count(0, 1), 1);
  EXPECT_EQ(confusion.count(1, 0), 0);
  EXPECT_EQ(confusion.count(1, -1), 1);
  EXPECT_DOUBLE_EQ(confusion.sensitivity(0), 2.0 / 3);
  EXPECT_DOUBLE_EQ(confusion.specificity(0), 1);
  EXPECT_DOUBLE_EQ(confusion.sensitivity(1), 1.0 / 2);
  EXPECT_DOUBLE_EQ(confusion.specificity(1), 2.0 / 3);
  EXPECT_TRUE(std::isnan(confusion.sensitivity(2)));
  EXPECT_REFUSED(confusion.add(Indices{0}, Indices{3}), "no class 3");
}

TEST(Residuals, SkipGapsAndSurviveAnOffset) {
  Residuals residuals(3);
  residuals.add(Matrix<float>{{1e7F, 5, 1}, {1e7F + 2, 5, kNaN}, {1e7F + 4, 5, 3}},
                Matrix<float>{{1e7F + 1, 5, 2}, {1e7F + 2, 8, 9}, {1e7F + 3, kNaN, 2}});
  EXPECT_DOUBLE_EQ(residuals.rmse(0), std::sqrt(2.0 / 3));
  EXPECT_DOUBLE_EQ(residuals.r2(0), 1 - 2.0 / 8);
  EXPECT_TRUE(std::isnan(residuals.r2(1)));
  EXPECT_DOUBLE_EQ(residuals.r2(2), 0);
  EXPECT_DOUBLE_EQ(residuals.rmse(), std::sqrt((2.0 + 9 + 2) / 7));
  EXPECT_DOUBLE_EQ(residuals.r2(), 0.375);
}

}  // namespace
}  // namespace cpn::test

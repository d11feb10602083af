// The pieces that splitting is built from, on every backend.
#include "network/helpers.hpp"
#include "network/split/shards.hpp"
#include "network/split/streaming.hpp"
#include "network/summaries.hpp"

namespace cpn::test {
namespace {

using namespace detail;

class Seams : public BackendTest {
 protected:
  PartialSums sums_of(const Rows& rows, std::span<const std::int32_t> winners, int units) {
    std::shared_ptr<void> owner;
    Backend& backend = context().backend();
    return backend.sum_by_winner(rows, hold_winners(backend, winners, owner), units);
  }
};

Floats means_of(const PartialSums& sums, int units, int dim) {
  Floats means(units, dim);
  Matrix<std::int64_t> counts(units, 1);
  sums.round(1, means, counts);
  return means;
}

TEST_P(Seams, SumsAddedAsPlainIntegersGiveTheMeansOfAllTheRows) {
  constexpr int kUnits = 4;
  for (int kind = 0; kind < kDataKinds; ++kind) {
    SCOPED_TRACE(name_of(Data(kind)));
    const Missing missing = kind % 2 == 0 ? Missing::error : Missing::mask;
    const Floats x = with_gaps(make_data(Data(kind), 900, 5, kind), kind % 2 * 0.2, kind);
    const Rows rows = plain_rows("train", "x", x, missing);
    Random random(kind);
    Numbers winners(x.rows());
    // Unit 3 wins nothing, and unit 0 more rows than the CPU sums at once.
    for (std::int32_t& winner : winners) winner = random.pick({-1, 0, 0, 0, 0, 1, 2});

    std::vector<PartialSums> parts;
    DigitRange range;
    for (const auto [first, count] : {Range{0, 3}, Range{3, 0}, Range{3, 897}}) {
      parts.push_back(
          sums_of(rows.slice(first, count), std::span(winners).subspan(first, count), kUnits));
      const DigitRange own = parts.back().digits();
      range = {std::min(range.first, own.first), std::max(range.last, own.last)};
    }
    for (PartialSums& part : parts) part.widen(range);
    const auto totals = parts[0].arrays();
    for (PartialSums& part : std::span(parts).subspan(1)) {
      const auto arrays = part.arrays();
      ASSERT_EQ(arrays.size(), totals.size());
      for (std::size_t a = 0; a < arrays.size(); ++a) {
        std::ranges::transform(totals[a], arrays[a], totals[a].begin(), std::plus());
      }
    }
    const Means expected = means_by_winner(reference().backend(), rows, winners.data(), kUnits);
    EXPECT_TRUE(same_bits(means_of(parts[0], kUnits, 5), expected.values.view()));
    EXPECT_EQ(to_vector<std::int64_t>(totals[0]), expected.counts);
  }
}

TEST_P(Seams, MeansDoNotDependOnTheBudget) {
  // More rows than the least budget holds, and on a GPU more sums too.
  constexpr int kUnits = 3;
  const Floats x = with_gaps(gaussian(200, 2100, 1), 0.1, 2);
  const Rows rows = plain_rows("train", "x", x, Missing::mask);
  Numbers winners(x.rows());
  for (int row = 0; row < x.rows(); ++row) winners[row] = row % (kUnits + 1) - 1;
  const Means expected = means_by_winner(reference().backend(), rows, winners.data(), kUnits, true);

  Context small = make_context({.threads = 1, .memory_budget = 1 << 20});
  std::shared_ptr<void> owner;
  const std::int32_t* held = hold_winners(small.backend(), winners, owner);
  for (const bool count_observed : {false, true}) {
    const Means means = means_by_winner(small.backend(), rows, held, kUnits, count_observed);
    EXPECT_TRUE(same_bits(means.values.view(), expected.values.view()));
    EXPECT_EQ(means.counts, expected.counts);
    EXPECT_TRUE(!count_observed || means.observed == expected.observed);
  }
}

TEST_P(Seams, SumsHoldOnlyTheDigitsThatTheRowsReach) {
  const Numbers winners = {0, 0, 0};
  const auto digit_count = [&](const Floats& x) {
    const DigitRange range = sums_of(plain_rows("train", "x", x, {}), winners, 1).digits();
    return std::max(range.last - range.first + 1, 0);
  };
  EXPECT_EQ(digit_count(column({0, 0, 0})), 0);
  EXPECT_EQ(digit_count(column({1, 255, 7})), 1);
  EXPECT_EQ(digit_count(column({1e-45F, 1, 3e38F})), 9);
}

TEST_P(Seams, PartsThatCancelLeaveTheirSmallestTerm) {
  const Floats x = column({1e30F, 3, -1e30F});
  const Rows rows = plain_rows("train", "x", x, {});
  PartialSums sums = sums_of(rows.slice(0, 2), Numbers{0, 0}, 1);
  sums += sums_of(rows.slice(2, 1), Numbers{0}, 1);
  EXPECT_EQ(means_of(sums, 1, 1)(0, 0), 1);
}

TEST_P(Seams, BlendingNeedsOnlyTheWinnersRows) {
  const auto table = [](const Floats& values) {
    Table made(values.rows(), static_cast<int>(values.cols()));
    std::ranges::copy(values.values(), made.overwrite().data());
    return made;
  };
  const Floats x = {{1, 0}};
  Floats y(1, 1);
  // Of any number of units, these two won, at squared distances 1 and 3.
  const Layer winners(Activation::euclidean, table({{0, 0}, {1, std::sqrt(3.0F)}}));
  const Table outstar = table({{4}, {8}});
  const rules::Key keys[] = {rules::make_key(1, 0), rules::make_key(3, 1), rules::kNoWinner};
  context().backend().blend({.layer = &winners,
                             .rows = plain_rows("recall", "x", x, {}),
                             .k = 3,
                             .outputs = {{{&outstar, y}}}},
                            keys);
  EXPECT_FLOAT_EQ(y(0, 0), 0.75F * 4 + 0.25F * 8);
}

CPN_TEST_ON_ALL_BACKENDS(Seams);

TEST(MergeLists, KeepsTheLowestKeysOfBoth) {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const auto k = static_cast<int>(random.between(1, 6));
    std::vector<rules::Key> all;
    for (int unit = 0; unit < 2 * k; ++unit) {
      const auto cost = static_cast<float>(random.between(-2, 2));
      all.push_back(random.chance(0.3) ? rules::kNoWinner : rules::make_key(cost, unit));
    }
    std::vector best(all.begin(), all.begin() + k);
    std::vector other(all.begin() + k, all.end());
    for (auto* list : {&all, &best, &other}) std::ranges::sort(*list);
    merge_lists(best, other, k);
    EXPECT_EQ(best, std::vector(all.begin(), all.begin() + k));
  }
}

TEST(Streaming, TakesTheOrderThatMovesFewerBytes) {
  Traffic traffic = {.rows = 1000,
                     .row_bytes = 400,
                     .list_bytes = 8,
                     .units = 100'000,
                     .unit_bytes = 400,
                     .unit_room = 400,
                     .room = 4'000'000};
  EXPECT_EQ(rows_to_hold(traffic), 1000);  // Then nothing travels twice.
  traffic.rows = 7600;
  EXPECT_EQ(rows_to_hold(traffic), 0);  // 13 passes of 3 MB of rows, or a second of 40 MB of units.
  traffic.rows = 15'000;
  EXPECT_EQ(rows_to_hold(traffic), 7500);  // Now 13 passes of 6 MB.
  traffic.row_bytes = 0;
  EXPECT_EQ(rows_to_hold(traffic), 0);
}

}  // namespace
}  // namespace cpn::test

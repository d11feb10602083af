// What goes wrong on one of three ranks is the same error on all, after which they work on.
#include <gmock/gmock.h>

#include "mpi/world.hpp"

namespace cpn::test {
namespace {

using ::testing::HasSubstr;

class Failures : public ::testing::Test {
 protected:
  template <class Kind = InvalidArgument>
  void expect_on_all(const std::string& words, const std::function<void()>& call) {
    std::string message = "nothing was thrown";
    try {
      call();
    } catch (const Kind& error) {
      message = error.what();
    }
    EXPECT_THAT(message, HasSubstr(words));
    EXPECT_NO_THROW(ranks.require_same("the message", message));
  }

  void TearDown() override {
    context.set_progress({});
    const Matrix<float> all = gaussian(30, 4, 9);
    EXPECT_TRUE(same_bits(ranks.train(context, rows_in(all, ranks.portion(30)), {}, {.units = 3}),
                          Network::train(context, all, {}, {.units = 3})));
  }

  bool odd_one() const { return ranks.rank() == 1; }
  void train(const Targets& y = {}) { ranks.train(context, x, y, options); }

  mpi::Communicator ranks;
  Context context = one_thread();
  Matrix<float> x = gaussian(100, 4, ranks.rank());
  TrainOptions options = {.units = 8};
  Network network = Network::store(context, gaussian(10, 4, 7));
  TempFolder folder;
};

TEST_F(Failures, ABadValueHasItsRowAmongThoseOfAllRanks) {
  if (ranks.rank() > 0) x(7, 2) = kNaN;
  expect_on_all("train: row 107, column 2 of x is NaN", [&] { train(); });
  Matrix<float> y(100, 4);
  expect_on_all(
      "row 107, column 2 of x is NaN; if it stands for a missing value, set missing to "
      "\"mask\" (on rank 1)",
      [&] { ranks.recall_into(context, network, {x}, {.y = y}); });
}

TEST_F(Failures, ABadLabel) {
  Matrix<float> labels(100, 1);
  if (odd_one()) labels(3, 0) = 0.5F;
  expect_on_all("the label in row 103 is 0.5", [&] { train(Labels{labels}); });
}

TEST_F(Failures, AWrongWidth) {
  if (odd_one()) x = gaussian(100, 5, 1);
  expect_on_all("rank 0 has \"x_columns=4\" where another has \"x_columns=5\"", [&] { train(); });
  expect_on_all("x has 5 columns", [&] { ranks.recall_into(context, network, {x}, {}); });
  ShardedNetwork sharded(ranks, network);
  expect_on_all("x has 5 columns", [&] { sharded.recall_into(context, {x}, {}); });
  expect_on_all("inputs=5", [&] { ShardedNetwork(ranks, Network::store(context, x)); });
}

TEST_F(Failures, NoRowsAnywhere) {
  x = Matrix<float>(0, 4);
  expect_on_all("x has no rows", [&] { train(); });
}

TEST_F(Failures, OtherOptions) {
  options.seed = odd_one() ? 5 : 0;
  expect_on_all("rank 0 has \"seed=0\" where another has \"seed=5\"", [&] { train(); });
  options = {.initial_instar = x};
  expect_on_all("initial_instar", [&] { train(); });
  const RecallOptions recall = {.k = odd_one() ? 2 : 1};
  expect_on_all("k=2", [&] { ranks.recall_into(context, network, {x}, {}, recall); });
}

TEST_F(Failures, OtherRowsForAShardedNetwork) {
  ShardedNetwork sharded(ranks, network);
  expect_on_all("the rows for a sharded network must be the same",
                [&] { sharded.recall_into(context, {x}, {}); });
  expect_on_all("the network's 30 units",
                [&] { sharded.recall_into(context, {x}, {}, {.k = 31}); });
}

TEST_F(Failures, RulesThatCannotBeSplit) {
  for (const Rule rule : {Rule::online, Rule::minibatch}) {
    options.rule = rule;
    expect_on_all("3 ranks cannot share it; use rule \"batch\"", [&] { train(); });
  }
}

TEST_F(Failures, AMissingOrDifferentFile) {
  if (!odd_one()) network.save(folder / "model");
  expect_on_all<FileError>("No such file", [&] { ShardedNetwork::load(ranks, folder / "model"); });
  if (odd_one()) Network::store(context, gaussian(10, 4, 8)).save(folder / "model");
  expect_on_all("the checksum of", [&] { ShardedNetwork::load(ranks, folder / "model"); });
  options.checkpoint = folder / "absent" / "state";
  expect_on_all<FileError>("cannot write", [&] { train(); });
}

TEST_F(Failures, ACheckpointOfRowsInAnotherOrder) {
  options.checkpoint = shared(ranks, folder / "state");
  options.resume = true;
  train();
  x = gaussian(100, 4, 2 - ranks.rank());
  expect_on_all("was made from other data", [&] { train(); });
}

TEST_F(Failures, ACancelOrAThrowingCallback) {
  context.set_progress([&](const Progress& /*progress*/) { return !odd_one(); });
  expect_on_all<Cancelled>("cancelled (on rank 1)", [&] { train(); });
  options.on_epoch = [&](const Epoch& /*epoch*/) {
    return odd_one() ? throw std::bad_alloc() : true;
  };
  expect_on_all<std::bad_alloc>("bad_alloc", [&] { train(); });
}

TEST_F(Failures, ADeviceThatOneRankLacks) {
  expect_on_all<DeviceError>("(on rank 1)",
                             [&] { ranks.context({.device = odd_one() ? "cuda:99" : "cpu"}); });
}

TEST_F(Failures, ARankThatFailsOutsideTheCallThatOthersAreIn) {
  expect_on_all<FileError>("no disk (on rank 1)", [&] {
    ranks.together([&] {
      if (odd_one()) throw FileError("no disk");
      train();
    });
  });
}

TEST_F(Failures, RanksThatRewordWhatStoppedThemDoNotHideTheCause) {
  expect_on_all<FileError>("no disk (on rank 1)", [&] {
    ranks.together([&] {
      if (odd_one()) throw FileError("no disk");
      try {
        train();
      } catch (const Error& error) {
        throw InvalidArgument(std::string("in training: ") + error.what());
      }
    });
  });
}

TEST_F(Failures, RanksOutOfStep) {
  std::vector<std::int64_t> values(odd_one() ? 2 : 3);
  expect_on_all("out of step", [&] { ranks.sum(values); });
  expect_on_all("out of step", [&] {
    ranks.together([&] {
      if (!odd_one()) train();
    });
  });
}

TEST_F(Failures, FaintRowsAreJudgedByTheUnitsOfAllRanks) {
  const Matrix<float> faint = {{1e-18F}, {2e-18F}};
  const Matrix<float> ordinary = {{1}, {2}};
  ShardedNetwork mixed(ranks, Network::store(context, odd_one() ? faint : ordinary));
  Matrix<std::int32_t> units(2, 1);
  EXPECT_NO_THROW(mixed.recall_into(context, {faint}, {.units = units}));
  EXPECT_EQ(units, (Matrix<std::int32_t>{{2}, {3}}));
  // No rank has two such units, but the network does.
  ShardedNetwork all_faint(ranks, Network::store(context, faint.view().slice(0, 1)));
  expect_on_all("scale the data up", [&] { all_faint.recall_into(context, {faint}, {}); });
}

TEST_F(Failures, ANullCommunicator) { EXPECT_REFUSED(mpi::Communicator{MPI_COMM_NULL}, "null"); }

}  // namespace
}  // namespace cpn::test

// The built command, run as a user runs it.
#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "../io/files.hpp"
#include "cli/bench/results.hpp"
#include "cli/bench/workload.hpp"
#include "command_test.hpp"
#include "cpn/io.hpp"
#include "cpn/network.hpp"
#include "process.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class Command : public CommandTest {
 protected:
  Command() {
    put("x", Matrix<float>{{0, 0}, {4, 0}, {0, 4}});
    put("y", Matrix<double>{{1, 10}, {2, 20}, {3, 30}});
    put("labels", Matrix<std::int64_t>{{7}, {-3}, {9007199254740993}});
    put("q", Matrix<std::uint8_t>{{0, 5}, {3, 0}});
    put("many-x", many_x);
    put("many-y", many_y);
  }

  void put(const std::string& name, InputView values) {
    write_npy(folder / (name + ".npy"), values);
  }
  Matrix<float> get(const std::string& name) { return to_floats(read_array(folder / name)); }
  Network model(const std::string& name = "m") { return Network::load(folder / name); }

  void expect_training(const std::string& arguments, const TrainOptions& options) {
    cpn("train --x many-x.npy --y many-y.npy -o m " + arguments);
    EXPECT_TRUE(same_bits(model(), Network::train(context, many_x, many_y, options))) << arguments;
  }

  /// Starts a recall that takes the reference a minute or more.
  Process long_recall(bool terminal) {
    put("big", Matrix<std::uint8_t>(100000, 8));
    cpn("store --x big.npy -o m");
    folder.write("old.csv", "old");
    return {folder.path(), "recall m big.npy --device reference --threads 1 -o old.csv", terminal};
  }

  Context context{{.device = "cpu"}};
  const Matrix<float> many_x = gaussian(200, 5, 1);
  const Matrix<float> many_y = gaussian(200, 2, 2);
};

TEST_F(Command, RecallPrintsCsvOrWritesTheFileThatItIsGiven) {
  EXPECT_EQ(cpn("store --x x.npy --y y.npy -o m"), "");
  EXPECT_EQ(cpn("recall m q.npy"), "3,30\n2,20\n");
  EXPECT_EQ(cpn("recall m - <q.npy"), "3,30\n2,20\n");
  EXPECT_EQ(cpn("recall m q.npy -o out.csv"), "");
  EXPECT_EQ(content_of(folder / "out.csv"), "3,30\n2,20\n");
  cpn("recall m q.npy >>out.csv");
  EXPECT_EQ(content_of(folder / "out.csv"), "3,30\n2,20\n3,30\n2,20\n");
  cpn("recall m q.npy -o out.npy");
  EXPECT_EQ(get("out.npy"), (Matrix<float>{{3, 30}, {2, 20}}));
}

TEST_F(Command, WinnersAndScoresComeOnRequest) {
  cpn("store --x x.npy -o - >m");
  EXPECT_EQ(cpn("recall m q.npy -k 2 --winners - --scores scores.npy"), "2,0\n1,0\n");
  EXPECT_EQ(get("scores.npy"), (Matrix<float>{{1, 25}, {1, 9}}));
}

TEST_F(Command, ALabelledModelGivesLabelsOrClassScores) {
  cpn("store --x x.npy --y labels.npy --labels -o m");
  EXPECT_EQ(cpn("recall m q.npy -k 3"), "9007199254740993\n-3\n");
  EXPECT_EQ(cpn("recall m q.npy --class-scores"), "0,0,1\n1,0,0\n");
  cpn("recall m q.npy -o out.npy");
  EXPECT_THAT(to_labels(read_array(folder / "out.npy")), ElementsAre(9007199254740993, -3));
}

TEST_F(Command, ThresholdsLeaveRowsWithoutAWinner) {
  put("far", Matrix<float>{{0, 6}, {0, 7}});
  put("limits", Matrix<float>{{kNaN}, {1}, {4}});
  cpn("store --x x.npy --y y.npy --max-distance 2 -o m");
  EXPECT_EQ(cpn("recall m far.npy"), "3,30\nnan,nan\n");
  EXPECT_EQ(cpn("recall m far.npy --threshold nan"), "3,30\n3,30\n");
  EXPECT_EQ(cpn("recall m far.npy --thresholds limits.npy --winners -"), "2\n0\n");

  cpn("store --x q.npy --activation cosine --max-angle 60 -o m");
  EXPECT_THAT(model().thresholds(), ElementsAre(0.5F, 0.5F));
  expect_refusal("recall m far.npy --max-distance 1", "is for euclidean networks");
}

TEST_F(Command, NoWinnerIsNeverMistakenForAClass) {
  put("signs", Matrix<int>{{1}, {-1}, {1}});
  cpn("store --x x.npy --y labels.npy --labels --threshold 0 -o m");
  EXPECT_EQ(cpn("recall m q.npy"), "-1\n-1\n");
  cpn("store --x x.npy --y signs.npy --labels --threshold 0 -o m");
  expect_refusal("recall m q.npy", "--no-winner");
  EXPECT_EQ(cpn("recall m q.npy --no-winner 0"), "0\n0\n");
}

TEST_F(Command, AFullNetworkRecallsFromEitherHalfOrBoth) {
  put("cue", Matrix<float>{{1, 11}, {3, 29}});
  cpn("store --x x.npy --y y.npy --full --balance 0.99 -o m");
  EXPECT_EQ(cpn("recall m cue.npy --reverse --y-output y.csv"), "0,0\n0,4\n");
  EXPECT_EQ(content_of(folder / "y.csv"), "1,10\n3,30\n");
  EXPECT_EQ(cpn("recall m q.npy --y cue.npy --x-output x.csv"), "1,10\n3,30\n");
  EXPECT_EQ(content_of(folder / "x.csv"), "0,0\n0,4\n");
  expect_refusal("recall m q.npy --y y.npy", "x has 2 rows but y has 3");

  cpn("store --x x.npy --y labels.npy --labels --full -o m");
  EXPECT_EQ(cpn("recall m labels.npy --reverse"), "0,0\n4,0\n0,4\n");
  put("unknown", Matrix<int>{{7}, {8}});
  expect_refusal("recall m unknown.npy --reverse", "row 1 holds 8");
}

TEST_F(Command, RecallInChunksHasTheLibrarysBits) {
  const Matrix<float> x = with_gaps(many_x, 0.1, 1);
  const Matrix<float> y = gaussian(200, 1000, 3);
  Matrix<float> queries = with_gaps(gaussian(700, 5, 4), 0.1, 2);
  put("x", x);
  put("y", y);
  put("q", queries);
  const Network network =
      Network::store(context, x, y, {.activation = Activation::cosine, .missing = Missing::mask});
  cpn("store --x x.npy --y y.npy --activation cosine --missing mask -o m");
  const std::string recall =
      "recall m q.npy -k 3 --blend barycentric --missing mask --memory-budget 1M -o out.npy";
  const Matrix<float> expected =
      network.recall(context, queries, {3, Blend::barycentric, Missing::mask});
  for (const char* machine : {"", " --device reference", " --threads 3 --search direct"}) {
    cpn(recall + machine);
    EXPECT_TRUE(same_bits(get("out.npy"), expected)) << machine;
  }

  queries(699, 4) = kInfinity;
  put("q", queries);
  expect_refusal(recall, "row 699, column 4");
  EXPECT_TRUE(same_bits(get("out.npy"), expected));
}

TEST_F(Command, NoQueriesGiveNoRows) {
  put("none", Matrix<float>(0, 2));
  cpn("store --x x.npy -o m");
  EXPECT_EQ(cpn("recall m none.npy --winners out.npy -k 2"), "");
  EXPECT_EQ(get("out.npy"), Matrix<float>(0, 2));
  expect_refusal("eval m --x none.npy", "no rows");
  expect_refusal("store --x none.npy -o m2", "no rows");
}

TEST_F(Command, EvalGivesAccuracyAndCountsNoWinnerAsWrong) {
  put("test", Matrix<float>{{0, 1}, {3, 0}, {4, 1}, {9, 9}});
  put("truth", Matrix<float>{{7}, {-3}, {55}, {7}});
  cpn("store --x x.npy --y labels.npy --labels --max-distance 2 -o m");
  const json result =
      json::parse(cpn("eval m --x test.npy --y truth.npy --device reference --json"));
  EXPECT_EQ(result["accuracy"].get<double>(), 0.5);
  EXPECT_EQ(result["no_winner"].get<int>(), 1);
  EXPECT_GE(result["seconds"].get<double>(), 0);
  EXPECT_THAT(result["backend"].get<std::string>(), StartsWith("reference"));
  EXPECT_THAT(cpn("eval m --x test.npy --y truth.npy"), StartsWith("accuracy   50.00%\n"));
  expect_refusal("eval m --x test.npy", "needs --y");
  expect_refusal("eval m --x test.npy --y labels.npy", "x has 4 rows but y has 3");
}

TEST_F(Command, EvalGivesRmseInEitherDirection) {
  const auto rmse = [&](const std::string& arguments) {
    return json::parse(cpn("eval m --json " + arguments))["rmse"].get<double>();
  };
  put("truth", Matrix<float>{{3, 30}, {2, 24}});
  put("gappy", Matrix<float>{{kNaN, 33}, {kNaN, 23}});
  cpn("store --x x.npy --y y.npy --full -o m");
  EXPECT_EQ(rmse("--x q.npy --y truth.npy"), 2);
  EXPECT_EQ(rmse("--x q.npy --y gappy.npy --missing mask"), 3);
  EXPECT_EQ(rmse("--x q.npy --y truth.npy --reverse"), std::sqrt(0.5));
  expect_refusal("eval m --x q.npy --y gappy.npy", "row 0, column 0");
  expect_refusal("eval m --x x.npy --y labels.npy", "y has 1 columns");
  cpn("store --x x.npy -o m");
  EXPECT_EQ(rmse("--x q.npy"), std::sqrt(0.5));
}

TEST_F(Command, InfoDescribesAModelOrTheMachine) {
  cpn("store --x x.npy --y labels.npy --labels --activation dot --threshold 1 -o m");
  EXPECT_EQ(cpn("info m --json"),
            R"({"units":3,"live_units":3,"inputs":2,"outputs":3,"activation":"dot",)"
            R"("autoassociative":false,"full":false,"thresholds":3,)"
            R"("classes":[-3,7,9007199254740993]})"
            "\n");
  EXPECT_EQ(json::parse(cpn("info --device cpu --threads 3 --json"))["threads"].get<int>(), 3);
  EXPECT_THAT(cpn("--version"), HasSubstr(version()));
  EXPECT_THAT(cpn("train --help"), HasSubstr("--conscience"));
}

TEST_F(Command, TrainingOptionsReachTheLibrary) {
  const Matrix<float> instar = gaussian(4, 5, 7);
  const Matrix<float> outstar = gaussian(4, 2, 8);
  put("instar", instar);
  put("outstar", outstar);
  expect_training("", {});
  expect_training(
      "--units 010 --epochs 3 --init rows --seed 18446744073709551615 --activation cosine",
      {.units = 10,
       .activation = Activation::cosine,
       .epochs = 3,
       .init = Start::rows,
       .seed = UINT64_MAX});
  expect_training(
      "--units 60 --rule minibatch --batch-size 32 --no-shuffle --no-restart-dead --init "
      "unit_vectors",
      {.units = 60,
       .rule = Rule::minibatch,
       .init = Start::unit_vectors,
       .shuffle = false,
       .batch_size = 32,
       .restart_dead = false});
  expect_training(
      "--rule online --init instar.npy --init-outstar outstar.npy --alpha 0.2 "
      "--beta linear:0.05:0.01 --together --conscience 1.1 --tolerance 100",
      {.rule = Rule::online,
       .initial_instar = instar,
       .initial_outstar = outstar,
       .alpha = 0.2,
       .beta = {Decay::linear, 0.05, 0.01},
       .together = true,
       .conscience = 1.1,
       .tolerance = 100});
  expect_training(
      "--units 5 --rule online --full --balance 0.25 --alpha-y 0.5 --beta-x exponential:1:0.1",
      {.units = 5,
       .rule = Rule::online,
       .full = true,
       .balance = 0.25F,
       .alpha_y = 0.5,
       .beta_x = Schedule(Decay::exponential, 1, 0.1)});
}

TEST_F(Command, AnInterruptedTrainingResumesToTheSameBits) {
  // Its report is longer than a pipe holds, so it cannot end before the signal arrives.
  const std::string train =
      "train --x x.npy --y y.npy --units 2 --rule online --together --epochs 4000 --device cpu ";
  const std::string saving = "--checkpoint state --checkpoint-every 500 --resume --report -o m";
  Process process(folder.path(), train + saving);
  ASSERT_TRUE(process.await_out("\n501,"));
  process.send(SIGINT);
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.status, -SIGINT);
  EXPECT_THAT(outcome.out, StartsWith("epoch,quantisation_error,output_error,dead_units\n1,"));
  EXPECT_FALSE(std::filesystem::exists(folder / "m"));

  EXPECT_THAT(cpn(train + saving), ::testing::Not(HasSubstr("\n1,")));
  cpn(train + "-o unbroken");
  EXPECT_EQ(content_of(folder / "m"), content_of(folder / "unbroken"));
}

TEST_F(Command, ATerminalShowsProgressAndCtrlCLeavesTheOldFile) {
  Process process = long_recall(/*terminal=*/true);
  ASSERT_TRUE(process.await_err("\rrecall ["));
  const auto with_temporary = files_in(folder.path());
  process.send(SIGINT);
  EXPECT_EQ(process.finish().status, -SIGINT);
  EXPECT_EQ(content_of(folder / "old.csv"), "old");
  EXPECT_EQ(files_in(folder.path()), with_temporary - 1);
}

TEST_F(Command, AReaderThatLeavesEndsItQuietlyAndCleanly) {
  put("big", Matrix<std::uint8_t>(100000, 2));
  cpn("store --x x.npy -o m");
  const auto files = files_in(folder.path());
  Process process(folder.path(), "recall m big.npy --winners out.npy");
  ASSERT_TRUE(process.await_out("0,0\n"));
  process.close_out();
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.status, -SIGPIPE);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(files_in(folder.path()), files);
}

TEST_F(Command, WriteErrorsOnStandardOutputAreErrors) {
  cpn("store --x x.npy -o m");
  for (const std::string command : {"recall m q.npy", "eval m --x q.npy", "info m", "--help"}) {
    expect_refusal(command + " >/dev/full", "No space left");
    expect_refusal(command + " >&-", "Bad file descriptor");
  }
}

TEST_F(Command, OutputsAreCheckedBeforeAnyWorkAndNeverReplaceAnInput) {
  cpn("store --x x.npy -o m");
  std::filesystem::create_symlink("q.npy", folder / "link.npy");
  expect_refusal("train --x absent.npy -o nowhere/m", "cannot write 'nowhere/m'");
  expect_refusal("store --x x.npy -o ./x.npy", "would overwrite the input 'x.npy'");
  expect_refusal("train --x x.npy -o m2 --checkpoint x.npy", "would overwrite");
  expect_refusal("train --x x.npy -o m2 --checkpoint ./m2", "two outputs");
  expect_refusal("recall m q.npy -o m", "would overwrite");
  expect_refusal("recall m q.npy -o link.npy", "would overwrite");
  expect_refusal("recall m - -o q.npy <q.npy", "would overwrite");
  expect_refusal("recall m q.npy --winners - --scores -", "two outputs");
  expect_refusal("recall m q.npy -o out.npz", ".npy or .csv");
}

TEST_F(Command, BadInputIsNamedAndTheOldModelStays) {
  put("gap", Matrix<float>{{1, 2}, {3, kNaN}});
  cpn("store --x x.npy -o m");
  expect_refusal("store --x gap.npy -o m", "row 1, column 1");
  expect_refusal("store --x x.npy --y q.npy -o m", "y is 'q.npy', of shape [2, 2]");
  expect_refusal("train --x x.npy --init q.npy --units 3 -o m", "--init has 2 rows");
  expect_refusal("train --x x.npy --threshold -1 -o m", "negative");
  expect_refusal("recall m labels.npy", "x is 'labels.npy', of shape [3, 1]");
  expect_refusal("recall m q.npy -k 1000000000000 --winners out.npy", "3 units");
  expect_refusal("recall m q.npy --reverse", "full network");
  expect_refusal("recall m q.npy --class-scores", "--labels");
  expect_refusal("recall q.npy m", "cannot read 'q.npy'");
  expect_refusal("recall m m", "where an array is needed");
  expect_refusal("recall m q.npy --device abacus", "abacus");
  EXPECT_EQ(model().units(), 3);
}

TEST_F(Command, BadCommandLinesExitWithTwo) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "Usage"},
      {"remember", "remember"},
      {"store -o m", "--x is required"},
      {"store --x x.npy --y '' -o m", "--y"},
      {"store --x x.npy --labels -o m", "--labels requires --y"},
      {"store --x x.npy --activation l1 -o m", "euclidean, cosine, dot"},
      {"store --x x.npy --threshold 1 --max-distance 1 -o m", "excludes"},
      {"train --x x.npy --alpha 0.1 -o m", "--alpha needs --rule online"},
      {"train --x x.npy --no-shuffle -o m", "--no-shuffle needs --rule"},
      {"train --x x.npy --seed -1 -o m", "whole number"},
      {"train --x x.npy --tolerance 0,5 -o m", "'0,5' is not a number"},
      {"train --x x.npy --init kmeans -o m", "no such file"},
      {"recall m q.npy -k 1 -k 2", "-k"},
  };
  for (const auto& [arguments, cause] : cases) expect_refusal(arguments, cause, 2);
}

TEST_F(Command, BenchDerivesItsRatesAndFloorFromWhatItMeasured) {
  const std::string table =
      cpn("bench --device cpu --threads 1 --shape 300x200x24 -k 2 --seconds 0 -o bench.json");
  EXPECT_THAT(table, HasSubstr("300 same"));
  const json report = json::parse(std::ifstream(folder / "bench.json"));
  ASSERT_EQ(report["cases"].size(), 1);
  const json& found = report["cases"][0];
  const double seconds = found["seconds"];
  const double bytes = 4 * 300 * (24 + 2 * 2 + 8) + 200 * 24;
  const double teraflop = 2e-12 * 300 * 200 * 24;
  EXPECT_EQ(found["runs"], 3);
  EXPECT_NEAR(found["rows_per_second"].get<double>() * seconds / 300, 1, 1e-9);
  EXPECT_NEAR(found["bytes_per_second"].get<double>() * seconds / bytes, 1, 1e-9);
  EXPECT_NEAR(found["tflops"].get<double>() * seconds / teraflop, 1, 1e-9);

  if (!report.contains("peaks")) GTEST_SKIP() << "this processor has no probes";
  const json& peaks = report["peaks"];
  const double floor = std::max({bytes / peaks["bytes_per_second"].get<double>(),
                                 teraflop / peaks["tflops"].get<double>(),
                                 300 * 200 / peaks["comparisons_per_second"].get<double>()});
  EXPECT_NEAR(found["floor_share"].get<double>() * seconds / floor, 1, 1e-9);
}

TEST_F(Command, BenchChecksEveryKindOfDataAndTaskWithoutTiming) {
  for (const char* kind : {"--data uniform", "--data clusters", "--data duplicates",
                           "--data outlier --outputs 0", "--task partial", "--task thresholds"}) {
    const json report = json::parse(cpn(
        std::string("bench --device cpu --shape 70x99x9,1x2x3 --direct --check --json ") + kind));
    ASSERT_EQ(report["cases"].size(), 6) << "two units allow no k = 3";
    EXPECT_EQ(report["cases"][1]["search"], "direct");
    for (const json& found : report["cases"]) {
      EXPECT_EQ(found["verified_rows"], found["rows"]) << kind;
      EXPECT_FALSE(found.contains("seconds"));
    }
  }
}

TEST_F(Command, BenchGoesOnAfterAFailedCase) {
  const Outcome outcome = run("bench --device cpu --shape 5x2x3,5x9x3 -k 4 --check --json");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("1 of 2 cases failed"));
  const json cases = json::parse(outcome.out)["cases"];
  EXPECT_TRUE(cases[0].contains("failure"));
  EXPECT_EQ(cases[1]["verified_rows"], 5);
}

TEST_F(Command, BenchRefusesWhatItCannotRun) {
  EXPECT_EQ(cpn("bench --device cpu --list --only clusters"), "8192x65536x128-clusters\n");
  for (const char* shape : {"1x2", "1x2x3x4", "1x0x3", "1x2x3,", "1x2x99999999999999999999"}) {
    expect_refusal(std::string("bench --shape ") + shape, "is not ROWSxUNITSxDIM", 2);
  }
  expect_refusal("bench --shape 1x2x3 --data real", "gaussian, uniform", 2);
  expect_refusal("bench --task partial", "--shape", 2);
  expect_refusal("bench --only nothing", "--list");
  expect_refusal("bench --scale nan", "--scale");
  expect_refusal("bench -k 0", "-k");
  expect_refusal("bench --device cpu --sweep", "needs a GPU");
  expect_refusal("bench -o absent/bench.json", "absent");
}

TEST(BenchSweep, NamesTheFastestTuningOfEachScreenedCase) {
  bench::Session session = {.device = "GPU", .simulated = false, .outputs = 0, .seed = 0};
  const auto add = [&](std::int64_t k, const char* tuning, double seconds, double screened) {
    session.results.push_back({{{5, 6, 7}}, k, true, Search::automatic, tuning});
    session.results.back().timing = {seconds, seconds, 3};
    session.results.back().screened = screened;
  };
  add(1, "", 0.004, 1);
  add(1, "slow", 0.005, 1);
  add(1, "fast", 0.002, 1);
  add(3, "", 0.001, 0);
  add(3, "slow", 0.001, 0);
  EXPECT_THAT(bench::sweep_table(session),
              ::testing::EndsWith("--:|\n| 5x6x7 | 1 | fast | 2.000 | 4.000 | 2.00x |\n"));
}

TEST(BenchSample, NoticesOneWrongBitInTheLastRow) {
  const bench::Workload workload({{5000, 40, 6}}, /*width=*/2, /*seed=*/0);
  const bench::Sample sample(workload, 3);
  bench::RecallJob job(workload, 3, {.device = "cpu"}, false);
  EXPECT_THROW(sample.verify(job.answers()), Error) << "nothing has been written";
  job.run();
  EXPECT_NO_THROW(sample.verify(job.answers()));

  std::vector wrong(3, job.answers());
  wrong[0].units(4999, 2) ^= 1;
  wrong[1].scores(4999, 2) = std::nextafter(wrong[1].scores(4999, 2), 0.0F);
  wrong[2].y(4999, 1) = std::nextafter(wrong[2].y(4999, 1), 0.0F);
  for (const bench::Answers& answers : wrong) EXPECT_THROW(sample.verify(answers), Error);
}

TEST_F(Command, CcnCompletesEachCueByColumnName) {
  folder.write("t.csv",
               "name,sex,note\nSarah,F,=1+1\nMary,F,\"a, b\"\n,,\nJohn,M,-007\nJohn,M,-007\n");
  folder.write("cues.csv", "sex;name\r\n;Sarah\r\nM;Sarah\r\nF;\r\n;\r\n;Mary\r\nM;\r\n");
  EXPECT_THAT(run("ccn store t.csv -o m").err, HasSubstr("stored 3, repeated 1"));
  EXPECT_EQ(cpn("ccn recall m cues.csv"),
            "name,sex,note,matches\nSarah,F,'=1+1,1\n,,,0\nSarah,F,'=1+1,2\n,,,0\n"
            "Mary,F,\"a, b\",1\nJohn,M,-007,1\n");
  EXPECT_THAT(cpn("ccn recall m cues.csv --match best --verbatim"),
              HasSubstr("\nSarah,F,=1+1,1\nSarah,F,=1+1,2\n"));

  folder.write("spelt.csv", "NOTE\n-007\n-7\n");
  EXPECT_THAT(run("ccn recall m spelt.csv").err, HasSubstr("line 3: no record has exactly '-7'"));

  folder.write("more.csv", "note,sex,name\n,F,Ann\n");
  cpn("ccn store more.csv --add-to m -o m");
  cpn("ccn remove m t.csv -o m");
  const json facts = json::parse(cpn("info m --json"));
  EXPECT_EQ(facts["records"], 1);
  EXPECT_EQ(facts["names"], json({"name", "sex", "note"}));

  folder.write("typo.csv", "nmae\nAnn\n");
  expect_refusal("ccn recall m typo.csv", "has a column 'nmae'");
  expect_refusal("ccn store typo.csv -o n", "two or more columns");
  expect_refusal("ccn store cues.csv --add-to m -o m", "no column 'note'");
  expect_refusal("ccn store t.csv --neurons 2 -o n", "full");
  expect_refusal("ccn store t.csv -o t.csv", "overwrite");
  expect_refusal("recall m q.npy", "holds a cpn-record-memory");
}

}  // namespace
}  // namespace cpn::test

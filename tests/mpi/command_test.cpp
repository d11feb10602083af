// The cpn command under mpirun, and among the tasks of other launchers.
#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <fstream>
#include <sstream>

#include "cpn/io.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Command : public ::testing::Test {
 protected:
  void SetUp() override {
    Matrix<std::int32_t> labels(501, 1);
    for (int r = 0; r < 501; ++r) labels(r, 0) = r / 100;
    write_npy(folder / "x.npy", gaussian(501, 6, 1));
    write_npy(folder / "y.npy", labels);
    expect_success("cpn store --x x.npy --y y.npy --labels --full -o stored");
  }

  /// Runs shell commands in the folder, where `mpi N ...` is mpirun.
  bool succeeds(const std::string& commands) {
    const std::string script = fmt::format(
        "cd '{}' && PATH='{}':$PATH && mpi() {{ timeout 60 '{}' -n \"$@\"; }} && {{ {}; }} >out "
        "2>err",
        folder.path().string(), CPN_PROGRAMS, CPN_MPIRUN, commands);
    return std::system(script.c_str()) == 0;
  }
  void expect_success(const std::string& commands) {
    EXPECT_TRUE(succeeds(commands)) << commands << '\n' << read("out") << read("err");
  }
  /// It says why once, and leaves no file.
  void expect_failure(const std::string& commands, const std::string& words) {
    const auto files = [&] {
      return std::distance(std::filesystem::recursive_directory_iterator(folder.path()), {});
    };
    const auto before = files();
    EXPECT_FALSE(succeeds(commands));
    const std::string told = read("err");
    EXPECT_THAT(told, HasSubstr(words));
    EXPECT_EQ(told.find(words), told.rfind(words)) << told;
    EXPECT_EQ(files(), before);
  }

  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(folder / name, std::ios::binary).rdbuf();
    return text.str();
  }

  /// The files and standard output of `command` are the same on `ranks` ranks as in one process.
  void expect_same(int ranks, const std::string& command, const std::string& files) {
    expect_success(
        fmt::format("cpn {0} >one && cat /dev/null {1} >>one && rm -f {1} && "
                    "mpi {2} cpn {0} >many && cat /dev/null {1} >>many && cmp one many",
                    command, files, ranks));
  }

  TempFolder folder;
};

TEST_F(Command, TrainsTheSameModelAndReportsOnce) {
  expect_same(3, "train --x x.npy --y y.npy --labels --full --units 16 --report -o m", "m");
  expect_same(2, "train --x x.npy --map 4x3 --max-distance 2 -o m", "m");
}

TEST_F(Command, RecallsTheSameBytesByRowsAndByUnits) {
  // The budget makes for several chunks.
  const std::string recall =
      "recall stored x.npy -k 500 --memory-budget 1M --winners w.npy --scores s.csv "
      "--x-output back.npy";
  expect_same(2, recall, "w.npy s.csv back.npy");
  expect_same(4, recall + " --split units", "w.npy s.csv back.npy");
  expect_same(3, "recall stored y.npy --reverse -o r.npy", "r.npy");
}

TEST_F(Command, WhatCannotBeSplitRunsOnce) {
  expect_same(3, "store --x x.npy -o m", "m");
  EXPECT_EQ(std::ranges::count(read("err"), '\n'), 2) << "a summary from each run";
  expect_success(
      "cpn recall stored x.npy >one && mpi 2 cpn recall stored - <x.npy >many && cmp one many");
  folder.write("table.csv", "a,b,kind\n1,2,p\n2,1,q\n1,3,p\n3,1,q\n");
  expect_success("cpn store table.csv --target kind -o of_table");
  expect_same(2, "recall of_table table.csv", "");
  expect_failure("mpi 2 cpn recall --no-such-option stored x.npy", "See `cpn");
}

TEST_F(Command, AFailureOnOneRankIsToldOnce) {
  Matrix<float> bad = gaussian(501, 6, 1);
  bad(500, 1) = kNaN;
  write_npy(folder / "bad.npy", bad);
  expect_failure("mpi 3 cpn recall stored bad.npy -o r.npy", "row 500, column 1 of x is NaN");
  write_npy(folder / "short.npy", gaussian(500, 1, 1));
  expect_failure("mpi 2 cpn train --x x.npy --y short.npy -o m", "x has 501 rows but y has 500");
  expect_failure("mpi 2 cpn train --x x.npy --rule online -o m", "2 ranks cannot share it");
  expect_failure("mpi 2 cpn recall stored - --split units -o r.npy <x.npy", "not a pipe");
  write_npy(folder / "two.npy", Matrix<float>{{0}, {1}});
  write_npy(folder / "signs.npy", Matrix<std::int32_t>{{-1}, {1}});
  write_npy(folder / "far.npy", Matrix<float>{{0}, {9}});
  expect_success("cpn store --x two.npy --y signs.npy --labels -o signed");
  expect_failure("mpi 2 cpn recall signed far.npy --max-distance 1 -o r.csv",
                 "row 1 has no winner");

  // Another folder stands for another machine's disk.
  folder.write("elsewhere/unrelated", "");
  const std::string train = "cpn train --x x.npy -o m --split rows";
  const std::string apart = fmt::format("mpi 1 {0} : -n 1 -wdir elsewhere {0}", train);
  expect_failure(apart, "cannot read 'x.npy': No such file or directory (on rank 1)");
  write_npy(folder / "elsewhere/x.npy", gaussian(501, 6, 2));
  expect_failure(apart, "the file 'x.npy' must be the same on every rank");
  Matrix<float> staged = gaussian(50'000, 6, 1);
  write_npy(folder / "x.npy", staged);
  staged(49'999, 5) = 0;
  write_npy(folder / "elsewhere/x.npy", staged);
  expect_failure(apart, "the file 'x.npy' must be the same on every rank");
  expect_failure(fmt::format("mpi 1 {0} : -n 1 -wdir elsewhere {0}", train + " --init bad.npy"),
                 "--init: there is no such file");
  expect_failure(fmt::format("mpi 1 {0} --seed 1 : -n 1 {0} --seed 2", train),
                 "the command line must be the same on every rank");
}

TEST_F(Command, TrainingThatWasKilledResumesOnOtherRanks) {
  EXPECT_FALSE(succeeds("mpi 3 mpi_program die x.npy state"));
  const std::string train = "cpn train --x x.npy --units 16 --report";
  expect_success(fmt::format(
      "{0} -o one >/dev/null && mpi 2 {0} --checkpoint state --resume -o many && cmp one many",
      train));
  EXPECT_THAT(read("out"), Not(HasSubstr("\n2,")));
  EXPECT_THAT(read("out"), HasSubstr("\n4,"));
}

TEST_F(Command, CommandsOfATasksOwnWorkAlone) {
  const std::string train = "cpn train --x x.npy --units 4";
  expect_success(fmt::format("{0} --seed 0 -o m0 && {0} --seed 1 -o m1", train));
  expect_success(fmt::format(
      "mpi 2 sh -c 'r=$OMPI_COMM_WORLD_RANK$PMI_RANK; cpn info && exec {} --seed $r -o task$r' && "
      "cmp m0 task0 && cmp m1 task1",
      train));
  expect_success(fmt::format("mpi 2 mpi_program run '{} -o child' && cmp m0 child", train));
  expect_success(fmt::format(
      "mpi 2 sh -c 'test $OMPI_COMM_WORLD_RANK$PMI_RANK = 1 || exec {} -o first' && cmp m0 first",
      train));
}

TEST_F(Command, TasksOfAnotherLauncherDoNotRaceOnAFile) {
  const std::string task = "SLURM_STEP_NUM_TASKS=4 cpn recall stored x.npy";
  const int other_task = ::open((folder / ".r.npy.lock").c_str(), O_RDWR | O_CREAT, 0666);
  ASSERT_EQ(::flock(other_task, LOCK_EX), 0);
  expect_failure(task + " -o r.npy", "another of the 4 tasks is writing 'r.npy'");
  ::close(other_task);
  expect_success(task + " -o r.npy && test ! -e .r.npy.lock");
  expect_failure(task + " | grep .", "the results of 4 tasks would mix on standard output");
  EXPECT_FALSE(succeeds("mpi 2 timeout 50 cpn recall stored x.npy"));
  EXPECT_THAT(read("err"), HasSubstr("the results of 2 tasks would mix"));
  expect_failure("PMI_SIZE=4 cpn recall stored x.npy --split rows -o s.npy",
                 "MPI finds each alone");
  // A batch script is one process, however many tasks its job may start.
  expect_success("SLURM_NTASKS=4 SLURM_PROCID=0 cpn recall stored x.npy | grep -c .");
}

}  // namespace
}  // namespace cpn::test

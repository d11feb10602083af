// The commands on tables, run as a user runs them.
#include <nlohmann/json.hpp>

#include "command_test.hpp"
#include "cpn/io.hpp"
#include "cpn/table_model.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"

namespace cpn::test {
namespace {

using nlohmann::json;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class TableCommand : public CommandTest {
 protected:
  TableCommand() {
    folder.write("data.csv", "name,a,b,class\np,0,0,<b>&\nq,0,1,<b>&\nr,4,0,=1+1\ns,4,1,=1+1\n");
  }
};

TEST_F(TableCommand, WithoutAnOutputAModelGetsANewName) {
  EXPECT_THAT(run("train data.csv --target class --map 10x10").err,
              HasSubstr("'data.safetensors'"));
  const std::string first = content_of(folder / "data.safetensors");
  EXPECT_THAT(run("train data.csv --map 3x2 -q").err, HasSubstr("'data-2.safetensors'"));
  EXPECT_EQ(content_of(folder / "data.safetensors"), first);

  const std::string out = cpn("recall data.safetensors data.csv");
  EXPECT_THAT(out, StartsWith("name,predicted_class,score_<b>&,score_=1+1,unit,map_column,map_row,"
                              "distance,in_domain\np,<b>&,"));
  EXPECT_THAT(out, HasSubstr("\ns,'=1+1,"));
  const json info = json::parse(cpn("info data.safetensors --json"));
  EXPECT_EQ(info["map"], "10x10");
  EXPECT_EQ(info["columns"], json({"a", "b"}));
}

TEST_F(TableCommand, EachRowGetsItsOwnWhateverTheOrderOfColumns) {
  cpn("store data.csv --target class --scale none -k 1 -o m");
  folder.write("q.csv", "a,b,name\n0,1,u\nNA,NA,v\n4,,=w\n1004,1,x\n");
  folder.write("reversed.csv", "name;b;a\nu;1,0;0\nv;NA;NA\n=w;;4\nx;1;1004\n");
  const std::string expected =
      "name,predicted_class,score_<b>&,score_=1+1,unit,distance,in_domain\n"
      "u,<b>&,1,0,1,0,true\nv,,,,,,false\n'=w,'=1+1,0,1,2,0,true\nx,'=1+1,0,1,3,1000,false\n";
  EXPECT_EQ(cpn("recall m q.csv"), expected);
  EXPECT_EQ(cpn("recall m - <reversed.csv"), expected);
  EXPECT_THAT(cpn("recall m q.csv --verbatim --id a"), HasSubstr("\n4,=1+1,"));
  write_npy(folder / "q.npy", Matrix<float>{{0, 1}});
  EXPECT_THAT(cpn("recall m q.npy"), EndsWith("in_domain\n<b>&,1,0,1,0,true\n"));
}

TEST_F(TableCommand, TargetsComeBackInTheirOwnUnits) {
  folder.write("t.csv", "x;fat, %;mass\n1;55,26;-200\n2;0,1;3e6\n-200;1;1\n");
  cpn("store t.csv --target 'fat, %,mass' --missing -200 -k 1 -o m");
  EXPECT_THAT(cpn("recall m t.csv"),
              EndsWith("\n55.26,3e+06,0,0,true\n0.1,3e+06,1,0,true\n,,,,false\n"));
  const json report = json::parse(cpn("eval m t.csv --json"));
  EXPECT_EQ(report["rmse"], 0);
  EXPECT_EQ(report["targets"], json({"fat, %", "mass"}));
  EXPECT_EQ(report["support"], json({2, 1}));
  EXPECT_EQ(report["no_winner"], 1);
}

TEST_F(TableCommand, EvalCountsEachClass) {
  cpn("store data.csv --target class -o m");
  folder.write("test.csv", "a,b,class\n0,0,<b>&\n4,0,<b>&\n4,1,=1+1\n0,1,new\n0,0,\n");
  const json report = json::parse(cpn("eval m test.csv --json"));
  EXPECT_EQ(report["accuracy"], 0.5);
  EXPECT_EQ(report["classes"], json({"<b>&", "=1+1", "new"}));
  EXPECT_EQ(report["confusion"], json::parse("[[1,1,0],[0,1,0],[1,0,0]]"));
  EXPECT_EQ(report["sensitivity"], json({0.5, 1, 0}));
  EXPECT_EQ(report["specificity"], json({0.5, 2.0 / 3, 1}));
  EXPECT_THAT(cpn("eval m test.csv"), HasSubstr("=1+1      1      100.00%       66.67%\n"));
}

TEST_F(TableCommand, ArraysTakeTheOptionsOfAMap) {
  const Matrix<float> x = gaussian(50, 3, 1);
  write_npy(folder / "x.npy", x);
  cpn("train --x x.npy --y x.npy -o m --toroidal --map 3x4 --topology rectangular "
      "--neighbourhood bubble --radius linear:2:1 --winners-on xy");
  Context context({.device = "cpu"});
  TrainOptions options = {.map = {3, 4, Topology::rectangular, true},
                          .neighbourhood = Neighbourhood::bubble,
                          .radius = Schedule(Decay::linear, 2, 1)};
  options.full = true;
  EXPECT_TRUE(same_bits(Network::load(folder / "m"), Network::train(context, x, x, options)));
}

TEST_F(TableCommand, WhatCannotBeMeantIsRefused) {
  folder.write("ragged.csv", "a,b\n1,200,3\n4,5\n");
  folder.write("gap.csv", "a,b\n1,2\n3,NA\n");
  write_npy(folder / "x.npy", Matrix<float>{{0, 1}});
  cpn("store data.csv --target class -o m");
  cpn("store --x x.npy -o arrays");
  expect_refusal("train ragged.csv", "line 2");
  expect_refusal("recall m ragged.csv", "line 2");
  expect_refusal("recall m gap.csv --missing error", "line 3");
  expect_refusal("train data.csv --target kind", "'kind'");
  expect_refusal("train data.csv -o data.csv", "would overwrite");
  expect_refusal("train x.npy", "--x");
  expect_refusal("train data.csv --missing -200,0", "one number or two", 2);
  expect_refusal("train data.csv --max-distance 1", "is for arrays", 2);
  expect_refusal("train --x x.npy -o new --scale snv", "TABLE", 2);
  expect_refusal("recall m data.csv -k 5", "k is 5");
  expect_refusal("recall m data.csv --winners w.csv", "--winners is for a model of arrays");
  expect_refusal("recall arrays x.npy --missing -200", "error, mask");
  expect_refusal("eval m --x x.npy", "TABLE");
}

}  // namespace
}  // namespace cpn::test

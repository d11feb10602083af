// Which column of a file becomes what.
#include <gmock/gmock.h>

#include "../io/files.hpp"
#include "cpn/table_rows.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using Floats = Matrix<float>;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Rows : public ::testing::Test {
 protected:
  std::filesystem::path file(std::string_view text) { return folder.write("t.csv", text); }

  std::vector<std::string> classes_of(const std::vector<std::string>& cells,
                                      TargetType type = TargetType::automatic) {
    std::string text = "x,y\n";
    for (const std::string& cell : cells) text += "0.5," + cell + "\n";
    return TableRows::to_learn(file(text), {{"y"}, type}).schema().classes;
  }

  TempFolder folder;
};

TEST_F(Rows, TextAndCodesAreClassesAndOtherNumbersAreNot) {
  EXPECT_THAT(classes_of({"b", "a", "NA", "B"}), ElementsAre("B", "a", "b"));
  EXPECT_THAT(classes_of({"10", "9", "8", "9.0", "10", "8"}), ElementsAre("8", "9", "10"));
  EXPECT_THAT(classes_of({"-1", "1", "1"}), ElementsAre("-1", "1"));
  EXPECT_THAT(classes_of({"1", "2", "3", "4"}), IsEmpty());
  EXPECT_THAT(classes_of({"20", "40", "60", "20", "40", "60"}), IsEmpty());
  EXPECT_THAT(classes_of({"0.5", "1", "0.5", "1"}), IsEmpty());
  EXPECT_THAT(classes_of({"0", "1", "0", "1"}, TargetType::numbers), IsEmpty());
  EXPECT_THAT(classes_of({"1.10", "1.1"}, TargetType::classes), ElementsAre("1.1", "1.10"));
  EXPECT_THAT(file_error([&] {
                classes_of({"1", "2", "1", "2", "1", "other"});
              }),
              HasSubstr("--target-type classes"));

  std::vector<std::string> many(60);
  for (int row = 0; row < 60; ++row) many[row] = std::to_string(row % 30);
  EXPECT_EQ(classes_of(many).size(), 30);
  many.resize(90, "15");
  EXPECT_THAT(classes_of(many), IsEmpty());
}

TEST_F(Rows, EveryOtherColumnOfNumbersIsAnInput) {
  const auto path = file("name,a,site,void,lot,b,y\nn1,1,x,,7,2,0.5\nn2,3,z,,8,NA,1.5\n");
  const TableRows rows = TableRows::to_learn(path, {.targets = {"y"}, .drop = {"lot"}});
  EXPECT_EQ(rows.schema(), (Schema{.inputs = {"a", "b"}, .targets = {"y"}, .ids = {"name"}}));
  EXPECT_TRUE(same_bits(rows.x(), Floats{{1, 2}, {3, kNaN}}));
  for (const char* notice : {"as text: 'site'", "as empty: 'void'", "1 of 4", "as numbers"}) {
    EXPECT_THAT(rows.notices(), Contains(HasSubstr(notice)));
  }
  EXPECT_REFUSED(rows.refuse_missing(), "line 3", "'b'");
  EXPECT_REFUSED(TableRows::to_learn(path, {.targets = {"y"}, .drop = {"y"}}),
                 "'y' is named twice");
  EXPECT_REFUSED(TableRows::to_learn(path, {.drop = {"a", "lot", "b", "y"}}),
                 "no column of numbers");
}

TEST_F(Rows, AColumnThatIsNamedInAnotherCaseIsNoInput) {
  const auto path = file("Lot,a,ID,Yield\n1,0.5,0.25,2.5\n2,1.5,0.75,3.5\n");
  EXPECT_EQ(TableRows::to_learn(path, {.targets = {"yield"}, .ids = {"lot"}}).schema(),
            (Schema{.inputs = {"a", "ID"}, .targets = {"Yield"}, .ids = {"Lot"}}));
  EXPECT_THAT(TableRows::to_learn(path).schema().inputs, Contains("ID"));
  EXPECT_THAT(TableRows::to_learn(file("a,ID\n0.5,7\n1.5,9\n")).schema().ids, ElementsAre("ID"));
}

TEST_F(Rows, AnIdIsNeverMissingAndNoInput) {
  EXPECT_THAT(TableRows::to_learn(file("a,Sample ID\n0.5,7\n1.5,\n")).schema().inputs,
              ElementsAre("a"));
  const Schema schema = {.inputs = {"a"}, .ids = {"code"}, .missing = {"999"}};
  const TableRows rows = TableRows::to_predict(file("code,a\n999,1\nNA,999\n"), schema);
  EXPECT_THAT(rows.ids()[0].cells.values, ElementsAre("999", "NA"));
  EXPECT_THAT(TableRows::to_predict(file("a,b\n1,2\n"), schema).notices(),
              Contains(HasSubstr("no column 'code'")));
}

TEST_F(Rows, ANameMayStandTwiceIfItIsNotUsed) {
  const auto path = file("a,SD,b,SD\n1,2,3,4\n");
  EXPECT_EQ(Floats(TableRows::to_learn(path, {.drop = {"sd"}}).x()), (Floats{{1, 3}}));
  EXPECT_EQ(Floats(TableRows::to_predict(path, {{"b"}}).x()), (Floats{{3}}));
  EXPECT_THAT(file_error([&] { TableRows::to_predict(path, {{"SD"}}); }), HasSubstr("'SD' twice"));
}

TEST_F(Rows, WhatWouldSpoilAModelIsPointedOut) {
  std::string text = "a,count,y,z,Pb\n";
  for (int r = 0; r < 10; ++r) text += std::to_string(r) + ".5,0,1,2,bdl\n";
  const auto notices = [&](const char* last) {
    return TableRows::to_learn(file(text + last), {{"y", "z"}}).notices();
  };
  EXPECT_THAT(notices("20,90,1,2,bdl\n"), ElementsAre("left out as text: 'Pb'"));
  EXPECT_THAT(notices("-9999,0,1,2,bdl\n"), Contains(HasSubstr("-9999 on line 12 is far from")));
  EXPECT_THAT(notices("99,0,1,2,bdl\n"), Contains(HasSubstr("--missing 99")));
  EXPECT_THAT(notices("1,0,1,,bdl\n"), Contains(HasSubstr("from the nearest rows: 1 of 22")));
  EXPECT_THAT(notices("1,0,1,2,n.d.\n1,0,1,2,3\n"), Contains(HasSubstr("numbers in only 1")));
}

TEST_F(Rows, ColumnsAreMatchedByNameAndTheMarksOfTrainingHold) {
  const Schema schema = {{"a", "b"}, {"y"}, {"1", "2"}, {"name"}, {"-200"}};
  const auto path = file("y;b;junk;a\n2,0;-200;?!;1,5\nnew;4;;3\n");
  EXPECT_TRUE(same_bits(TableRows::to_predict(path, schema).x(), Floats{{1.5, kNaN}, {3, 4}}));
  const TableRows rows = TableRows::to_evaluate(path, schema);
  EXPECT_THAT(rows.schema().classes, ElementsAre("1", "2", "new"));
  EXPECT_EQ(rows.y(), (Floats{{1}, {2}}));
  EXPECT_THAT(file_error([&] { TableRows::to_predict(file("a,c\n1,2\n"), schema); }),
              HasSubstr("'b'"));
}

}  // namespace
}  // namespace cpn::test

#include "cpn/data_table.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cfloat>
#include <charconv>
#include <cmath>
#include <random>

#include "array_files.hpp"
#include "io/text/reader.hpp"

namespace cpn::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using Kind = TableNotice::Kind;
using Indices = std::vector<std::int64_t>;

/// Each column as `name=cell,cell`, where text that is not kept shows as `name=text`.
std::string spell(const DataTable& table) {
  std::string out;
  const auto add = [&](const std::string& name, const auto& cell) {
    out += (out.empty() ? "" : " ") + name + "=";
    for (std::int64_t r = 0; r < table.rows(); ++r)
      out += fmt::format("{}{}", r > 0 ? "," : "", cell(r));
  };
  if (const auto& names = table.row_names()) add("rows", [&](auto r) { return (*names)[r]; });
  for (std::int64_t c = 0; c < std::ssize(table.columns()); ++c) {
    const DataColumn& column = table.columns()[c];
    if (const auto& text = column.text) {
      add(column.name, [&](auto r) { return (*text)[r]; });
    } else if (column.kind == ColumnKind::text) {
      out += (out.empty() ? "" : " ") + column.name + "=text";
    } else if (column.kind != ColumnKind::dropped) {
      const Matrix<float> numbers = table.copy_numbers({&c, 1});
      add(column.name, [&](auto r) { return numbers(r, 0); });
    }
  }
  return out;
}

class DataTables : public ::testing::Test {
 protected:
  DataTable read(const std::string& text, const DataTableOptions& options = {}) {
    return DataTable::read(folder.write("t.csv", text), options);
  }

  /// The table or the error, which must be the same if every line is a piece of its own.
  std::string parse(const std::string& text, const DataTableOptions& options = {}) {
    std::string results[2];
    for (const std::size_t piece_bytes : {0, 1}) {
      std::string& result = results[piece_bytes];
      result += file_error([&] {
        result = spell(detail::read_table(folder.write("t.csv", text), options, piece_bytes));
      });
    }
    EXPECT_EQ(results[0], results[1]);
    return results[0];
  }

  std::vector<Kind> notices(const std::string& text) {
    const DataTable table = read(text);
    std::vector<Kind> kinds;
    for (const TableNotice& notice : table.notices()) kinds.push_back(notice.kind);
    return kinds;
  }

  TempFolder folder;
};

TEST_F(DataTables, OneTableReadsAlikeHoweverItWasSaved) {
  for (const char* text : {
           "a,b,c\n1.5,-2,x\n3,4000,y\n",
           "a;b;c\r\n1,5;-2;x\r\n3;4000;y",
           "a\tb\tc\r1.5\t-2\tx y z\r3\t4e3\ty 1 2\r",
           "a | b | c\n1.5 | -2 | x\n3 | +4000. | y\n",
           "  a   b c\n1,5  -2\tx \n 3 4000 \"y z\"\n",
           "\xEF\xBB\xBF\"a\",\"b\",\"c\"\n\"1,5\",\"-2\",\"x,\"\"\n\"\n\"3\",\"4000\",\"y\"\n",
           "a, b, c\n1.5, \u22122, x\n\n  \n3, \"4,000.0\", y\n\n\n",
           "a;b;c\n1,5;-2;x\n3;4.000,0;y\n",
           "a;b;c\n1,5;-2;x\n3;4\u00A0000;y\n",
           "sep=:\na:b:c\n1.5:-2:x\n3:4000:y\n",
           "Run 7, by the lab\n\na,b,c\n1.5,-2,x\n3,4000,y\n",
           "The \"best\" run,,\n,,\na,b,c\n1.5,-2,x\n3,4000,y\n,,\n,,\n",
           "Operator:;Kim\nRows:;2\n\na;b;c\n1,5;-2;x\n3;4000;y\n",
           "# It's \"open\n#v2\na,b,c\n1.5,-2,x\n# a note\n3,4000,y\n#end\n",
           "# a b c\n1.5 -2 x\n3 4000 y\n",
           "Sizes,,Kind\na,b,c\n1.5,-2,x\n3,4000,y\n",
           "a,b,c\nmm,kg,\n1.5,-2,x\n3,4000,y\n",
           "a,b,c,,\n1.5,-2,x,,\n3,4000,y,,\n",
           "a,b,c\n1.5,-2,x,\n3,4000,y,\n",
           "a,b,c,\n1.5,-2,x\n3,4000,y\n",
           ",a,b,c\n,1.5,-2,x\n,3,4000,y\n",
           "a;b;c;;,,\n1,5;-2;x;;,\n3;4000;y;;,,\n;;;;,,\n",
       }) {
    EXPECT_EQ(parse(text), "a=1.5,3 b=-2,4000 c=text") << text;
    EXPECT_EQ(parse(gzip(text)), "a=1.5,3 b=-2,4000 c=text") << text;
  }
  EXPECT_EQ(parse("a;b,,\n1,5;2,5,\n3;4,,\n"), "a=1.5,3 b=2.5,4");
  EXPECT_EQ(parse("mass, kg;size, m\n1,5;2\n"), "mass, kg=1.5 size, m=2");
  EXPECT_EQ(parse("x\n1,5\n2,25\n"), "x=1.5,2.25");
  EXPECT_EQ(parse("a,b\n"), "a= b=");
}

TEST_F(DataTables, OtherEncodingsAreNamed) {
  EXPECT_EQ(parse("\xB5g\n1\n", {.csv = {.encoding = "CP1252"}}), "µg=1");
  EXPECT_EQ(parse("\xFF\xFE"
                  "a\0\n\0"
                  "1\0"s,
                  {.csv = {.encoding = "UTF-16"}}),
            "a=1");
  EXPECT_THAT(parse("a\r1\r\xB5\r"),
              AllOf(HasSubstr("line 3 is not UTF-8"), HasSubstr("--encoding")));
}

TEST_F(DataTables, RowNamesAreThoseOfRAndPandas) {
  EXPECT_EQ(parse("\"\",\"a\",\"b\"\n\"NA\",1,2\n\"02\",3,4\n"), "rows=NA,02 a=1,3 b=2,4");
  EXPECT_EQ(parse("\"a\" \"b\"\n\"1\" 5 2\n\"7\" 3 4\n"), "rows=1,7 a=5,3 b=2,4");
  EXPECT_EQ(parse("a\tb\nx\t1\t2\ny\t3\t4\n"), "rows=x,y a=1,3 b=2,4");
  EXPECT_EQ(parse("a b\n1 7 2\n2 3 4\n"), "rows=1,2 a=7,3 b=2,4");
  EXPECT_EQ(parse(",a,b\nr,x,y\n"), "rows=r a=text b=text");
  EXPECT_EQ(parse("Unnamed: 0,a\n0,5\n1,6\n"), "rows=0,1 a=5,6");
  EXPECT_EQ(parse(",0,1,2\n0,5,3,4\n1,6,1,9\n"), "rows=0,1 0=5,6 1=3,1 2=4,9");
  EXPECT_EQ(parse(",a\n0,5\n1,6\n", {.columns = {{"V1"}}}), "V1=0,1 a=5,6");
}

TEST_F(DataTables, AFirstRowOfNumbersIsDataUnlessItShowsOtherwise) {
  EXPECT_EQ(parse("1,2,x\n3,4,y\n"), "V1=1,3 V2=2,4 V3=text");
  EXPECT_EQ(parse("1,5;2,5\n3,5;4\n"), "V1=1.5,3.5 V2=2.5,4");
  EXPECT_EQ(parse("Title\nx,NA,NA\ny,3,4\n"), "V1=text V2=nan,3 V3=nan,4");
  EXPECT_EQ(parse("7\n"), "V1=7");

  const std::string spectra = "850,852,854,856,kind\n3,1,4,1,x\n5,9,2,6,y\n";
  const std::string named = "850=3,5 852=1,9 854=4,2 856=1,6 kind=text";
  EXPECT_THAT(parse(spectra), AllOf(HasSubstr("line 1"), HasSubstr("--header or --no-header")));
  EXPECT_EQ(parse(spectra, {.header = true}), named);
  EXPECT_EQ(parse(spectra, {.columns = {{"kind"}}}), named);
  EXPECT_THAT(parse(spectra, {.header = false}), StartsWith("V1=850,3,5 "));
  EXPECT_THAT(parse("850,852,854,856,fat\n3,1,4,1,7\n5,9,2,6,8\n"), StartsWith("850=3,5 "));
  EXPECT_THAT(parse("1,oops,3\n4,5,6\n7,8,9\n"), HasSubstr("--header or --no-header"));
  EXPECT_THAT(parse("1,oops\n4,5\n7,8\n"), HasSubstr("--header or --no-header"));
  EXPECT_THAT(parse("a,b\n1,2\n", {.header = false}), HasSubstr("line 1 has 'a'"));
}

TEST_F(DataTables, AMissingCellShiftsNoRow) {
  const std::string text = "a,b\n1,2\nNA,4\n,\n\n5,\"\"\n#N/A,?\n";
  EXPECT_EQ(parse(text), "a=1,nan,nan,5,nan b=2,4,nan,nan,nan");
  const DataTable table = read(text + ",\n");
  EXPECT_EQ(table.columns()[0].missing, 3);
  EXPECT_EQ(table.line(2), 4);
  EXPECT_EQ(table.line(3), 6);
  EXPECT_EQ(parse("a\n1\n\n3\n\n"), "a=1,nan,3");
  EXPECT_EQ(read("a,b\n1,NA\n").columns()[1].kind, ColumnKind::empty);
}

TEST_F(DataTables, AMarkerMatchesByValue) {
  EXPECT_EQ(parse("a;b\n-200;1,5\n-200,0;n.d.\n-200,000001;-2e2\n", {.missing = {"-200", "n.d."}}),
            "a=nan,nan,-200 b=1.5,nan,nan");
}

TEST_F(DataTables, ARaggedRowIsAnErrorThatNamesItsLine) {
  EXPECT_THAT(parse("a,b\n1,200,3\n"),
              HasSubstr("line 2 has 3 fields, but the header, on line 1, has 2"));
  EXPECT_THAT(parse("a,b\n1,200,3\n2,300,4\n"), HasSubstr("line 2 has 3 fields"));
  EXPECT_THAT(parse("n,b\nx,1,5\ny,2,5\n"), HasSubstr("line 2 has 3 fields"));
  EXPECT_THAT(parse("n,b\nx,2\ny,1,200\nz,1,300\n"), HasSubstr("line 3 has 3 fields"));
  EXPECT_THAT(parse("a,b,c\n1,2\n3,4\n"), HasSubstr("line 2 has 2 fields"));
  EXPECT_THAT(parse("n,b,c\nx,2\ny,3,4\nz,5,6\n"), HasSubstr("line 2 has 2 fields"));
  EXPECT_THAT(parse("a,b\n1\n"), HasSubstr("line 2 has 1 field,"));
  EXPECT_THAT(parse("1,2\n3,4,5\n6,7,8\n"), HasSubstr("line 2 has 3 fields"));
  EXPECT_THAT(parse("x,2\ny,4,5\nz,7,8\n"), HasSubstr("line 2 has 3 fields"));
  EXPECT_THAT(parse("a,b\n\"x\ny\",1\n2\n"), HasSubstr("line 4 has 1 field,"));
  EXPECT_THAT(parse("a,b,\n1,2,\n1,200,3\n"), HasSubstr("column 3 has a value on line 3"));
  EXPECT_THAT(parse("a,b\n1,\"2\n3,4\n"), HasSubstr("quote on line 2 is never closed"));
}

TEST_F(DataTables, AStrayCellAmongNumbersIsAnError) {
  for (const std::string stray :
       {"about 5", "<0.1", "#DIV/0!", "inf", "1e39", "(5)", "5-", "1.2.3"}) {
    EXPECT_THAT(parse("a,b\n1.5,2\n3," + stray + "\n5,6\n"),
                HasSubstr("line 3 has '" + stray + "' in column 'b'"));
  }
  EXPECT_THAT(parse("a,b\n1,n.d.\n2,n.d.\n3,7\n"),
              AllOf(HasSubstr("--missing 'n.d.'"), HasSubstr("--drop 'b'")));
  EXPECT_THAT(parse("a,b\nn.d.,n.d.\n2,3\n3,7\n"), HasSubstr("line 2 has 'n.d.'"));
  EXPECT_THAT(parse("a,b\n1,12%\n2,15%\n"), HasSubstr("line 2 has '12%'"));
  EXPECT_THAT(parse("a;b\n1,5;2.5\n2,5;3,5\n"), HasSubstr("decimal mark is ','"));
  EXPECT_THAT(parse("a,b\n1,x\n", {.columns = {{"b", ColumnUse::numbers}}}),
              HasSubstr("line 2 has 'x' in column 'b'"));
  EXPECT_EQ(parse("a,b\n1,x\n2,y\n3,7\n"), "a=1,2,3 b=text");
  EXPECT_EQ(parse("a,b\n1,x\n2,3\n", {.columns = {{"b", ColumnUse::drop}}}), "a=1,2");
}

TEST_F(DataTables, WhatReadsTwoWaysIsNotGuessed) {
  for (const char* text :
       {"a;b\n1.250;2\n", "a\tb\n1,250\t2\n", "a,b\n\"1,250\",2\n", "a,b\n\"1,250\",2.5\n"}) {
    EXPECT_THAT(parse(text), AllOf(HasSubstr("line 2"), HasSubstr("--decimal ."))) << text;
  }
  EXPECT_EQ(parse("a;b\n1.250;2\n", {.decimal = ','}), "a=1250 b=2");
  EXPECT_EQ(parse("a;b\n1.250;2\n", {.decimal = '.'}), "a=1.25 b=2");
  EXPECT_EQ(parse("a;b\n1,250;0,125\n"), "a=1.25 b=0.125");
  EXPECT_EQ(parse("a,b\n1.250,2\n"), "a=1.25 b=2");
  EXPECT_THAT(parse("a,a\n1,2\n"), HasSubstr("'a' twice"));
  EXPECT_THAT(parse("n,a\nx,1\ny,2\nTotal,3\n"), HasSubstr("line 4 holds the totals"));
  EXPECT_EQ(parse("n,a\nx,1\ny,2\nTotal,4\n"), "n=text a=1,2,4");
  EXPECT_THAT(parse("n,a\nx,1\ny,2\nMean,1.5\nSD,0.7\n"), HasSubstr("line 4 holds the means"));
  EXPECT_EQ(parse("n,a\nND,1\nNE,2\nSD,4\n"), "n=text a=1,2,4");
  EXPECT_THAT(parse(" \n"), HasSubstr("empty"));
}

TEST_F(DataTables, LabelsKeepTheirExactText) {
  const std::string text = "id,x,y\n#1,5,01\n<b>&,6,1.0\n=1+1,7,NA\n#1,8,01\n";
  const DataTableOptions options = {.columns = {{"id", ColumnUse::text}, {"y", ColumnUse::both}}};
  EXPECT_EQ(parse(text, options), "id=#1,<b>&,=1+1,#1 x=5,6,7,8 y=01,1.0,,01");
  const DataTable table = read(text, options);
  const DataColumn& y = table.columns()[2];
  EXPECT_EQ(y.kind, ColumnKind::numeric);
  EXPECT_THAT(y.text.value_or(TextColumn()).codes, ElementsAre(0, 1, -1, 0));
  EXPECT_EQ(table.copy_numbers(Indices{2})(1, 0), 1);
  EXPECT_THROW(table.copy_numbers(Indices{0}), InvalidArgument);
}

TEST_F(DataTables, ColumnsAreMatchedByNameInAnyOrderOrCase) {
  const DataTableOptions options = {.columns = {{"a", ColumnUse::numbers},
                                                {"b", ColumnUse::numbers},
                                                {"id", ColumnUse::text, false}},
                                    .others = ColumnUse::drop};
  DataTable table = read("B,junk,a\n2,7,1\n4,x,3\n", options);
  const Indices wanted = {table.find("a").value_or(-1), table.find("b").value_or(-1)};
  const Matrix<float> expected = {{1, 2}, {3, 4}};
  EXPECT_EQ(table.copy_numbers(wanted), expected);
  EXPECT_EQ(Matrix<float>(table.keep_numbers(wanted)), expected);
  EXPECT_THROW(table.keep_numbers(Indices{0, 0}), InvalidArgument);
  EXPECT_EQ(Matrix<float>(table.keep_numbers(Indices{0})), (Matrix<float>{{2}, {4}}));
  EXPECT_THROW(table.copy_numbers(wanted), InvalidArgument);

  EXPECT_THAT(parse("a,c\n1,2\n", options),
              HasSubstr("no column 'b'; its header, on line 1, has 'a', 'c'"));
  EXPECT_EQ(read("t,T\n1,2\n").find("T"), 1);
}

TEST_F(DataTables, WhatTheReaderDecidesComesBackAsNotices) {
  EXPECT_THAT(notices("a,b\n1.5,2\n"), IsEmpty());
  EXPECT_THAT(notices("Title\n1;2,5;x\n# note\n"),
              ElementsAre(Kind::skipped_lines, Kind::no_header, Kind::number_format,
                          Kind::text_column, Kind::skipped_lines));
  EXPECT_THAT(notices(",a\nx,1\n"), ElementsAre(Kind::row_names));
}

TEST_F(DataTables, EachNumberIsTheNearestFloat) {
  std::mt19937 random(1);
  std::vector<std::string> cells = {"16777217", "1e-45", "3.4028235e38",
                                    "-0",       ".5",    "9999999999999999999e19"};
  while (cells.size() < 30000) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (!(std::abs(value) < FLT_MAX)) continue;
    // Halfway between two floats, where rounding twice would show.
    const double half = (double{value} + std::nextafter(value, 0.0F)) / 2;
    cells.push_back(fmt::format("{:.{}g}", half, 6 + random() % 16));
  }
  std::string text = "x\n";
  for (const std::string& cell : cells) text += cell + "\n";
  const Matrix<float> numbers = read(text).copy_numbers(Indices{0});
  ASSERT_EQ(numbers.rows(), std::ssize(cells));
  for (std::int64_t r = 0; r < numbers.rows(); ++r) {
    ASSERT_EQ(std::bit_cast<std::uint32_t>(numbers(r, 0)),
              std::bit_cast<std::uint32_t>(std::strtof(cells[r].c_str(), nullptr)))
        << cells[r];
  }
  EXPECT_EQ(parse("x\n1e-60\n"), "x=0");
}

// Quotes, CRLF and two-byte letters fall across every kind of cut, and the first fraction comes
// late.
TEST_F(DataTables, ALongFileReadsAlikeOnAnyThreads) {
  constexpr std::int64_t kRows = 150000;
  const auto note = [](std::int64_t r) {
    return "é\r\n1;2;x\r\n" + std::string(r % 67, '-') + "\r\n";
  };
  std::string text = "n;note;half\r\n";
  for (std::int64_t r = 0; r < kRows; ++r)
    text += fmt::format("{};\"{}\";{}\r\n", r, note(r), r + 1 < kRows ? "1" : "0,5");
  for (const int threads : {1, 3}) {
    const DataTable table = read(threads == 1 ? gzip(text) : text,
                                 {.columns = {{"note", ColumnUse::text}}, .threads = threads});
    ASSERT_EQ(table.rows(), kRows);
    const Matrix<float> numbers = table.copy_numbers(Indices{0, 2});
    const TextColumn notes = table.columns()[1].text.value_or(TextColumn());
    for (std::int64_t r = 0; r < kRows; ++r) {
      ASSERT_EQ(numbers(r, 0), r);
      ASSERT_EQ(notes[r], note(r));
      ASSERT_EQ(table.line(r), 2 + 4 * r);
    }
    EXPECT_EQ(numbers(kRows - 1, 1), 0.5F);
  }
  EXPECT_THAT(file_error([&] { read(text + "1;2\r\n", {.threads = 3}); }),
              HasSubstr("line 600002 has 2 fields"));
}

TEST_F(DataTables, AFileShowsWhetherItIsATable) {
  for (const std::string& text : {"a,b\n"s, "é\t1"s,
                                  "\xFF\xFE"
                                  "a\0"s,
                                  gzip("1 2\n")}) {
    EXPECT_EQ(file_kind(folder.write("data", text)), FileKind::table);
  }
  const std::string array = npy("|u1", "(1,)", "a");
  for (const std::string& bytes : {array, gzip(array), "\0\0\x08\1"s}) {
    EXPECT_EQ(file_kind(folder.write("data.csv", bytes)), FileKind::array);
  }
  EXPECT_EQ(file_kind(folder.write("a.fvecs", "abcd")), FileKind::array);
  EXPECT_EQ(file_kind("/dev/null"), FileKind::unknown);
  EXPECT_THROW(file_kind(folder / "absent"), FileError);
}

TEST_F(DataTables, ATableOfTextMayBeGzipped) {
  EXPECT_EQ(CsvTable::read(folder.write("t.csv.gz", gzip("a,b\nx,y\n"))).cell(0, 1), "y");
  EXPECT_THAT(parse(gzip("a,b\n1,2\n").substr(0, 20)), HasSubstr("truncated"));
}

}  // namespace
}  // namespace cpn::test

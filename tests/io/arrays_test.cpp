#include <gmock/gmock.h>

#include <bit>
#include <charconv>
#include <cmath>

#include "array_files.hpp"
#include "cpn/io.hpp"
#include "files.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kSixBytes = "\1\2\3\4\5\6";
const Matrix<float> kSix = {{1, 2, 3}, {4, 5, 6}};
const std::string kIdx = "\0\0\x08\2"s + bytes_of({2, 3}, true) + kSixBytes;
const std::string kFvecs =
    bytes_of({3}) + bytes_of({1.F, 2.F, 3.F}) + bytes_of({3}) + bytes_of({4.F, 5.F, 6.F});

class Arrays : public ::testing::Test {
 protected:
  Array read(const std::string& content, const std::string& name = "data") {
    std::filesystem::remove(folder / name);  // An earlier array may still map it.
    return read_array(folder.write(name, content));
  }

  std::string error_of(const std::string& content, const std::string& name = "data") {
    return file_error([&] { read(content, name); });
  }

  template <class T>
  void expect_npy_of(const std::string& code, DType dtype = dtype_of<T>()) {
    for (const std::string order : {"<", ">"}) {
      SCOPED_TRACE(order + code);
      const bool big = order == ">";
      const Array c = read(npy(order + code, "(2, 3)", bytes_of<T>({1, 2, 3, 4, 5, 6}, big)));
      const Array f = read(npy(order + code, "(2, 3)", bytes_of<T>({1, 4, 2, 5, 3, 6}, big), true));
      EXPECT_EQ(c.dtype(), dtype);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(c.view().data()) % size_of(dtype), 0);
      EXPECT_EQ(to_floats(c), kSix);
      EXPECT_EQ(to_floats(f), kSix);
    }
  }

  std::string csv_of(InputView values) {
    write_csv(folder / "out.csv", values);
    return content_of(folder / "out.csv");
  }

  TempFolder folder;
};

TEST_F(Arrays, NpyReadsEveryRealTypeInEitherOrderOfBytesAndAxes) {
  expect_npy_of<float>("f4");
  expect_npy_of<double>("f8");
  expect_npy_of<long double>("f16", DType::float64);
  expect_npy_of<std::int8_t>("i1");
  expect_npy_of<std::int16_t>("i2");
  expect_npy_of<std::int32_t>("i4");
  expect_npy_of<std::int64_t>("i8");
  expect_npy_of<std::uint8_t>("u1");
  expect_npy_of<std::uint16_t>("u2");
  expect_npy_of<std::uint32_t>("u4");
  expect_npy_of<std::uint64_t>("u8");
  EXPECT_THAT(to_floats(read(npy("|b1", "(2,)", "\1\0"s))).values(), ElementsAre(1, 0));
  EXPECT_THAT(to_floats(read(npy(">f2", "(2,)", "\x3C\0\xC1\0"s))).values(), ElementsAre(1, -2.5));
}

TEST_F(Arrays, ALongDoubleIsRoundedOnce) {
  // Its nearest double lies midway between two floats.
  const long double value = 1 + 0x1p-24L + 0x1p-60L;
  EXPECT_EQ(to_floats(read(npy("<f16", "(1,)", bytes_of({value}))))(0, 0), 1 + 0x1p-23F);
}

TEST_F(Arrays, OneAxisIsAColumnAndLaterAxesFlattenAsNumPysDo) {
  EXPECT_EQ(to_floats(read(npy("|u1", "(2,)", "\1\2"))), (Matrix<float>{{1}, {2}}));
  const Matrix<float> flat = {{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}};
  const auto c = bytes_of<char>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  const auto fortran = bytes_of<char>({1, 7, 4, 10, 2, 8, 5, 11, 3, 9, 6, 12});
  EXPECT_EQ(to_floats(read(npy("|u1", "(2, 2, 3)", c))), flat);
  EXPECT_EQ(to_floats(read(npy("|u1", "(2, 2, 3)", fortran, true))), flat);
  EXPECT_EQ(to_floats(read(npy("<f4", "(0, 2, 3)", "", true))), Matrix<float>(0, 6));
}

TEST_F(Arrays, NpyHeadersMayBeOfAnyVersionAndSpelling) {
  for (const char version : {1, 2, 3}) {
    const std::string dict = R"({"shape":(2L,3L),"fortran_order":False,"descr":"u1"})";
    EXPECT_EQ(to_floats(read(npy_with(dict, kSixBytes, version))), kSix);
  }
  EXPECT_THAT(error_of(npy_with("{}", "", 4)), HasSubstr("version 4"));
}

TEST_F(Arrays, IdxAndVecsAreRead) {
  EXPECT_EQ(to_floats(read(kIdx)), kSix);
  EXPECT_EQ(to_floats(read("\0\0\x0D\3"s + bytes_of({2, 1, 3}, true) +
                           bytes_of<float>({1, 2, 3, 4, 5, 6}, true))),
            kSix);
  EXPECT_EQ(to_floats(read(kFvecs, "a.fvecs")), kSix);
  EXPECT_EQ(to_floats(read(bytes_of({3, 1, 2, 3, 3, 4, 5, 6}), "a.ivecs")), kSix);
  EXPECT_EQ(to_floats(read(bytes_of({3}) + "\1\2\3" + bytes_of({3}) + "\4\5\6", "a.bvecs")), kSix);
}

TEST_F(Arrays, GzipIsReadWhateverItsMembersAndRatio) {
  EXPECT_EQ(to_floats(read(gzip(kIdx))), kSix);
  EXPECT_EQ(to_floats(read(gzip(kFvecs), "a.fvecs.gz")), kSix);
  EXPECT_EQ(to_floats(read(gzip(kIdx.substr(0, 5)) + gzip(kIdx.substr(5)))), kSix);
  EXPECT_EQ(to_floats(read(gzip(npy("|u1", "(300, 1000)", std::string(300000, 7))))),
            Matrix<float>(300, 1000, 7));
}

TEST_F(Arrays, ATypeMayBeSpelledAsNumPyAllows) {
  for (const char* descr : {"<f", "float32", "=f4"}) {
    EXPECT_EQ(to_floats(read(npy(descr, "(2, 3)", bytes_of<float>({1, 2, 3, 4, 5, 6})))), kSix);
  }
  EXPECT_EQ(to_floats(read(npy("B", "(2, 3)", kSixBytes))), kSix);
}

TEST_F(Arrays, EveryTruncationIsRefusedByName) {
  const std::string whole_npy = npy("|u1", "(2, 3)", kSixBytes);
  for (const std::string& whole : {whole_npy, kIdx, gzip(whole_npy)}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THAT(error_of(whole.substr(0, size), "cut"),
                  AllOf(HasSubstr("/cut'"), HasSubstr(size >= 6 ? "truncated" : "")));
    }
  }
  for (std::size_t size = 1; size < kFvecs.size(); ++size) {
    if (size == kFvecs.size() / 2) continue;  // One whole row.
    EXPECT_THAT(error_of(kFvecs.substr(0, size), "cut.fvecs"), HasSubstr("truncated"));
  }
}

TEST_F(Arrays, ForeignAndDamagedFilesAreNamedForWhatTheyAre) {
  std::string bad_gzip = gzip(kIdx);
  bad_gzip[bad_gzip.size() - 6] ^= 1;
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {gzip(""), "empty"},
      {bad_gzip, "gzip stream is damaged"},
      {"PK\3\4\0\0"s, ".npz"},
      {"a,b\r\n1,2\r\n", "CSV"},
      {"\1\2\3\4\5", "neither .npy nor IDX"},
      {npy("<c8", "(1,)", "12345678"), "complex"},
      {npy("|O", "(1,)", ""), "Python objects"},
      {npy("<U1", "(1,)", "a\0\0\0"s), "strings"},
      {npy_with("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (0,)}", ""),
       "structured"},
      {npy_with("{'descr': '<f4', 'shape': (0,)}", ""), "does not parse"},
      {npy_with("{'descr': '<f4', 'fortran_order': False, 'shape': (0,)} x", ""), "does not parse"},
      {npy("|u1", "(6,)", kSixBytes).replace(7, 1, "\1"), "version 1.1"},
      {npy("|u1", "()", "\1"), "single number"},
      {npy("|u1", "(-2, -3)", kSixBytes), "impossible"},
      {npy("<f4", "(4294967296, 4294967296)", ""), "impossible"},
      {npy("<f4", "(1000000000, 1000000)", kSixBytes), "truncated"},
      {npy("|u1", "(2, 2)", kSixBytes), "bytes follow"},
  };
  for (const auto& [content, cause] : cases) {
    EXPECT_THAT(error_of(content), AllOf(HasSubstr("/data'"), HasSubstr(cause)));
  }
  EXPECT_THAT(error_of(bytes_of({1, 9, 2, 9, 9}), "a.ivecs"), HasSubstr("row 1 claims 2 values"));
  EXPECT_THAT(error_of(bytes_of({-1}), "a.ivecs"), HasSubstr("row 0 claims -1 values"));
  EXPECT_THAT(file_error([&] { read_array(folder / "absent"); }), HasSubstr("No such file"));
  EXPECT_THAT(file_error([&] { read_array(folder.path()); }), HasSubstr("Is a directory"));
}

TEST_F(Arrays, NpyIsWrittenAsNumPyWritesIt) {
  ArrayWriter writer(folder / "out.npy", ArrayFormat::npy, DType::int64, {2});
  writer.write(Matrix<std::int64_t>{{5}});
  writer.write(Matrix<std::int64_t>{{-7}});
  writer.commit();
  std::string dict = "{'descr': '<i8', 'fortran_order': False, 'shape': (2,), }";
  dict.resize(117, ' ');
  EXPECT_EQ(content_of(folder / "out.npy"), npy_with(dict + '\n', bytes_of<std::int64_t>({5, -7})));
}

TEST_F(Arrays, StridedViewsAreWrittenByValue) {
  const Matrix<float> values = gaussian(300, 301, 1);
  write_npy(folder / "out.npy", values.view().transposed());
  EXPECT_TRUE(same_bits(to_floats(read_array(folder / "out.npy")), values.view().transposed()));
  EXPECT_EQ(csv_of(kSix.view().transposed()), "1,4\n2,5\n3,6\n");
}

TEST_F(Arrays, CsvIsShort) {
  EXPECT_EQ(csv_of(Matrix<float>{{0.1F, 100000, -0.F, 1e20F, -kNaN, -kInfinity}}),
            "0.1,100000,-0,1e+20,nan,-inf\n");
  EXPECT_EQ(csv_of(Matrix<std::int64_t>{{INT64_MIN}}), "-9223372036854775808\n");
}

TEST_F(Arrays, CsvReadsBackAsTheSameBits) {
  Random random(1);
  Matrix<float> values(50000, 1);
  for (float& value : values.values()) {
    value = std::bit_cast<float>(static_cast<std::uint32_t>(random.bits()));
    if (std::isnan(value)) value = 0;
  }
  const std::string text = csv_of(values);
  Matrix<float> back(values.rows(), 1);
  const char* at = text.data();
  for (float& value : back.values()) at = std::from_chars(at, &text.back(), value).ptr + 1;
  EXPECT_TRUE(same_bits(back, values));
}

TEST_F(Arrays, CsvIsTheSameFromAnyNumberOfThreads) {
  Matrix<std::int32_t> values(30001, 7);
  std::string expected;
  for (int i = 0; std::int32_t & value : values.values()) {
    value = i++;
    expected += std::to_string(value) + (i % 7 == 0 ? '\n' : ',');
  }
  for (const int threads : {1, 2, 7}) {
    ArrayWriter writer(folder / "out.csv", ArrayFormat::csv, DType::int32, {30001, 7});
    writer.write(values, threads);
    writer.commit();
    EXPECT_TRUE(content_of(folder / "out.csv") == expected) << threads << " threads";
  }
}

TEST_F(Arrays, AWriterTakesOnlyTheRowsThatWereAnnounced) {
  {
    ArrayWriter writer(folder / "out.npy", ArrayFormat::npy, DType::float32, {3, 3});
    writer.write(kSix);
    EXPECT_REFUSED(writer.write(kSix), "room for [1, 3]");
    EXPECT_REFUSED(writer.write(Matrix<float>(1, 2)), "[1, 2]");
    EXPECT_REFUSED(writer.write(Matrix<double>(1, 3)), "element type");
    EXPECT_REFUSED(writer.commit(), "1 rows");
  }
  EXPECT_REFUSED(write_npy(folder / "out.npy", Matrix<BFloat16>(1, 1)), "bfloat16");
  EXPECT_EQ(files_in(folder.path()), 0);
}

TEST(ToLabels, KeepsEveryDigitAndRefusesFractions) {
  EXPECT_THAT(to_labels(Matrix<std::int64_t>{{INT64_MAX}, {-1}}), ElementsAre(INT64_MAX, -1));
  EXPECT_THAT(to_labels(Matrix<double>{{16777217}}), ElementsAre(16777217));
  EXPECT_REFUSED(to_labels(Matrix<float>({{1}, {2.5}})), "row 1", "2.5");
  EXPECT_REFUSED(to_labels(Matrix<float>(1, 1, kNaN)), "row 0", "nan");
  EXPECT_REFUSED(to_labels(Matrix<std::uint64_t>(1, 1, UINT64_MAX)), "too large");
  EXPECT_REFUSED(to_labels(kSix), "3 columns");
}

}  // namespace
}  // namespace cpn::test

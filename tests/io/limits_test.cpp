// Files that claim more than they hold or than the limits allow, and what fuzzing has found.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include "array_files.hpp"
#include "cpn/any_model.hpp"
#include "cpn/data_table.hpp"
#include "cpn/io.hpp"
#include "io/safetensors.hpp"

namespace cpn::test {
namespace {

using ::testing::HasSubstr;
using Path = std::filesystem::path;

constexpr std::size_t kMegabyte = 1 << 20;

/// While it lives, the process can map only this much more. AddressSanitizer cannot run so.
class MemoryCap {
 public:
  explicit MemoryCap([[maybe_unused]] std::size_t bytes) {
    getrlimit(RLIMIT_AS, &old_);
#ifndef __SANITIZE_ADDRESS__
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit capped = {pages * getpagesize() + bytes, old_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
#endif
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &old_); }

 private:
  rlimit old_ = {};
};

std::string repeat(const std::string& text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// A gzip file of `start` and then so many megabytes of `fill`, in a thousandth of that.
std::string bomb(const std::string& start, std::size_t megabytes, char fill = 0) {
  return gzip(start) + repeat(gzip(std::string(kMegabyte, fill)), megabytes);
}

/// A model file with this JSON after its checksum, which matches.
std::string model(const std::string& json, const std::string& data = {}) {
  const std::string header = R"({"__metadata__":{"checksum":"xxh3-64:0000000000000000")" + json;
  std::string file = bytes_of({std::uint64_t{header.size()}}) + header + data;
  detail::Safetensors::seal(std::as_writable_bytes(std::span(file)));
  return file;
}

std::string network(const std::string& shape, const std::string& end,
                    const std::string& data = {}) {
  return model(
      R"(,"format":"cpn-network","format_version":"1","activation":"dot"},"instar":{"dtype":"F32","shape":)" +
          shape + R"(,"data_offsets":[0,)" + end + "]}}",
      data);
}

class Limits : public ::testing::Test {
 protected:
  template <class Read>
  std::string refusal(Read read, const std::string& content, const std::string& name = "data",
                      std::size_t megabytes = 64) {
    const Path path = folder.write(name, content);
    const MemoryCap cap(megabytes * kMegabyte);
    return file_error([&] { read(path); });
  }

  TempFolder folder;
};

TEST_F(Limits, AnArrayThatClaimsTooMuchIsRefusedInLittleMemory) {
  const std::pair<std::string, const char*> cases[] = {
      {npy("<f4", "(1000000000, 1000)", ""), "truncated"},
      {npy("|u1", "(0, 16777217)", ""), "rows of 16777217 values"},
      {npy("|u1", "(9000000000000000000, 0)", ""), "rows of 0 values"},
      {npy("|u1", "(" + repeat("1,", 65) + ")", "a"), "65 axes"},
      {"\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s, "header claims"},
      {"\0\0\x08\2"s + bytes_of({2000000000, 784}, true), "truncated"},
  };
  for (const auto& [content, cause] : cases) {
    EXPECT_THAT(refusal(read_array, content), HasSubstr(cause));
    EXPECT_THAT(refusal(read_array, bomb(content, 100)), HasSubstr(cause));
  }
  EXPECT_THAT(refusal(read_array, bomb(npy("|u1", "(2, 3)", ""), 4000)), HasSubstr("bytes follow"));
  EXPECT_THAT(refusal(read_array, bomb("", 4000)), HasSubstr("neither"));
  EXPECT_THAT(refusal(read_array, bomb(bytes_of({3}), 1000), "a.fvecs.gz"),
              HasSubstr("row 1 claims 0"));
  EXPECT_THAT(refusal(read_array, bomb(bytes_of({INT32_MAX}), 1000), "a.fvecs.gz"),
              HasSubstr("row 0 claims"));
}

TEST_F(Limits, AModelThatClaimsTooMuchIsRefusedInLittleMemory) {
  const std::string tensor = R"({"dtype":"U8","shape":[1],"data_offsets":[0,1]})";
  const std::pair<std::string, const char*> cases[] = {
      {bytes_of({std::uint64_t{100000001}}) + "{}", "safetensors allows"},
      {bytes_of({std::uint64_t{100000000}}) + "{}", "truncated"},
      {network("[1000000000,1000]", "4000000000000"), "truncated"},
      {network("[0,16777217]", "0"), "impossible shape"},
      {network("[2147483648,0]", "0"), "impossible shape"},
      {network("[1e300,1]", "4", "abcd"), "not that of a safetensors"},
      {model("},\"a\":" + repeat("[", 4 * kMegabyte)), "not that of a safetensors"},
      {model("},\"a\":" + repeat("{\"a\":", kMegabyte)), "not that of a safetensors"},
      {network("[" + repeat("1,", 4 * kMegabyte) + "1]", "4", "abcd"), "not that of a safetensors"},
      {model("},\"a\":" + tensor + ",\"a\":" + tensor + "}", "x"), "'a' twice"},
      {model("},\"a\":" + tensor + ",\"b\":" + tensor + "}", "xy"), "overlap"},
  };
  for (const auto& [content, cause] : cases) {
    EXPECT_THAT(refusal(load_any, content), HasSubstr(cause));
  }
}

TEST_F(Limits, TensorsMayBeListedInAnyOrder) {
  const std::string file = model(R"(},"a":{"dtype":"U8","shape":[1],"data_offsets":[1,2]},)"
                                 R"("b":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})",
                                 "xy");
  const auto parsed = detail::Safetensors::from_bytes(std::as_bytes(std::span(file)));
  EXPECT_THAT(parsed.vector<std::uint8_t>("a"), ::testing::ElementsAre('y'));
}

TEST_F(Limits, AnEndlessRowIsRefusedInBoundedMemory) {
  const auto numbers = [](const Path& path) { DataTable::read(path); };
  const auto text = [](const Path& path) { CsvTable::read(path); };
  EXPECT_THAT(refusal(numbers, bomb("a,b\n", 4000)), HasSubstr("line 2 is not UTF-8"));
  EXPECT_THAT(refusal(text, bomb("a,b\n", 4000, 'x'), "data", 256), HasSubstr("line 2 is longer"));
  EXPECT_THAT(refusal(numbers, bomb("a,b\n1,2\n1,\"", 4000, '\n'), "data", 512),
              HasSubstr("line 3 is not closed"));
  EXPECT_THAT(refusal(text, bomb("a", 8, ',')), HasSubstr("more than 1048576 fields"));
  EXPECT_THAT(refusal(numbers, bomb("a", 8, ','), "data", 256),
              HasSubstr("more than 1048576 fields"));
}

}  // namespace
}  // namespace cpn::test

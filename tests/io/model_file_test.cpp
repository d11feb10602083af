#include <gmock/gmock.h>

#include <cmath>

#include "cpn/network.hpp"
#include "files.hpp"
#include "io/safetensors.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using detail::as_text;
using detail::Safetensors;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

std::filesystem::path fixture(const std::string& name) {
  return std::filesystem::path(CPN_FIXTURES) / ("v1-" + name + ".safetensors");
}

std::string error_of(const std::string& bytes) {
  return file_error([&] { Network::from_bytes(std::as_bytes(std::span(bytes))); });
}

/// The error for a fixture that `change` has altered, under a checksum that matches again.
std::string error_after(const std::string& name, const std::function<void(Safetensors&)>& change) {
  Safetensors file = Safetensors::load(fixture(name));
  change(file);
  return file_error([&] { Network::from_bytes(file.to_bytes()); });
}

std::string error_with(const std::string& name, const std::string& key, const std::string& text) {
  return error_after(name, [&](Safetensors& file) { file.metadata[key] = text; });
}

std::string error_with(const std::string& name, const std::string& key,
                       const Matrix<float>& values) {
  return error_after(name, [&](Safetensors& file) { file.add(key, values.view()); });
}

template <class T>
std::string error_with_list(const std::string& name, const std::string& key,
                            const std::vector<T>& values) {
  return error_after(name, [&](Safetensors& file) { file.add(key, values); });
}

class ModelFiles : public ::testing::Test {
 protected:
  void expect_round_trip(const Network& network) {
    network.save(folder / "model");
    const Network loaded = Network::load(folder / "model");
    EXPECT_TRUE(same_bits(loaded, network));
    EXPECT_EQ(as_text(loaded.to_bytes()), content_of(folder / "model"));
    EXPECT_TRUE(same_bits(Network::from_bytes(network.to_bytes()), network));
  }

  Context context{{.device = "reference"}};
  TempFolder folder;
};

TEST_F(ModelFiles, EveryKindOfNetworkComesBackBitForBit) {
  for (int kind = 0; kind < kDataKinds; ++kind) {
    for (const auto activation : {Activation::euclidean, Activation::cosine, Activation::dot}) {
      SCOPED_TRACE(std::string(name_of(Data(kind))) + " " + std::string(name_of(activation)));
      const Matrix<float> x = make_data(Data(kind), 6, 1 + kind * kind * kind, kind);
      const Matrix<float> y = gaussian(6, 3, kind);
      const Matrix<std::int64_t> labels = {{7}, {-1}, {INT64_MAX}, {7}, {0}, {0}};
      expect_round_trip(Network::store(context, x, {}, {.activation = activation}));
      expect_round_trip(Network::store(context, x, Labels{labels}, {.activation = activation}));

      Network full =
          Network::store(context, x, y, {.activation = activation, .full = true, .balance = 0.3F});
      full.set_thresholds(std::vector<float>{0.5F, kNaN, 0, kInfinity, 1, 2});
      full.remove(std::vector{0, 4});
      expect_round_trip(full);

      // Only a recall from both halves shows their scales.
      Matrix<float> before(6, 3);
      Matrix<float> after(6, 3);
      const Network loaded = Network::from_bytes(full.to_bytes());
      full.recall_into(context, {x, y}, {.scores = before}, {.k = 3});
      loaded.recall_into(context, {x, y}, {.scores = after}, {.k = 3});
      EXPECT_TRUE(same_bits(after, before));
    }
  }
}

TEST_F(ModelFiles, AnEmptyNetworkComesBackAndGrows) {
  const Network empty =
      Network::store(context, Matrix<float>(0, 2), Matrix<float>(0, 1), {.full = true});
  expect_round_trip(empty);
  Network loaded = Network::from_bytes(empty.to_bytes());
  EXPECT_EQ(loaded.add(context, Matrix<float>{{1, 2}}, Matrix<float>{{3}}), 0);
}

TEST_F(ModelFiles, VersionOneFilesStillOpen) {
  const Matrix<float> near_last = {{0.25F, 1.75F}};
  const auto recall = [&](const std::string& name) {
    return Network::load(fixture(name)).recall(context, near_last);
  };
  // Each stores x = (1, 0), (3, 4), (0, 2).
  EXPECT_THAT(recall("auto").values(), ElementsAre(0, 2));
  EXPECT_THAT(recall("cosine").values(), ElementsAre(0, 2));
  EXPECT_THAT(recall("dot").values(), ElementsAre(20));

  EXPECT_THAT(recall("map").values(), ElementsAre(30));
  EXPECT_EQ(Network::load(fixture("map")).map(), (Map{3, 1, Topology::rectangular, true}));

  const Network labelled = Network::load(fixture("labels"));
  EXPECT_THAT(labelled.classes(), ElementsAre(-5, 7));
  EXPECT_THAT(labelled.classify(context, near_last), ElementsAre(1));
  EXPECT_THAT(labelled.thresholds(), ElementsAre(0.25F, IsNan(), 4));
  EXPECT_THAT(labelled.wins(), ElementsAre(1, 1, 1));

  const Network full = Network::load(fixture("full"));
  EXPECT_EQ(full.balance(), 0.25F);
  EXPECT_TRUE(full.removed(1));
  EXPECT_THAT(full.recall_reverse(context, Matrix<float>{{21}}).values(), ElementsAre(0, 2));
}

TEST_F(ModelFiles, VersionOneIsWrittenAsItAlwaysWas) {
  for (const char* name : {"auto", "cosine", "dot", "labels", "full", "map"}) {
    EXPECT_EQ(as_text(Network::load(fixture(name)).to_bytes()), content_of(fixture(name))) << name;
  }
}

TEST_F(ModelFiles, EveryFlippedBitAndEveryTruncationIsRefused) {
  const std::string whole = content_of(fixture("labels"));
  ASSERT_EQ(error_of(whole), "");
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_THAT(error_of(whole.substr(0, at)), HasSubstr(at > 8 ? "truncated" : "cannot read"));
    for (int bit = 0; bit < 8; ++bit) {
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] ^ 1 << bit);
      EXPECT_NE(error_of(changed), "") << "byte " << at << ", bit " << bit;
    }
  }
  EXPECT_THAT(error_of(whole + " "), HasSubstr("1 bytes follow"));
}

TEST_F(ModelFiles, ClaimsBeyondTheFileAreRefusedBeforeAllocating) {
  const auto claiming = [](const std::string& shape, const std::string& end) {
    std::string header = R"({"__metadata__":{"checksum":"xxh3-64:0000000000000000"},)"
                         R"("instar":{"dtype":"F32","shape":)" +
                         shape + R"(,"data_offsets":[0,)" + end + "]}}";
    header.resize(256, ' ');
    return std::string("\0\1\0\0\0\0\0\0", 8) + header;
  };
  EXPECT_THAT(error_of(claiming("[1000000000,1000000]", "4000000000000000")),
              HasSubstr("needs 4000000000000000 bytes"));
  EXPECT_THAT(error_of(claiming("[4294967296,4294967296]", "0")), HasSubstr("disagree"));
  EXPECT_THAT(error_with("auto", "instar", Matrix<float>(1000000000, 0)), HasSubstr("impossible"));
}

TEST_F(ModelFiles, OtherFilesAndVersionsAreNamed) {
  EXPECT_THAT(file_error([&] { Network::load(folder.write("table.csv", "a,b\n1,2\n3,4\n")); }),
              AllOf(HasSubstr("table.csv"), HasSubstr("not a safetensors file")));
  EXPECT_THAT(error_of(std::string("\2\0\0\0\0\0\0\0{}", 10)), HasSubstr("no cpn checksum"));
  EXPECT_THAT(error_with("auto", "format", "cpn-checkpoint"), HasSubstr("cpn-checkpoint"));
  EXPECT_THAT(error_with("auto", "format_version", "2"),
              AllOf(HasSubstr("version 2"), HasSubstr("newer")));
}

TEST_F(ModelFiles, BrokenInvariantsAreRefusedUnderAGoodChecksum) {
  using Rows = Matrix<float>;
  EXPECT_THAT(error_with("auto", "instar", Rows{{1, 0}, {3, kNaN}, {0, 2}}),
              HasSubstr("nan at row 1, column 1"));
  EXPECT_THAT(error_with("auto", "instar", Rows(3, 2, 1e20F)), HasSubstr("1e+20"));
  EXPECT_THAT(error_with("cosine", "instar", Rows{{1, 0}, {0, 1}, {0, 1.001F}}),
              HasSubstr("row 2 of its tensor 'instar' has length"));
  EXPECT_THAT(error_with("cosine", "outstar", Rows(3, 1)), HasSubstr("differ in width"));
  EXPECT_THAT(error_with("dot", "outstar", Rows(3, 1, kInfinity)), HasSubstr("inf"));
  EXPECT_THAT(error_with("dot", "outstar", Rows(2, 1)), HasSubstr("2 rows for 3 units"));
  EXPECT_THAT(error_with("full", "reverse_instar", Rows(3, 2)), HasSubstr("halves disagree"));
  EXPECT_THAT(error_with("full", "reverse_outstar", Rows(3, 1)), HasSubstr("halves disagree"));
  EXPECT_THAT(error_with("full", "balance", "1"), HasSubstr("balance is 1"));
  EXPECT_THAT(error_with("full", "x_scale", "0"), HasSubstr("scale 0"));
  EXPECT_THAT(error_with("full", "y_scale", "1e30"), HasSubstr("scale 1e+30"));
  EXPECT_THAT(error_with("full", "y_scale", "one"), HasSubstr("not a number"));
  EXPECT_THAT(error_with("auto", "activation", "manhattan"), HasSubstr("manhattan"));
  EXPECT_THAT(error_with("auto", "autoassociative", "false"), HasSubstr("no tensor 'outstar'"));
  EXPECT_THAT(error_with("auto", "full", "1"), HasSubstr("neither true nor false"));
  EXPECT_THAT(error_with_list<float>("auto", "ceilings", {1, kNaN, 1}), HasSubstr("unit 1"));
  EXPECT_THAT(error_with_list<std::int64_t>("labels", "classes", {7, 7}), HasSubstr("7 twice"));
  EXPECT_THAT(error_with_list<std::int64_t>("auto", "wins", {1, -1, 1}), HasSubstr("negative"));
  EXPECT_THAT(error_with_list<std::int32_t>("auto", "wins", {1, 1, 1}),
              HasSubstr("is I32 [3] and should be I64 [3]"));
}

}  // namespace
}  // namespace cpn::test

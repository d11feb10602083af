#include <gmock/gmock.h>

#include <thread>

#include "cpn/cpn.h"
#include "cpn/cpn.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <class T>
cpn_view view_of(const Matrix<T>& values) {
  const int dtype = std::is_integral_v<T> ? CPN_INT32 : CPN_FLOAT32;
  return cpn_host_view(values.data(), dtype, values.rows(), values.cols());
}

#define EXPECT_OK(call) EXPECT_EQ(call, CPN_OK) << cpn_last_error()
#define EXPECT_FAILS(call, status, text) \
  EXPECT_EQ(call, status);               \
  EXPECT_THAT(cpn_last_error(), HasSubstr(text))

class CApi : public ::testing::Test {
 protected:
  CApi() { open({}); }
  ~CApi() override {
    cpn_network_destroy(network);
    cpn_context_destroy(context);
  }

  void open(cpn_context_options options) {
    cpn_context_destroy(context);
    options.device = "cpu";
    EXPECT_OK(cpn_context_create(&options, &context));
  }

  /// The C network, by way of its file.
  Network saved() const {
    EXPECT_OK(cpn_save(network, (folder / "model").c_str()));
    return Network::load(folder / "model");
  }

  const Matrix<float> x = gaussian(90, 5, 1);
  const Matrix<float> y = gaussian(90, 3, 2);
  cpn_pairs pairs = {view_of(x), view_of(y), false};
  TempFolder folder;
  Context cpp{{.device = "cpu"}};
  cpn_context* context = nullptr;
  cpn_network* network = nullptr;
};

TEST_F(CApi, StoreAndRecallGiveTheBitsOfCpp) {
  const cpn_store_options options = {CPN_COSINE, CPN_MISSING_MASK, 0.25F, true};
  EXPECT_OK(cpn_store(context, &pairs, &options, &network));
  const Network expected =
      Network::store(cpp, x, y, {Activation::cosine, Missing::mask, true, 0.25F});
  EXPECT_TRUE(same_bits(saved(), expected));

  const Matrix<float> cue_x = with_gaps(gaussian(20, 5, 3), 0.2, 4);
  const Matrix<float> cue_y = gaussian(20, 3, 5);
  struct All {
    Winners winners = {{20, 2}, {20, 2}};
    Matrix<float> y = {20, 3};
    Matrix<float> x = {20, 5};
  } got, want;
  const cpn_cue cue = {view_of(cue_x), view_of(cue_y)};
  const cpn_results results = {view_of(got.winners.units), view_of(got.winners.scores),
                               view_of(got.y), view_of(got.x)};
  const cpn_recall_options how = {2, CPN_BLEND_BARYCENTRIC, CPN_MISSING_MASK};
  EXPECT_OK(cpn_recall(network, context, &cue, &results, &how));
  expected.recall_into(cpp, {cue_x, cue_y},
                       {want.winners.units, want.winners.scores, want.y, want.x},
                       {2, Blend::barycentric, Missing::mask});
  EXPECT_TRUE(same_bits(got.winners, want.winners));
  EXPECT_TRUE(same_bits(got.y, want.y));
  EXPECT_TRUE(same_bits(got.x, want.x));
}

TEST_F(CApi, DefaultTrainingIsThatOfCpp) {
  const cpn_train_options options = cpn_default_train_options();
  EXPECT_OK(cpn_train(context, &pairs, &options, &network));
  EXPECT_TRUE(same_bits(saved(), Network::train(cpp, x, y)));
}

TEST_F(CApi, OnlineTrainingTakesEveryRateAndCanBeStopped) {
  cpn_train_options options = cpn_default_train_options();
  options.units = 7;
  options.rule = CPN_RULE_ONLINE;
  options.init = CPN_START_ROWS;
  options.seed = 9;
  options.full = options.together = true;
  options.alpha = "linear:0.5:0.1";
  options.beta = "0.2";
  options.alpha_y = "0.3";
  options.beta_x = "0.4";
  options.conscience = 2;
  std::vector<std::int64_t> numbers;
  options.user = &numbers;
  options.on_epoch = [](const cpn_epoch* epoch, void* user) {
    static_cast<decltype(numbers)*>(user)->push_back(epoch->number);
    return epoch->number < 2;
  };
  EXPECT_OK(cpn_train(context, &pairs, &options, &network));

  EXPECT_THAT(numbers, ElementsAre(1, 2));
  const TrainOptions same = {.units = 7,
                             .rule = Rule::online,
                             .init = Start::rows,
                             .seed = 9,
                             .full = true,
                             .alpha = {Decay::linear, 0.5, 0.1},
                             .beta = 0.2,
                             .alpha_y = 0.3,
                             .beta_x = 0.4,
                             .together = true,
                             .conscience = 2,
                             .on_epoch = [](const Epoch& epoch) { return epoch.number < 2; }};
  EXPECT_TRUE(same_bits(saved(), Network::train(cpp, x, y, same)));
}

TEST_F(CApi, ChangesAreThoseOfCpp) {
  EXPECT_OK(cpn_store(context, &pairs, nullptr, &network));
  Network expected = Network::store(cpp, x, y);
  const Matrix<float> new_x = gaussian(2, 5, 3);
  const Matrix<float> new_y = gaussian(2, 3, 4);
  const cpn_pairs more = {view_of(new_x), view_of(new_y), false};
  const std::int32_t units[] = {4, 1};
  const float threshold[] = {9};

  EXPECT_OK(cpn_add(network, context, &more, CPN_MISSING_ERROR));
  EXPECT_OK(cpn_replace(network, context, units, &more, CPN_MISSING_ERROR));
  EXPECT_OK(cpn_remove(network, units, 1));
  EXPECT_OK(cpn_partial_fit(network, context, &pairs, CPN_MISSING_ERROR));
  EXPECT_OK(cpn_set_thresholds(network, threshold, 1));
  expected.add(cpp, new_x, new_y);
  expected.replace(cpp, units, new_x, new_y);
  expected.remove({units, 1});
  expected.partial_fit(cpp, x, y);
  expected.set_thresholds(threshold);
  EXPECT_TRUE(same_bits(saved(), expected));

  cpn_network_info info;
  EXPECT_OK(cpn_describe(network, &info));
  EXPECT_THAT((std::array{info.units, info.live_units, info.inputs, info.outputs}),
              ElementsAre(92, 91, 5, 3));
  const auto* weights = static_cast<const float*>(info.outstar.data);
  EXPECT_TRUE(same_bits({weights, 92, 3, info.outstar.row_stride, 1}, expected.outstar()));
}

TEST_F(CApi, ClassifiesStridedRowsOfAnyType) {
  const double columns[] = {0, 10, 0, /**/ 0, 0, 10};
  const Matrix<std::int32_t> labels = {{30}, {10}, {20}};
  pairs = {{columns, 3, 2, 1, 3, CPN_FLOAT64, CPN_HOST}, view_of(labels), true};
  EXPECT_OK(cpn_store(context, &pairs, nullptr, &network));

  const std::uint8_t queries[] = {1, 9, /**/ 1, 1};
  const cpn_view view = cpn_host_view(queries, CPN_UINT8, 2, 2);
  std::int32_t found[2];
  cpn_network_info info;
  EXPECT_OK(cpn_classify(network, context, &view, found, nullptr));
  EXPECT_OK(cpn_describe(network, &info));
  EXPECT_THAT((std::array{info.classes[found[0]], info.classes[found[1]]}), ElementsAre(20, 30));
}

TEST_F(CApi, EachKindOfFailureHasItsStatusAndText) {
  cpn_context_options options = {};
  options.device = "cuda:99";
  cpn_context* absent = context;
  EXPECT_EQ(cpn_context_create(&options, &absent), CPN_DEVICE_ERROR);
  EXPECT_EQ(absent, nullptr);
  EXPECT_FAILS(cpn_load((folder / "absent").c_str(), &network), CPN_FILE_ERROR, "absent");

  pairs.y.rows = 89;
  EXPECT_FAILS(cpn_store(context, &pairs, nullptr, &network), CPN_INVALID_ARGUMENT, "89");
  EXPECT_EQ(network, nullptr);
  std::thread([] { EXPECT_STREQ(cpn_last_error(), ""); }).join();
}

TEST_F(CApi, RefusesWhatOnlyCCanExpress) {
  constexpr cpn_status kBad = CPN_INVALID_ARGUMENT;
  EXPECT_FAILS(cpn_store(nullptr, &pairs, nullptr, &network), kBad, "context is null");
  EXPECT_FAILS(cpn_store(context, nullptr, nullptr, &network), kBad, "pairs is null");
  EXPECT_FAILS(cpn_store(context, &pairs, nullptr, nullptr), kBad, "network is null");
  EXPECT_FAILS(cpn_load(nullptr, &network), kBad, "path is null");
  cpn_store_options options = cpn_default_store_options();
  options.activation = 256;
  EXPECT_FAILS(cpn_store(context, &pairs, &options, &network), kBad, "activation is 256");

  EXPECT_OK(cpn_store(context, &pairs, nullptr, &network));
  EXPECT_FAILS(cpn_remove(network, nullptr, 1), kBad, "units is null");
  EXPECT_FAILS(cpn_set_thresholds(network, x.data(), -1), kBad, "-1");
  const Matrix<float> floats(90, 1);
  cpn_cue cue = {view_of(x), {}};
  cpn_results results = {view_of(floats), {}, {}, {}};
  EXPECT_FAILS(cpn_recall(network, context, &cue, &results, nullptr), kBad, "CPN_INT32");
  results = {{}, view_of(floats), {}, {}};
  cue.x.dtype = -1;
  EXPECT_FAILS(cpn_recall(network, context, &cue, &results, nullptr), kBad, "dtype is -1");
}

TEST_F(CApi, ProgressCanCancel) {
  cpn_context_options options = {};
  options.threads = 1;
  options.progress = [](std::int64_t, std::int64_t, void*) { return false; };
  open(options);
  EXPECT_OK(cpn_store(context, &pairs, nullptr, &network));

  constexpr std::int64_t kRows = 1 << 24;  // All the same row, and all written to one place.
  std::int32_t unit = 0;
  const cpn_cue cue = {{x.data(), kRows, 5, 0, 1, CPN_FLOAT32, CPN_HOST}, {}};
  const cpn_results results = {{&unit, kRows, 1, 0, 1, CPN_INT32, CPN_HOST}, {}, {}, {}};
  EXPECT_FAILS(cpn_recall(network, context, &cue, &results, nullptr), CPN_CANCELLED, "cancelled");
}

}  // namespace
}  // namespace cpn::test

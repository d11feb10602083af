// Each allocation of a call fails in turn. The call must throw, and leave its objects as they were.
#include <atomic>
#include <cerrno>

#include "cpn/ccn.hpp"
#include "cpn/cpn.h"
#include "cpn/cpn.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"

namespace {

std::atomic<std::int64_t> allocations_left = -1;
std::atomic<std::size_t> smallest_counted = 0;

bool refuses(std::size_t bytes) {
  return bytes >= smallest_counted && allocations_left >= 0 && allocations_left-- == 0;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker sets these names.
extern "C" {
void* __real__Znwm(std::size_t bytes);
int __real_posix_memalign(void** memory, std::size_t alignment, std::size_t bytes);

void* __wrap__Znwm(std::size_t bytes) {
  if (refuses(bytes)) throw std::bad_alloc();
  return __real__Znwm(bytes);
}
int __wrap_posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) {
  return refuses(bytes) ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace cpn::test {
namespace {

/// Whether `call` gets through although its allocation number `index` would fail.
template <class Call>
bool survives(std::int64_t index, Call call) {
  allocations_left = index;
  bool finished = true;
  try {
    call();
  } catch (const std::bad_alloc&) {
    finished = false;
  }
  allocations_left = -1;
  return finished;
}

/// For each failure, checks that `change` leaves a copy of `model` as it was, and that the same
/// copy and context then take the change as if nothing had happened.
///
/// @param use what the model answers, as something that compares
template <class Model, class Change, class Use>
void expect_all_or_nothing(const Model& model, Change change, Use use, int threads = 1) {
  Context calm({.device = "cpu"});
  Model wanted = model;
  change(wanted, calm);
  std::int64_t failures = 0;
  for (;; ++failures) {
    SCOPED_TRACE(testing::Message() << "allocation " << failures);
    Context context({.device = "cpu", .threads = threads, .search = Search::screen});
    Model copy = model;
    use(copy, calm);
    if (survives(failures, [&] { change(copy, context); })) break;
    ASSERT_EQ(copy.to_bytes(), model.to_bytes());
    ASSERT_EQ(use(copy, context), use(model, calm));
    change(copy, context);
    ASSERT_EQ(copy.to_bytes(), wanted.to_bytes());
    ASSERT_EQ(use(copy, context), use(wanted, calm));
  }
  EXPECT_GT(failures, 0);
}

class Allocations : public ::testing::Test {
 protected:
  template <class Change>
  void expect_safe(const Network& network, Change change, int threads = 1) {
    const auto use = [&](const Network& net, Context& on) {
      const Matrix<float> found = net.recall(on, more, {.k = 3});
      return std::vector(found.values().begin(), found.values().end());
    };
    expect_all_or_nothing(network, change, use, threads);
  }

  Context context{{.device = "cpu"}};
  Matrix<float> x = gaussian(60, 20, 1);
  Matrix<float> y = gaussian(60, 2, 2);
  Matrix<float> more = gaussian(70, 20, 3);
  Matrix<float> more_y = gaussian(70, 2, 4);
};

TEST_F(Allocations, AFailedEditLeavesTheNetworkAsItWas) {
  const std::vector<std::int32_t> units = {3, 1};
  for (const bool full : {false, true}) {
    const Network net = Network::store(context, x, y, {.full = full});
    expect_safe(net, [&](Network& n, Context& on) { n.add(on, more, more_y); });
    expect_safe(net, [&](Network& n, Context& on) { n.partial_fit(on, more, more_y); });
    expect_safe(net, [&](Network& n, Context& on) {
      n.replace(on, units, more.view().slice(0, 2), more_y.view().slice(0, 2));
    });
  }
  const Matrix<int> labels(60, 1);
  const Matrix<int> new_label = {{5}};
  expect_safe(Network::store(context, x, Labels{labels}), [&](Network& n, Context& on) {
    n.add(on, more.view().slice(0, 1), Labels{new_label});
  });
}

TEST_F(Allocations, AFailedRecallLeavesTheNetworkAndContextUsable) {
  const Matrix<float> many = with_gaps(gaussian(600, 20, 5), 0.02, 6);
  const Network net = Network::store(context, gaussian(300, 20, 7));
  for (const int threads : {1, 3}) {
    const auto recall = [&](Network& n, Context& on) {
      n = Network(n);  // So that the screen's copy has to be built too.
      n.recall(on, many, {.k = 5, .blend = Blend::barycentric, .missing = Missing::mask});
    };
    expect_safe(net, recall, threads);
  }
}

TEST_F(Allocations, AFailedTrainingLeavesTheContextUsable) {
  const Network old = Network::store(context, x, y);
  for (const TrainOptions& options : {TrainOptions{.units = 8, .epochs = 2},
                                      {.units = 8, .rule = Rule::online, .epochs = 1},
                                      {.units = 8, .rule = Rule::minibatch, .epochs = 1},
                                      {.epochs = 2, .map = {3, 2}}}) {
    expect_safe(old, [&](Network& n, Context& on) { n = Network::train(on, x, y, options); });
  }
}

TEST_F(Allocations, AFailedLoadThrows) {
  const std::vector<std::byte> bytes = Network::store(context, gaussian(900, 20, 1)).to_bytes();
  smallest_counted = 1024;  // The JSON library allocates a little in its destructors.
  expect_safe(Network::store(context, x),
              [&](Network& n, Context&) { n = Network::from_bytes(bytes); });
  smallest_counted = 0;
}

TEST_F(Allocations, AFailedChangeLeavesARecordMemoryAsItWas) {
  std::vector<std::string> words(120);
  for (int i = 0; i < 120; ++i) words[i] = "a word too long to be inline " + std::to_string(i % 50);
  const std::vector<ccn::Field> fields(words.begin(), words.end());
  const ccn::Fields records(fields.data(), 40, 3);
  ccn::RecordMemory memory({.zones = 3});
  memory.store(context, records.slice(0, 10));
  const auto use = [&](const ccn::RecordMemory& m, Context& on) {
    return m.find(on, records).neurons;
  };
  expect_all_or_nothing(
      memory, [&](auto& m, Context& on) { m.store(on, records); }, use);
  expect_all_or_nothing(
      memory, [&](auto& m, Context&) { m.remove(records.slice(2, 5)); }, use);
}

TEST_F(Allocations, AFailedChangeLeavesANeuronMemoryAsItWas) {
  Random random(1);
  Matrix<float> rows(40, 3);
  for (float& value : rows.values()) value = static_cast<float>(random.uniform());
  ccn::NeuronMemory memory({.zones = 3});
  memory.store(context, {rows.view().slice(0, 10)});
  const auto use = [&](const ccn::NeuronMemory& m, Context& on) {
    return m.find(on, {rows}).neurons;
  };
  expect_all_or_nothing(
      memory, [&](auto& m, Context& on) { m.store(on, {rows}); }, use);
}

TEST_F(Allocations, CGetsAStatus) {
  cpn_context* handle = nullptr;
  ASSERT_EQ(cpn_context_create(nullptr, &handle), CPN_OK);
  const cpn_pairs pairs = {
      .x = cpn_host_view(x.row(0), CPN_FLOAT32, 60, 20), .y = {}, .labels = false};
  cpn_network* network = nullptr;
  cpn_status status = CPN_OK;
  EXPECT_TRUE(survives(0, [&] { status = cpn_store(handle, &pairs, nullptr, &network); }));
  EXPECT_EQ(status, CPN_OUT_OF_MEMORY);
  EXPECT_EQ(network, nullptr);
  cpn_context_destroy(handle);
}

}  // namespace
}  // namespace cpn::test

// Awkward input, of the kinds that users of similar tools have met.
#include <sys/mman.h>

#include <bit>
#include <cfloat>
#include <map>

#include "oracle.hpp"

namespace cpn::test {
namespace {

class Faults : public BackendTest {
 protected:
  /// Checks the winners under each way of searching.
  static void expect_winners(const Network& net, InputView x, const Winners& expected) {
    for (const Search search : kSearches) {
      Context searching = make_context({.search = search});
      EXPECT_TRUE(same_bits(net.winners(searching, x, {.k = expected.units.cols()}), expected))
          << "search " << name_of(search);
    }
  }
};
CPN_TEST_ON_ALL_BACKENDS(Faults);

TEST_P(Faults, NearbyLargeValuesDoNotCancel) {
  expect_winners(Network::store(context(), column({10002, 10001, 10000})), column({10000}),
                 {{{2, 1, 0}}, {{0, 1, 4}}});
}

TEST_P(Faults, TheBatchSizeDoesNotChangeTheAnswer) {
  const Network net = Network::store(context(), column({10002, 10001, 10000}));
  const std::int64_t rows = 200'000;
  const Answer alone = answer(net, context(), column({10000.25F}), {.k = 3});
  const Answer all = answer(net, context(), Floats(rows, 1, 10000.25F), {.k = 3});
  EXPECT_TRUE(same_bits(all.winners.units, {alone.winners.units.data(), rows, 3, 0, 1}));
  EXPECT_TRUE(same_bits(all.winners.scores, {alone.winners.scores.data(), rows, 3, 0, 1}));
  EXPECT_TRUE(same_bits(all.y, {alone.y.data(), rows, 1, 0, 1}));
}

TEST_P(Faults, EveryRowFindsItselfAtExactlyZero) {
  Floats x = scaled(gaussian(52, 32, 1), 0.01F);
  for (float& value : x.values().last(2 * 32)) value += 1000;
  Winners expected = {Units(52, 1), Floats(52, 1)};
  std::iota(expected.units.data(), expected.units.data() + 52, 0);
  expect_winners(Network::store(context(), x), x, expected);
}

TEST_P(Faults, TiesGoToTheLowerUnit) {
  const Floats w(300, 16, 1);
  const Floats x(1, 16, 3);
  for (const auto& [activation, score] : {std::pair{Activation::euclidean, 64.0F},
                                          {Activation::cosine, 1.0F},
                                          {Activation::dot, 48.0F}}) {
    expect_winners(Network::store(context(), w, {}, {.activation = activation}), x,
                   {{{0, 1, 2}}, Floats(1, 3, score)});
  }
}

TEST_P(Faults, PaddingNeverWins) {
  const Floats w = make_data(Data::offset, 5, 19, 1);
  for (const Activation activation : kActivations) {
    const Floats x = scaled(make_data(Data::offset, 2, 19, 2), -1);
    for (const int k : {1, 3, 5}) {
      expect_winners(Network::store(context(), w, {}, {.activation = activation}), x,
                     oracle::winners(activation, w, x, k));
    }
  }
}

TEST_P(Faults, TooManyWinnersOrNoUnitsIsAnErrorButNoRowsIsNot) {
  const Network net = Network::store(context(), identity(3), column({1, 2, 3}));
  EXPECT_REFUSED(net.winners(context(), identity(3), {.k = 6}), "6", "3");
  EXPECT_REFUSED(net.winners(context(), identity(3), {.k = 0}), "k");
  EXPECT_REFUSED(net.winners(context(), identity(3), {.k = -1}), "k");
  EXPECT_REFUSED(net.winners(context(), identity(3), {.k = 1LL << 40}), "k");
  EXPECT_REFUSED(Network::store(context(), Floats(0, 3)).recall(context(), identity(3)), "empty");
  EXPECT_TRUE(
      same_bits(net.winners(context(), Floats(0, 3), {.k = 2}), {Units(0, 2), Floats(0, 2)}));
  EXPECT_TRUE(same_bits(net.recall(context(), Floats(0, 3)), Floats(0, 1)));
}

TEST_P(Faults, ABadShapeIsRefusedWithNothingWritten) {
  const Network net = Network::store(context(), gaussian(4, 3, 1), gaussian(4, 2, 2));
  const Floats x = gaussian(5, 3, 3);
  Units units(5, 1, 77);
  Floats wide(5, 9, 77);
  Floats tall(6, 2, 77);
  EXPECT_REFUSED(net.recall_into(context(), {.x = gaussian(5, 7, 1)}, {.units = units}), "7", "3");
  EXPECT_REFUSED(net.recall_into(context(), {.x = x}, {.units = units, .y = wide}), "9", "2");
  EXPECT_REFUSED(net.recall_into(context(), {.x = x}, {.units = units, .y = tall}), "6", "5");
  EXPECT_REFUSED(net.recall_into(context(), {.x = x}, {.units = units, .scores = wide}), "scores");
  EXPECT_REFUSED(net.recall_into(context(), {.x = x}, {.units = units}, {.k = 2}), "units");
  EXPECT_REFUSED(net.recall_into(context(), {}, {.units = units}), "x");
  EXPECT_REFUSED(net.recall(context(), MatrixView<const float>(nullptr, 5, 3)), "x");
  EXPECT_REFUSED(net.recall(context(), MatrixView<const float>(x.data(), -5, 3)), "-5");
  EXPECT_EQ(units, Units(5, 1, 77));
  EXPECT_EQ(wide, Floats(5, 9, 77));
  EXPECT_REFUSED(Network::store(context(), x, tall), "5", "6");
  EXPECT_REFUSED(Network::store(context(), Floats(5, 0)), "column");
}

TEST_P(Faults, TheFirstBadValueIsNamedByRowAndColumn) {
  const Floats w = gaussian(200, 37, 1);
  const Network net = Network::store(context(), w);
  const std::int64_t rows = 3000;
  for (const float bad : {kNaN, kInfinity, -kInfinity, 1e20F}) {
    Floats x = gaussian(rows, 37, 2);
    x(141, 35) = x(141, 36) = x(142, 0) = x(rows - 1, 2) = bad;
    EXPECT_REFUSED(Network::store(context(), x), "row 141", "column 35");
    EXPECT_REFUSED(Network::train(context(), x, {}, {.units = 2}), "row 141", "column 35");
    for (const Search search : kSearches) {
      Context searching = make_context({.threads = 3, .search = search});
      EXPECT_REFUSED(net.recall(searching, x), "row 141", "column 35");
      if (!std::isnan(bad)) {
        EXPECT_REFUSED(net.recall(searching, x, {.missing = Missing::mask}), "row 141",
                       "column 35");
      }
      EXPECT_TRUE(same_bits(net.recall(searching, w), w)) << "the context must stay usable";
    }
  }
  EXPECT_REFUSED(net.recall_into(context(), {.x = Floats(1, 37, kNaN), .first_row = 1LL << 40}, {}),
                 "row 1099511627776");
  EXPECT_REFUSED(Network::store(context(), column({1, 2}), column({1, kInfinity})), "y", "row 1");
  EXPECT_REFUSED(Network::store(context(), column<double>({1, 1e300})), "row 1", "column 0");
}

TEST_P(Faults, AnyScaleGetsTheRightWinnersOrARefusal) {
  const Floats w = gaussian(20, 5, 1);
  const Floats x = gaussian(6, 5, 2);
  for (const Activation activation : kActivations) {
    const Units expected = oracle::winners(activation, w, x, 3).units;
    for (int exponent = -125; exponent <= 125; ++exponent) {
      const float scale = std::ldexp(1.0F, exponent);
      try {
        const Network net = Network::store(context(), scaled(w, scale), {}, {activation});
        const Answer got = answer(net, context(), scaled(x, scale), {3, Blend::barycentric});
        EXPECT_TRUE(same_bits(got.winners.units, expected)) << name_of(activation) << exponent;
        EXPECT_TRUE(all_finite(got.y)) << name_of(activation) << exponent;
      } catch (const InvalidArgument& error) {
        EXPECT_TRUE(activation != Activation::cosine && std::abs(exponent) > 45) << error.what();
      }
    }
  }
}

TEST_P(Faults, ATinyScaleIsRefusedEvenBesideAnOutlier) {
  Floats x = scaled(gaussian(40, 3, 1), 1e-30F);
  for (const Rule rule : kRules) {
    for (const float scale : {1.0F, 1e10F}) {  // Distances of 0, and denormal ones.
      EXPECT_REFUSED(Network::train(context(), scaled(x, scale), {}, {.rule = rule, .epochs = 1}),
                     "underflow");
    }
  }
  x(0, 0) = 1;
  EXPECT_REFUSED(Network::store(context(), x).recall(context(), x), "row 1", "underflow");
}

TEST_P(Faults, TinyUnitsAmongOrdinaryOnesRefuseOnlyTheRowsThatTheyCannotRank) {
  const Network net = Network::store(context(), column({1, 2, 3e-30F, 1e-30F, 0}));
  EXPECT_REFUSED(net.winners(context(), column({2, 1e-30F})), "row 1", "underflow");
  EXPECT_EQ(net.winners(context(), column({2, 0})).units(0, 0), 1);
}

TEST_P(Faults, RoundingNoiseAroundZeroIsOrdinaryData) {
  const Floats sines = column({0, 1, 1.2e-16F, -1, -2.4e-16F});
  EXPECT_TRUE(same_bits(Network::store(context(), sines).recall(context(), sines), sines));
  EXPECT_TRUE(same_bits(Network::train(context(), sines).recall(context(), sines), sines));

  const Network tails =
      Network::store(context(), column({1e-40F, 0, 1, 2}), {}, {.activation = Activation::dot});
  expect_winners(tails, column({3}), {{{3, 2}}, {{6, 3}}});
}

TEST_P(Faults, InstarsMayDecayTowardsNullRows) {
  Floats x(120, 1);
  std::ranges::fill(x.values().last(60), 100.0F);
  const Floats start = column({1, 2, 3, 99, 100, 101});
  const Network net = Network::train(
      context(), x, {},
      {.rule = Rule::online, .epochs = 2, .initial_instar = start, .alpha = 0.9, .conscience = 2});
  const Winners found = net.winners(context(), x.view().slice(0, 1), {.k = 2});
  EXPECT_LT(found.scores(0, 1), 1e-32F) << "two units must have decayed";
}

TEST_P(Faults, ANetworkOfClassesCannotStartEmpty) {
  EXPECT_REFUSED(Network::store(context(), Floats(0, 2), Labels{Floats(0, 1)}), "to start from");
}

TEST_P(Faults, ARefusedEditLeavesTheNetworkAsItWas) {
  const Floats x = gaussian(4, 2, 1);
  const Floats good = gaussian(2, 2, 2);
  const Floats bad = {{1, 2}, {3, kNaN}};
  const Floats new_labels = column({8, 9});
  const Labels y = {new_labels};
  Network net = Network::store(context(), x, Labels{column({0, 1, 0, 1})});
  const Answer before = answer(net, context(), x, {.k = 3});
  const Network original = net;

  EXPECT_REFUSED(net.add(context(), bad, y), "row 1", "column 1");
  EXPECT_REFUSED(net.add(context(), good, Labels{column({8, 9.5F})}), "row 1");
  EXPECT_REFUSED(net.add(context(), good), "label");
  EXPECT_REFUSED(net.add(context(), gaussian(2, 5, 3), y), "5", "2");
  EXPECT_REFUSED(net.replace(context(), Numbers{0, 1}, bad, y), "row 1", "column 1");
  EXPECT_REFUSED(net.replace(context(), Numbers{0, 17}, good, y), "17");
  EXPECT_REFUSED(net.replace(context(), Numbers{0}, good, y), "1", "2");
  EXPECT_REFUSED(net.remove(Numbers{0, -6}), "-6");
  EXPECT_REFUSED(net.remove(Numbers{0, 4}), "4");
  EXPECT_REFUSED(net.removed(4), "4");
  EXPECT_REFUSED(net.partial_fit(context(), bad, y), "row 1", "column 1");
  EXPECT_REFUSED(net.partial_fit(context(), good, Labels{column({8, 9.5F})}), "row 1");
  EXPECT_TRUE(same_bits(net, original));
  EXPECT_TRUE(same_bits(answer(net, context(), x, {.k = 3}), before));
}

TEST_P(Faults, ANetworkCanBeGivenItsOwnWeights) {
  const Floats w = gaussian(50, 8, 1);
  Network net = Network::store(context(), w);
  net.add(context(), net.instar());
  EXPECT_TRUE(same_bits(net.instar().slice(50, 50), w));
  net.replace(context(), Numbers{1, 2}, net.instar().slice(0, 2));
  EXPECT_TRUE(same_bits(net.instar().slice(1, 2), w.view().slice(0, 2)));
}

/// Zeroed memory that takes up space only where it is written.
class LazyFloats {
 public:
  explicit LazyFloats(std::size_t count)
      : bytes_(count * sizeof(float)),
        memory_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {}
  LazyFloats(const LazyFloats&) = delete;
  LazyFloats& operator=(const LazyFloats&) = delete;
  ~LazyFloats() { munmap(memory_, bytes_); }

  float* data() const { return memory_ == MAP_FAILED ? nullptr : static_cast<float*>(memory_); }

 private:
  std::size_t bytes_;
  void* memory_;
};

TEST_P(Faults, OffsetsPassThirtyTwoBits) {
  constexpr std::int64_t kRows = 70;
  constexpr std::int64_t kStride = 1 << 26;
  const LazyFloats memory(kRows * kStride);
  if (memory.data() == nullptr) GTEST_SKIP() << "this system does not overcommit memory";
  const MatrixView<float> x(memory.data(), kRows, 20, kStride, 1);
  const MatrixView<float> y(memory.data() + 20, kRows, 20, kStride, 1);
  const Floats packed = gaussian(kRows, 20, 1);
  for (std::int64_t r = 0; r < kRows; ++r) std::copy_n(packed.row(r), 20, x.row(r));

  for (const Search search : kSearches) {
    Context searching = make_context({.search = search});
    Network::store(searching, x).recall_into(searching, {.x = x}, {.y = y});
    EXPECT_TRUE(same_bits(y, packed));
    y(kRows - 1, 0) = 0;
  }
  for (const Rule rule : kRules) {
    const TrainOptions options = {.units = 3, .rule = rule, .epochs = 1};
    EXPECT_TRUE(same_bits(Network::train(context(), x, {}, options),
                          Network::train(context(), packed, {}, options)));
  }
}

TEST_P(Faults, AnyWidthWorks) {
  for (const int dim : {1, 3, 17, 2047, 10000}) {
    const Floats w = gaussian(9, dim, 1);
    const Floats x = gaussian(2, dim, 2);
    for (const Activation activation : kActivations) {
      SCOPED_TRACE(testing::Message() << name_of(activation) << ", d = " << dim);
      expect_winners(Network::store(context(), w, {}, {.activation = activation}), x,
                     oracle::winners(activation, w, x, 3));
    }
  }
}

/// Random elements of any type, in any layout, beside their float32 copy.
struct TypedRows {
  std::vector<std::uint64_t> memory;
  InputView view;
  Floats copy;
};

template <class T>
void write_element(void* place, T value, float& copy) {
  *static_cast<T*>(place) = value;
  copy = static_cast<float>(value);
}

void write_random_element(DType dtype, Random& random, void* place, float& copy) {
  const std::uint64_t bits = random.bits();
  const auto fraction = static_cast<std::uint16_t>(bits & 127);
  switch (dtype) {
    case DType::float32: return write_element(place, float(random.normal()), copy);
    case DType::float64: return write_element(place, random.normal(), copy);
    case DType::int8: return write_element(place, std::int8_t(bits), copy);
    case DType::int16: return write_element(place, std::int16_t(bits), copy);
    case DType::int32: return write_element(place, std::int32_t(bits), copy);
    case DType::int64: return write_element(place, std::int64_t(bits) >> 8, copy);
    case DType::uint8: return write_element(place, std::uint8_t(bits), copy);
    case DType::uint16: return write_element(place, std::uint16_t(bits), copy);
    case DType::uint32: return write_element(place, std::uint32_t(bits), copy);
    case DType::uint64: return write_element(place, bits >> 8, copy);
    case DType::float16:  // Denormals.
      write_element(place, fraction, copy);
      copy *= 0x1p-24F;
      return;
    case DType::bfloat16:  // From -1 to -2.
      write_element(place, std::uint16_t(0xBF80 | fraction), copy);
      copy = -1 - float(fraction) / 128;
  }
}

TypedRows typed_rows(DType dtype, std::int64_t rows, std::int64_t cols, std::int64_t row_stride,
                     std::int64_t col_stride) {
  const std::int64_t reach = rows * std::abs(row_stride) + cols * std::abs(col_stride);
  TypedRows typed = {std::vector<std::uint64_t>(2 * reach, ~0ULL), {}, Floats(rows, cols)};
  std::byte* origin = reinterpret_cast<std::byte*>(typed.memory.data()) + reach * size_of(dtype);
  Random random(1);
  for (std::int64_t r = 0; r < rows; ++r) {
    for (std::int64_t c = 0; c < cols; ++c) {
      write_random_element(dtype, random,
                           origin + (r * row_stride + c * col_stride) * size_of(dtype),
                           typed.copy(r, c));
    }
  }
  typed.view = {origin, dtype, rows, cols, row_stride, col_stride};
  return typed;
}

TEST_P(Faults, AnyTypeAndLayoutActsAsItsFloat32Copy) {
  Context screen = make_context({.search = Search::screen});
  Context plain = reference();
  // Packed, sliced, transposed, every other column, and reversed.
  const std::pair<int, int> strides[] = {{35, 1}, {38, 1}, {1, 11}, {70, 2}, {-35, -1}};
  for (int type = 0; type <= static_cast<int>(DType::uint64); ++type) {
    for (int layout = 0; layout < 5; ++layout) {
      SCOPED_TRACE(testing::Message() << "type " << type << ", layout " << layout);
      const auto [row_stride, col_stride] = strides[layout];
      const TypedRows x = typed_rows(DType(type), 11, 35, row_stride, col_stride);
      const Activation activation = kActivations[(type + layout) % 3];
      const Network net = Network::store(plain, x.copy, x.copy, {activation});
      EXPECT_TRUE(same_bits(Network::store(context(), x.view, x.view, {activation}), net));
      const Answer expected = answer(net, plain, x.copy, {.k = 3});
      EXPECT_TRUE(same_bits(answer(net, context(), x.view, {.k = 3}), expected));
      EXPECT_TRUE(same_bits(answer(net, screen, x.view, {.k = 3}), expected));
      const TrainOptions options = {3, activation, kRules[type % 3], 2};
      EXPECT_TRUE(same_bits(Network::train(context(), x.view, x.view, options),
                            Network::train(plain, x.copy, x.copy, options)));
    }
  }
}

TEST_P(Faults, AMeanIsExactWithAnyNumberOfThreads) {
  Floats x(60'000, 1);
  for (std::int64_t r = 0; r < x.rows(); ++r) x(r, 0) = r % 3 == 1 ? 1 : 1e8F * float(1 - r % 3);
  for (const int threads : {1, 2, 7}) {
    Context threaded = make_context({.threads = threads});
    const Network net = Network::train(threaded, x, x, {.units = 1});
    EXPECT_EQ(net.instar()(0, 0), 1.0F / 3);
    EXPECT_EQ(net.outstar()(0, 0), 1.0F / 3);
  }
}

TEST_P(Faults, AMeanIsExactOverTheWholeRange) {
  constexpr float kFaint = 0x1p-149F;
  Floats y(1200, 3);
  for (std::int64_t r = 0; r < y.rows(); ++r) {
    y(r, 0) = FLT_MAX;
    y(r, 1) = r < 400 ? FLT_MAX : r < 800 ? 21 * kFaint : -FLT_MAX;
    y(r, 2) = r % 2 == 0 ? 2 * kFaint : -8 * kFaint;
  }
  const Network net = Network::train(context(), Floats(1200, 1), y, {.units = 1});
  EXPECT_TRUE(same_bits(net.outstar(), Floats{{FLT_MAX, 7 * kFaint, -3 * kFaint}}));
}

TEST_P(Faults, OneEpochIsEnoughToLearn) {
  Floats x = gaussian(100, 2, 1);
  Floats labels(100, 1);
  Numbers expected(100);
  for (int r = 50; r < 100; ++r) {
    x(r, 0) += 30;
    labels(r, 0) = 1;
    expected[r] = 1;
  }
  for (const Rule rule : kRules) {
    const Network tiny =
        Network::train(context(), identity(3), column({1, 2, 3}), {.rule = rule, .epochs = 1});
    EXPECT_TRUE(same_bits(tiny.recall(context(), identity(3)), column({1, 2, 3})));
    EXPECT_TRUE(all_finite(tiny.instar()));
    const TrainOptions options = {.units = 4, .rule = rule, .epochs = 1, .batch_size = 20};
    EXPECT_EQ(Network::train(context(), x, Labels{labels}, options).classify(context(), x),
              expected)
        << name_of(rule);
  }
}

TEST_P(Faults, MoreUnitsThanDistinctRowsLeavesNoneUnusable) {
  const Floats x = {{1, 0}, {0, 1}, {1, 0}, {-1, -1}};
  const Floats y = column({1, 2, 1, 3});
  for (const Rule rule : kRules) {
    for (const Start init : {Start::kmeans_plus_plus, Start::rows, Start::unit_vectors}) {
      SCOPED_TRACE(testing::Message() << name_of(rule) << ", " << name_of(init));
      const Network net =
          Network::train(context(), x, y, {.units = 10, .rule = rule, .epochs = 3, .init = init});
      EXPECT_TRUE(all_finite(net.instar()));
      EXPECT_TRUE(all_finite(net.outstar()));
      EXPECT_TRUE(same_bits(net.recall(context(), x), y));
      // A unit that had learned nothing would answer outside the range of y.
      const Floats anywhere = net.recall(context(), gaussian(30, 2, 1));
      EXPECT_GE(std::ranges::min(anywhere.values()), 1);
    }
  }
}

TEST_P(Faults, AConstantColumnOrHalfMakesNoNaN) {
  const Floats x = {{5, 0}, {5, 1}, {5, 2}};
  const Floats y(3, 1, 7);
  for (const Network& net : {Network::store(context(), x, y, {.full = true}),
                             Network::train(context(), x, y, {.full = true})}) {
    Floats recalled(3, 2);
    net.recall_into(context(), {x, y}, {.x = recalled});
    EXPECT_TRUE(same_bits(recalled, x));
  }
}

}  // namespace
}  // namespace cpn::test

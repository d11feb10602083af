// The CCN memories: cases to check by eye, agreement with the reference, files, CSV and C.
#include "cpn/ccn.h"

#include <gmock/gmock.h>

#include <set>

#include "../io/files.hpp"
#include "cpn/any_model.hpp"
#include "cpn/csv.hpp"
#include "io/safetensors.hpp"
#include "support/backends.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {
namespace {

using namespace ccn;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Floats = Matrix<float>;
using Table = Matrix<Field>;
using Numbers = std::vector<std::int32_t>;

const Table kPeople = {{"Sarah", "Female", "1"}, {"Mary", "Female", "2"}, {"John", "Male", "3"}};

class Ccn : public BackendTest {
 protected:
  RecordMemory people(const RecordOptions& options = {.zones = 3}) {
    RecordMemory memory(options);
    memory.store(context(), kPeople);
    return memory;
  }
};
CPN_TEST_ON(Ccn, (std::vector<BackendChoice>{{"reference"}, {"cpu"}, {"cuda"}}));

TEST_P(Ccn, OneZoneRecallsThePapersVector) {
  const Floats start = {{0.150F, 0.450F, 0.750F}};
  const Floats sarah = {{0.130F, 0.416F, 0.725F}};
  NeuronMemory memory({.zones = 3,
                       .centres = start,
                       .free = {0.05F, {0.20F, 0.15F, 0.15F}, 0.32F},
                       .trained = {0.01F, {0.1F}, 0.18F}});
  memory.store(context(), {sarah, Floats(1, 3, 0.2F)});

  // Clean; noisy; out of the band; heard, but too weak for the body; weak twice; too weak to hear.
  const Floats cues = {{0.130F, kNaN, kNaN}, {0.138F, kNaN, kNaN},   {0.145F, kNaN, kNaN},
                       {0.130F, kNaN, kNaN}, {0.130F, 0.416F, kNaN}, {0.130F, 0.416F, 0.725F}};
  const Floats amplitudes = {{0.2F, 0, 0},  {0.2F, 0, 0},    {0.2F, 0, 0},
                             {0.17F, 0, 0}, {0.1F, 0.1F, 0}, {0.09F, 0.09F, 0.09F}};
  EXPECT_THAT(memory.find(context(), {cues, amplitudes}).neurons, ElementsAre(0, 0, -1, -1, 0, -1));
  const Floats recalled = memory.recall(context(), {cues, amplitudes});
  EXPECT_TRUE(same_bits(recalled.view().slice(1, 1), sarah));
  EXPECT_TRUE(same_bits(recalled.view().slice(2, 1), Floats(1, 3, kNaN)));
}

TEST_P(Ccn, PriorityKeepsThreeVectorsWhereTheOlderRuleKeepsTwo) {
  const Floats starts = {{.1F, .2F, .1F, .1F}, {.1F, .2F, .1F, .1F}, {.2F, .2F, .1F, .1F}};
  const Floats rows = {{.1F, .2F, .1F, .1F}, {.2F, .2F, .1F, .1F}, {.2F, .1F, .2F, .1F}};
  NeuronMemory priority({.zones = 4, .centres = starts});
  EXPECT_THAT(priority.store(context(), {rows}).neurons, ElementsAre(0, 2, 1));
  EXPECT_TRUE(same_bits(priority.recall(context(), {rows}), rows));

  NeuronMemory older({.zones = 4, .centres = starts, .learners = Learners::every});
  EXPECT_THAT(older.store(context(), {rows.view().slice(0, 2)}).neurons, ElementsAre(0, 2));
  EXPECT_REFUSED(older.store(context(), {rows.view().slice(2, 1)}), "full", "3 neurons");
  EXPECT_THAT(older.find(context(), {rows}, Match::all).ties, ElementsAre(2, 1, 0));
}

TEST_P(Ccn, NeuronsThatStartAlikeHoldAsManyVectors) {
  Floats rows(256, 8);
  for (int i = 0; i < 256 * 8; ++i) rows.data()[i] = (i / 8 >> i % 8 & 1) != 0 ? 0.52F : 0.5F;
  NeuronMemory memory({.zones = 8, .neurons = 256, .centres = Floats(256, 8, 0.5F)});
  memory.store(context(), {rows});
  EXPECT_TRUE(same_bits(memory.recall(context(), {rows}), rows));
  EXPECT_THAT(memory.store(context(), {rows}).added, ::testing::Each(0));
}

TEST_P(Ccn, SignalsCompeteWithinAZone) {
  // The loudest is out of the band, and of two equals the first wins. Then none is in the band, and
  // widening reaches the nearest that is loud enough.
  const Floats rows = {{0.9F, 0.47F, 0.53F, 0.5F}, {0.9F, 0.3F, 0.6F, 0.1F}};
  const Floats amplitudes = {{1, 0.5F, 0.5F, 0.4F}, {1, 0.2F, 0.1F, 1}};
  NeuronMemory memory({.zones = 1});
  const Stored stored = memory.store(context(), {rows, amplitudes, 4});
  EXPECT_TRUE(same_bits(memory.centres(stored.neurons), Floats{{0.47F}, {0.3F}}));
}

TEST_P(Ccn, TheStrongestSumAnswersWithItsOwnOutput) {
  NeuronMemory memory({.zones = 2, .outputs = 1});
  memory.store(context(), {Floats{{.1F, .1F}, {.1F, .9F}, {.9F, .9F}}}, Floats{{10}, {20}, {30}});
  const Floats cues = {{.1F, .9F}, {.9F, .1F}};
  const Floats amplitudes = {{.25F, .5F}, {.5F, .25F}};
  const Signals signals = {cues, amplitudes};
  EXPECT_TRUE(same_bits(memory.recall(context(), signals), Floats{{20}, {30}}));
  EXPECT_THAT(memory.find(context(), signals).sums, ElementsAre(.75F, .5F));
  EXPECT_THAT(memory.find(context(), signals, Match::first).neurons, ElementsAre(0, 0));
  EXPECT_THAT(memory.find(context(), signals, Match::all).neurons, ElementsAre(1, -1));
  const Active active = memory.active(context(), signals);
  EXPECT_THAT(active.offsets, ElementsAre(0, 3, 5));
  EXPECT_THAT(active.neurons, ElementsAre(0, 1, 2, 0, 2));
}

TEST_P(Ccn, BadSignalsAreNamedAndChangeNothing) {
  NeuronMemory memory({.zones = 2, .neurons = 2});
  memory.store(context(), {Floats{{0, 1}}});
  const auto before = memory.to_bytes();
  const Floats two = {{.2F, .2F}, {.4F, .4F}};
  const auto store = [&](const Floats& rows, InputView amplitudes = {}, InputView outputs = {}) {
    memory.store(context(), {rows, amplitudes}, outputs);
  };
  EXPECT_REFUSED(store(two), "full", "row 1");
  EXPECT_REFUSED(store({{.2F, .2F}, {.4F, 1.5F}}), "1.5", "row 1, column 1", "[0, 1]");
  EXPECT_REFUSED(store({{.2F, .2F}, {kNaN, .4F}}), "row 1 has no signal in zone 0");
  EXPECT_REFUSED(store(two, Floats{{1, 1}, {1, .125F}}), "0.125 in zone 1", "threshold");
  EXPECT_REFUSED(store(two, Floats{{1, kNaN}, {1, 1}}), "amplitude", "row 0, column 1");
  EXPECT_REFUSED(store(two, Floats(1, 2)), "amplitude is [1, 2]");
  EXPECT_REFUSED(store(two, {}, two), "outputs");
  EXPECT_REFUSED(store(Floats(1, 4)), "need 2 columns");
  EXPECT_REFUSED(memory.find(context(), {Floats{{-0.5F, 0}}}), "-0.5");
  EXPECT_REFUSED(memory.remove(Numbers{0, 1}), "no trained neuron 1");
  EXPECT_EQ(memory.to_bytes(), before);
  EXPECT_THAT(memory.find(context(), {two}).ties, ElementsAre(0, 0));
}

TEST_P(Ccn, RecordsThatShareFieldsAreBothKept) {
  const RecordMemory memory = people();
  const Table cues = {{"Sarah", {}, {}},     {{}, "Female", "2"},  {{}, "Female", {}},
                      {"Sarah", "Male", {}}, {"Sarah", "Who", {}}, {{}, {}, {}}};
  const Matches all = memory.find(context(), cues);
  EXPECT_THAT(all.neurons, ElementsAre(0, 1, 0, -1, -1, -1));
  EXPECT_THAT(all.ties, ElementsAre(1, 1, 2, 0, 0, 0));
  EXPECT_THAT(memory.find(context(), cues, Match::best).ties, ElementsAre(1, 1, 2, 2, 1, 0));
  EXPECT_EQ(memory.recall(context(), kPeople), kPeople);
  EXPECT_EQ(memory.recall(context(), cues.view().slice(3, 1)), Table(1, 3));
  EXPECT_THAT(memory.active(context(), cues).neurons, ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(RecordMemory({.zones = 3}).find(context(), kPeople).ties, ElementsAre(0, 0, 0));
  EXPECT_EQ(memory.recall(context(), Table(0, 3)).rows(), 0);
}

TEST_P(Ccn, AFullMemoryOrZoneLosesNothingAndRemovalMakesRoom) {
  RecordMemory memory = people({.zones = 3, .neurons = 4, .tolerance = 0.2F});
  ASSERT_EQ(memory.symbol_limit(), 3);
  const auto before = memory.to_bytes();
  const Table ann = {{"Ann", "Other", "1"}};
  const auto store = [&](const Table& rows) { return memory.store(context(), rows).neurons; };
  EXPECT_REFUSED(store(ann), "\"Ann\"", "zone 0", "only 3");
  EXPECT_REFUSED(store({{"John", "Other", "1"}, {"John", "Male", "2"}}), "full", "row 1");
  EXPECT_REFUSED(store({{"John", {}, "1"}}), "no field in zone 1");
  EXPECT_REFUSED(store(Table(1, 2)), "2 fields", "3 zones");
  EXPECT_EQ(memory.to_bytes(), before);
  EXPECT_THAT(memory.symbols(), ElementsAre(3, 2, 3));

  EXPECT_THAT(memory.find(context(), ann).neurons, ElementsAre(-1));
  EXPECT_THAT(memory.remove(Table{{"Mary", "Female", "2"}, {"Mary", "Female", "2"}}),
              ElementsAre(1, -1));
  EXPECT_THAT(store(ann), ElementsAre(1));
  EXPECT_EQ(memory.recall(context(), Table{{"Ann", {}, {}}}), ann);
}

/// Frequencies crowd around a few levels, so that bands overlap and signals fall on their edges.
struct RandomSignals {
  RandomSignals(Random& random, std::int64_t rows, const NeuronOptions& options, int signals,
                bool storable)
      : frequency(rows, options.zones * signals), amplitude(frequency), per_zone(signals) {
    const float tolerance = options.trained.tolerance;
    const std::int64_t levels = random.pick({1, 4, 64});
    for (std::int64_t i = 0; i < std::ssize(frequency.values()); ++i) {
      const bool needed = storable && i % signals == signals - 1;
      const float noise = random.pick({0.0F, 0.0F, 1.0F, -1.0F, 0.4F, -2.1F}) * tolerance;
      const float level = static_cast<float>(random.between(0, levels)) / levels;
      frequency.data()[i] =
          !needed && random.chance(0.3) ? kNaN : std::clamp(level + noise, 0.F, 1.F);
      amplitude.data()[i] =
          needed ? random.pick({.7F, 1.F}) : random.pick({0.F, .1F, .3F, .7F, 1.F});
    }
  }
  Signals slice(std::int64_t first, std::int64_t count) const {
    return {frequency.view().slice(first, count), amplitude.view().slice(first, count), per_zone};
  }
  operator Signals() const { return slice(0, frequency.rows()); }

  Floats frequency;
  Floats amplitude;
  int per_zone;
};

template <class Memory, class Cues>
void expect_same_recall(Context& context, const Memory& memory, const Cues& cues) {
  Context reference({.device = "reference"});
  for (const Match match : {Match::all, Match::best, Match::first}) {
    const Matches actual = memory.find(context, cues, match);
    const Matches expected = memory.find(reference, cues, match);
    EXPECT_EQ(std::tie(actual.neurons, actual.ties, actual.sums),
              std::tie(expected.neurons, expected.ties, expected.sums));
    if (match == Match::first) break;
    const Active listed = memory.active(context, cues, match);
    const Active scanned = memory.active(reference, cues, match);
    EXPECT_EQ(std::tie(listed.offsets, listed.neurons), std::tie(scanned.offsets, scanned.neurons));
  }
}

class CcnIndex : public BackendTest {};
CPN_TEST_ON(CcnIndex, (std::vector<BackendChoice>{{"cpu"}, {"cuda"}}));

TEST_P(CcnIndex, RandomNetworksEqualTheReferenceFedOneRowAtATime) {
  Context reference({.device = "reference"});
  Context tested = make_context({.threads = 3});
  for (int seed = 0; seed < seed_count(on_gpu() ? 24 : 150); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    NeuronOptions options = {
        .zones = random.pick({1, 2, 3, 8, 35}),
        .neurons = 400,
        .free = {random.pick({0.F, .05F, .3F}), {.3F}, .7F},
        .trained = {random.pick({0.F, 1e-6F, .01F, .125F, .4F}), {.3F}, random.pick({.1F, .7F})},
        .learners = random.chance(0.25) ? Learners::every : Learners::priority};
    options.trained.zone_thresholds.resize(options.zones, .1F);
    const RandomSignals starts(random, random.pick({1, 400}), options, 1, true);
    options.centres = starts.frequency;
    NeuronMemory memory(options);
    NeuronMemory twin(options);
    for (int round = 0; round < 2; ++round) {
      const RandomSignals rows(random, 150, options, random.pick({1, 1, 3}), true);
      Numbers neurons;
      try {
        for (int row = 0; row < 150; ++row) {
          neurons.push_back(twin.store(reference, rows.slice(row, 1)).neurons[0]);
        }
      } catch (const InvalidArgument&) {
        ASSERT_EQ(options.learners, Learners::every);
        EXPECT_REFUSED(memory.store(tested, rows), "full");
      }
      EXPECT_EQ(memory.store(tested, rows.slice(0, std::ssize(neurons))).neurons, neurons);
      expect_same_recall(tested, memory, rows.slice(0, 4));
      std::erase_if(neurons, [&](std::int32_t /*neuron*/) { return random.chance(0.7); });
      memory.remove(neurons);
      twin.remove(neurons);
      ASSERT_EQ(memory.to_bytes(), twin.to_bytes());
      if (random.chance(0.3)) memory = NeuronMemory::from_bytes(twin.to_bytes());
      expect_same_recall(
          tested, memory,
          RandomSignals(random, on_gpu() ? 9 : 60, options, random.pick({1, 3}), false));
    }
  }
}

TEST_P(CcnIndex, RecordsThatComeAndGoBehaveAsASet) {
  using Record = std::array<std::string, 4>;
  Random random(1);
  const auto draw = [&] {
    const auto symbol = [&](int kinds) { return std::to_string(random.between(1, kinds)); };
    return Record{symbol(2), symbol(3000), std::string(random.pick({0, 254, 255, 300}), 'x'),
                  symbol(5)};
  };
  const auto table_of = [](const std::vector<Record>& records) {
    Table table(std::ssize(records), 4);
    for (int i = 0; i < table.rows(); ++i) std::ranges::copy(records[i], table.row(i));
    return table;
  };
  RecordMemory memory({.zones = 4});
  std::set<Record> expected;
  for (int round = 0; round < 6; ++round) {
    std::vector<Record> fresh(700);
    std::ranges::generate(fresh, draw);
    const Stored stored = memory.store(context(), table_of(fresh));
    for (int i = 0; i < 700; ++i) ASSERT_EQ(stored.added[i], expected.insert(fresh[i]).second);
    std::vector<Record> old;
    std::ranges::copy_if(expected, std::back_inserter(old),
                         [&](const Record& /*record*/) { return random.chance(round / 6.0); });
    EXPECT_THAT(memory.remove(table_of(old)), ::testing::Each(::testing::Ge(0)));
    for (const Record& record : old) expected.erase(record);
    if (round == 3) memory = RecordMemory::from_bytes(memory.to_bytes());

    const std::vector<Record> kept(expected.begin(), expected.end());
    std::set<std::string> symbols;
    for (const Record& record : kept) symbols.insert(record[1]);
    ASSERT_EQ(memory.size(), std::ssize(kept));
    EXPECT_EQ(memory.symbols()[1], std::ssize(symbols));
    ASSERT_TRUE(memory.recall(context(), table_of(kept)) == table_of(kept));
    Table cues(table_of(fresh).view().slice(0, on_gpu() ? 6 : 100));
    for (Field& field : cues.values()) field = random.chance(0.5) ? field : Field();
    expect_same_recall(context(), memory, cues);
  }
}

TEST_P(CcnIndex, ABatchLargerThanTheBudgetIsCutUp) {
  Context small = make_context({.memory_budget = 1 << 20});
  Floats rows(40, 1024);
  for (int row = 0; row < 40; ++row) std::fill_n(rows.row(row), 1024, row / 40.0F);
  NeuronMemory memory({.zones = 1024});
  memory.store(small, {rows});
  Floats cues(100, 1024, kNaN);
  Numbers expected(100);
  for (int row = 0; row < 100; ++row) cues(row, row) = (expected[row] = row % 40) / 40.0F;
  EXPECT_EQ(memory.find(small, {cues}).neurons, expected);
  EXPECT_EQ(memory.active(small, {cues}).neurons, expected);
}

TEST(CcnMemory, ACancelledStoreLeavesNothing) {
  Context context(
      {.device = "cpu", .threads = 1, .progress = [](const Progress&) { return false; }});
  RecordMemory memory({.zones = 1});
  EXPECT_THROW(memory.store(context, Table(100, 1, "a")), Cancelled);
  EXPECT_EQ(memory.size(), 0);
  EXPECT_THAT(memory.symbols(), ElementsAre(0));
}

TEST(CcnMemory, StoresViewsOfItsOwnText) {
  Context context({.device = "cpu"});
  RecordMemory memory({.zones = 2});
  const std::string left(100, 'l');
  const std::string right(100, 'r');
  memory.store(context, Table{{left, right}});
  Table swapped = memory.records(Numbers{0});
  std::swap(swapped(0, 0), swapped(0, 1));
  memory.store(context, swapped);
  EXPECT_EQ(memory.records(Numbers{1}), (Table{{right, left}}));
}

TEST(CcnMemory, BadOptionsAreNamed) {
  const auto make = [](const NeuronOptions& options) { return NeuronMemory(options); };
  EXPECT_REFUSED(make({}), "zones is 0");
  EXPECT_REFUSED(make({.zones = 2, .neurons = 3, .centres = Floats(2, 2)}), "centres is [2, 2]");
  EXPECT_REFUSED(make({.zones = 1, .centres = Floats{{kNaN}}}), "centres", "[0, 1]");
  EXPECT_REFUSED(make({.zones = 3, .free = {0, {1, 1}, 1}}), "2 free zone thresholds");
  EXPECT_REFUSED(make({.zones = 1, .trained = {0, {1}, 1}}), "above its free one");
  EXPECT_REFUSED(make({.zones = 1, .learners = Learners::every}), "set neurons");
  EXPECT_REFUSED(RecordMemory({.names = {"a", "a"}}), "two zones are named");
  EXPECT_REFUSED(RecordMemory({.zones = 1, .tolerance = -1}), "tolerance is -1");
}

const std::filesystem::path kRecordFixture = CPN_FIXTURES "/v1-records.safetensors";
const std::filesystem::path kNeuronFixture = CPN_FIXTURES "/v1-neurons.safetensors";

TEST(CcnFile, VersionOneStillLoads) {
  Context context({.device = "cpu"});
  RecordMemory records = RecordMemory::load(kRecordFixture);
  EXPECT_THAT(records.options().names, ElementsAre("name", "sex", "id"));
  EXPECT_EQ(records.records(Numbers{0, 2}),
            (Table{{"Sarah", "Female", "1"}, {"John", "Male", "3"}}));
  EXPECT_THAT(records.store(context, kPeople).added, ElementsAre(0, 1, 0));

  NeuronMemory neurons = NeuronMemory::load(kNeuronFixture);
  EXPECT_TRUE(same_bits(neurons.recall(context, {Floats{{kNaN, .76F}}}), Floats{{7}}));
  EXPECT_THAT(neurons.store(context, {Floats{{1, 1}}}, Floats{{8}}).neurons, ElementsAre(2));
}

TEST(CcnFile, AnotherKindOrDamageIsNamed) {
  EXPECT_THAT(file_error([] { Network::load(kRecordFixture); }),
              HasSubstr("holds a cpn-record-memory, not a cpn-network"));
  EXPECT_THAT(file_error([] { RecordMemory::load(kNeuronFixture); }),
              HasSubstr("holds a cpn-neuron-memory, not a cpn-record-memory"));
  EXPECT_TRUE(std::holds_alternative<NeuronMemory>(load_any(kNeuronFixture)));

  const TempFolder folder;
  const auto refusal = [&](const std::function<void(detail::Safetensors&)>& edit) {
    auto file = detail::Safetensors::load(kRecordFixture);
    edit(file);
    file.save(folder / "edited");
    return file_error([&] { load_any(folder / "edited"); });
  };
  const Numbers descending = {2, 0};
  const Matrix<std::int32_t> beyond = {{0, 0, 0}, {1, 1, 5}};
  const Matrix<std::int32_t> unused = {{0, 0, 0}, {1, 1, 0}};
  EXPECT_THAT(refusal([](auto& file) { file.metadata["format_version"] = "2"; }),
              HasSubstr("edited': it has format version 2"));
  EXPECT_THAT(refusal([](auto& file) { file.metadata["tolerance"] = "2"; }),
              HasSubstr("tolerance"));
  EXPECT_THAT(refusal([&](auto& file) { file.add("neurons", descending); }), HasSubstr("order"));
  EXPECT_THAT(refusal([&](auto& file) { file.add("records", beyond.view()); }),
              HasSubstr("symbol"));
  EXPECT_THAT(refusal([&](auto& file) { file.add("records", unused.view()); }),
              HasSubstr("zone 2"));
}

/// The cells, each followed by | and each row by /, or else the error.
std::string parse_csv(std::string_view text, const CsvOptions& options = {}) {
  const TempFolder folder;
  std::string cells;
  const std::string error = file_error([&] {
    const CsvTable table = CsvTable::read(folder.write("t.csv", text), options);
    for (std::int64_t row = -1; row < table.rows(); ++row, cells += '/') {
      for (std::size_t col = 0; col < table.header().size(); ++col) {
        cells.append(row < 0 ? table.header()[col] : table.cell(row, col)) += '|';
      }
    }
  });
  return cells + error;
}

TEST(CsvTable, ReadsATableHoweverItWasSaved) {
  for (const char* text :
       {"a,b\n1,é\n", "a;b\r\n1;é", "a\tb\r1\té\r", "\xEF\xBB\xBF\"a\",\"b\"\n\"1\",é\n",
        "\n a , b \n\n1, \"é\" \n \n", "sep=:\na:b\n1:é\n", ",a,b,\n,1,é,\n"}) {
    EXPECT_EQ(parse_csv(text), "a|b|/1|é|/") << text;
  }
  EXPECT_EQ(parse_csv("a;b,c\n1;\xE9\n", {.delimiter = ';', .encoding = "CP1252"}), "a|b,c|/1|é|/");
  EXPECT_EQ(parse_csv("a,b\n\" x,\"\"\n\",5\" nail\n,\n"), "a|b|/ x,\"\n|5\" nail|/||/");
  EXPECT_EQ(parse_csv("a\n1\n\n2\n\n"), "a|/1|/|/2|/");
}

TEST(CsvTable, KeepsALastLetterThatCouldTakeAnAccent) {
  EXPECT_EQ(parse_csv("a,b\n1,Hoa", {.encoding = "CP1258"}), "a|b|/1|Hoa|/");
  EXPECT_EQ(parse_csv("a,b\n1,\xE1", {.encoding = "CP1255"}), "a|b|/1|\u05D1|/");
}

TEST(CsvTable, NamesTheLineOfAFault) {
  EXPECT_THAT(parse_csv("a,b\n\"1\n\",2\n\n1,200,3\n"), HasSubstr("line 5 has 3 fields"));
  EXPECT_THAT(parse_csv("a,b\n1,\"2\n"), HasSubstr("line 2 is never closed"));
  EXPECT_THAT(parse_csv("a,b\n\"1\"x,2\n"), HasSubstr("open on line 2"));
  EXPECT_THAT(parse_csv("a,b\n1,\xE9\n"), HasSubstr("line 2 is not UTF-8"));
  EXPECT_THAT(parse_csv("a;b,c\n"), HasSubstr("give the delimiter"));
  EXPECT_THAT(parse_csv("a,a\n"), HasSubstr("'a' twice"));
  EXPECT_THAT(parse_csv("a,\n1,2\n"), HasSubstr("column 2 has a value on line 2"));
  EXPECT_THAT(parse_csv("\n"), HasSubstr("empty"));
}

TEST(CcnInC, StoresAndRecallsBothKinds) {
  const cpn_context_options on_cpu = {"cpu", nullptr, 0, 0, nullptr, nullptr};
  cpn_context* context = nullptr;
  ASSERT_EQ(cpn_context_create(&on_cpu, &context), CPN_OK);
  std::int32_t neurons[2] = {};
  std::int32_t ties[2] = {};
  const cpn_matches matches = {neurons, ties, nullptr};

  const cpn_record_options two_zones = {2, nullptr, 0, 0};
  const char* rows[] = {"Sarah", "Female", "Mary", "Female"};
  const char* cues[] = {"Mary", nullptr, nullptr, "Female"};
  cpn_record_memory* records = nullptr;
  ASSERT_EQ(cpn_records_create(&two_zones, &records), CPN_OK);
  EXPECT_EQ(cpn_records_store(context, records, cues, 2, nullptr), CPN_INVALID_ARGUMENT);
  EXPECT_THAT(cpn_last_error(), HasSubstr("no field in zone 1"));
  EXPECT_EQ(cpn_records_store(context, records, rows, 2, nullptr), CPN_OK);
  EXPECT_EQ(cpn_records_find(context, records, cues, 2, CPN_MATCH_ALL, &matches), CPN_OK);
  EXPECT_THAT(ties, ElementsAre(1, 2));
  cpn_text text[2] = {};
  EXPECT_EQ(cpn_records_get(records, neurons, 1, text), CPN_OK);
  EXPECT_EQ(std::string_view(text[0].data, text[0].size), "Mary");
  std::int64_t offsets[3] = {};
  const cpn_active active = {offsets, neurons, 2};
  EXPECT_EQ(cpn_records_active(context, records, cues, 2, CPN_MATCH_ALL, &active), CPN_OK);
  EXPECT_THAT(offsets, ElementsAre(0, 1, 3));
  EXPECT_EQ(cpn_records_remove(records, rows, 2, neurons), CPN_OK);
  EXPECT_THAT(neurons, ElementsAre(0, 1));
  cpn_records_destroy(records);
  EXPECT_EQ(cpn_records_load(kNeuronFixture.c_str(), &records), CPN_FILE_ERROR);

  const cpn_neuron_options options = cpn_default_neuron_options(2);
  const float vectors[] = {.25F, .5F, .75F, 1};
  const float part[] = {kNaN, 1};
  const cpn_signals whole = {cpn_host_view(vectors, CPN_FLOAT32, 2, 2), {}, 0};
  const cpn_signals cue = {cpn_host_view(part, CPN_FLOAT32, 1, 2), {}, 0};
  cpn_neuron_memory* memory = nullptr;
  ASSERT_EQ(cpn_neurons_create(&options, &memory), CPN_OK);
  EXPECT_EQ(cpn_neurons_store(context, memory, &whole, nullptr, nullptr), CPN_OK);
  EXPECT_EQ(cpn_neurons_find(context, memory, &cue, CPN_MATCH_BEST, &matches), CPN_OK);
  float output[2] = {};
  EXPECT_EQ(cpn_neurons_outputs(memory, neurons, 1, output), CPN_OK);
  EXPECT_THAT(output, ElementsAre(.75F, 1));
  EXPECT_EQ(cpn_neurons_remove(memory, neurons, 1), CPN_OK);
  cpn_ccn_info info = {};
  EXPECT_EQ(cpn_neurons_describe(memory, &info), CPN_OK);
  EXPECT_EQ(info.size, 1);
  cpn_neurons_destroy(memory);
  cpn_context_destroy(context);
}

}  // namespace
}  // namespace cpn::test

// The CCN memory's capacity, and its records beside an indexed in-memory SQLite table.
// It fails if the two disagree.
//
//   cpn_bench_ccn [RECORDS [DEVICE [THREADS]]]
#include "cpn/ccn.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <set>

#include "../examples/claims.hpp"

namespace {

using cpn::Context;
using cpn::Matrix;
using namespace cpn::ccn;

/// The least time of three runs.
template <class Work>
double seconds(Work work) {
  double least = INFINITY;
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    least = std::min(least, time.count());
  }
  return least;
}

// Capacity: 64 units each, and random vectors of 64 bits. A vector counts if it is recalled without
// a wrong bit from its first half.

constexpr int kUnits = 64;
constexpr float kZero = 0.1F;
constexpr float kOne = 0.2F;

/// @param kinds how many different starts the neurons have. Each is that of a vector to come.
int recalled_by_ccn(Context& context, const Matrix<float>& vectors, Learners learners, int kinds) {
  Matrix<float> starts(kUnits, kUnits);
  for (int neuron = 0; neuron < kUnits; ++neuron) {
    std::copy_n(vectors.row(neuron % kinds % vectors.rows()), kUnits, starts.row(neuron));
  }
  NeuronMemory memory({.zones = kUnits, .centres = starts, .learners = learners});
  for (std::int64_t row = 0; row < vectors.rows() && memory.size() < kUnits; ++row) {
    memory.store(context, {vectors.view().slice(row, 1)});
  }
  Matrix<float> cues = vectors;
  for (int row = 0; row < cues.rows(); ++row) std::fill_n(&cues(row, kUnits / 2), kUnits / 2, NAN);
  const Matrix<float> outputs = memory.recall(context, {cues});
  int recalled = 0;
  for (int row = 0; row < cues.rows(); ++row) {
    recalled += std::equal(vectors.row(row), vectors.row(row + 1), outputs.row(row)) ? 1 : 0;
  }
  return recalled;
}

/// The sign of M x, where M is the sum of x x' over the vectors, with bits as -1 and 1.
int recalled_by_correlation(const Matrix<float>& vectors) {
  const auto bit = [&](int row, int unit) { return vectors(row, unit) == kOne ? 1 : -1; };
  Matrix<int> weights(kUnits, kUnits);
  for (int row = 0; row < vectors.rows(); ++row) {
    for (int i = 0; i < kUnits * kUnits; ++i) {
      weights.data()[i] += bit(row, i / kUnits) * bit(row, i % kUnits);
    }
  }
  int recalled = 0;
  for (int row = 0; row < vectors.rows(); ++row) {
    bool right = true;
    for (int unit = kUnits / 2; unit < kUnits; ++unit) {
      int net = 0;
      for (int input = 0; input < kUnits / 2; ++input)
        net += weights(unit, input) * bit(row, input);
      right = right && net * bit(row, unit) > 0;
    }
    recalled += right ? 1 : 0;
  }
  return recalled;
}

void compare_capacity(Context& context) {
  constexpr int kTrials = 20;
  std::mt19937_64 random(1);
  std::puts(
      "| Offered | Priority, all alike | Older rule, 16 starts | Older rule, all alike | "
      "Correlation matrix |\n|---|---|---|---|---|");
  for (const int offered : {2, 4, 8, 16, 32, 64, 128}) {
    double mean[4] = {};
    for (int trial = 0; trial < kTrials; ++trial) {
      Matrix<float> vectors(offered, kUnits);
      for (float& value : vectors.values()) value = random() % 2 == 0 ? kZero : kOne;
      const int kept = recalled_by_ccn(context, vectors, Learners::priority, 1);
      claim(kept == std::min(offered, kUnits), "every neuron holds a vector");
      mean[0] += kept;
      mean[1] += recalled_by_ccn(context, vectors, Learners::every, 16);
      mean[2] += recalled_by_ccn(context, vectors, Learners::every, 1);
      mean[3] += recalled_by_correlation(vectors);
    }
    std::printf("| %d | %.1f | %.1f | %.1f | %.1f |\n", offered, mean[0] / kTrials,
                mean[1] / kTrials, mean[2] / kTrials, mean[3] / kTrials);
  }
}

// Records

constexpr int kZones = 8;

/// Zones 0 and 1 are distinctive. The others draw from so many symbols.
constexpr std::int64_t kSymbols[kZones] = {0, 0, 100000, 5000, 200, 50, 2, 2};

struct People {
  explicit People(std::int64_t count) : strings(count, kZones), fields(count, kZones) {
    std::mt19937_64 random(2);
    for (std::int64_t i = 0; i < count * kZones; ++i) {
      const std::int64_t kinds = kSymbols[i % kZones];
      const std::uint64_t number = kinds == 0 ? i * 2654435761U % (1ULL << 36) : random() % kinds;
      fields.data()[i] = strings.data()[i] = std::string(1, 'v').append(std::to_string(number));
    }
  }

  Matrix<std::string> strings;
  Matrix<Field> fields;
};

class Sqlite {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  /// Indexes every column after filling the table, which is the faster order.
  explicit Sqlite(Fields records) {
    sqlite3* opened = nullptr;
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    claim(sqlite3_open_v2(":memory:", &opened, flags, nullptr) == SQLITE_OK, "SQLite starts");
    database_.reset(opened);
    execute("PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY; BEGIN");
    execute("CREATE TABLE t (z0, z1, z2, z3, z4, z5, z6, z7)");
    const Statement insert = prepare("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    for (std::int64_t row = 0; row < records.rows(); ++row) run(insert, records.row(row));
    for (char zone = '0'; zone < '0' + kZones; ++zone) {
      execute(std::string("CREATE INDEX i") + zone + " ON t (z" + zone + ")");
    }
    execute("ANALYZE");
  }

  Statement prepare(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    const int status = sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr);
    claim(status == SQLITE_OK, "SQLite takes " + sql);
    return {statement, sqlite3_finalize};
  }

  /// Binds the fields that are given, and returns `digest` of the first row that comes back.
  static std::uint64_t run(const Statement& statement, const Field* fields) {
    sqlite3_stmt* raw = statement.get();
    for (int zone = 0, bound = 0; zone < kZones; ++zone) {
      if (const Field& field = fields[zone]) {
        sqlite3_bind_text(raw, ++bound, field->data(), static_cast<int>(field->size()), nullptr);
      }
    }
    std::uint64_t sum = 0;
    const bool found = sqlite3_step(raw) == SQLITE_ROW;
    for (int zone = 0; found && zone < kZones; ++zone) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(raw, zone));
      sum += digest({text, text + sqlite3_column_bytes(raw, zone)});
    }
    sqlite3_reset(raw);
    return sum;
  }

  static std::uint64_t digest(std::string_view field) { return field.size() * 256 + field.back(); }

 private:
  void execute(const std::string& sql) {
    const int status = sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr);
    claim(status == SQLITE_OK, "SQLite runs " + sql);
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_ = {nullptr, sqlite3_close};
};

/// Nanoseconds to a cue, and the digest of all the records.
std::pair<double, std::uint64_t> time_recall(Context& context, const RecordMemory& memory,
                                             Fields cues, std::int64_t batch) {
  std::uint64_t sum = 0;
  const double time = seconds([&] {
    sum = 0;
    for (std::int64_t first = 0; first < cues.rows(); first += batch) {
      const Fields some = cues.slice(first, std::min(batch, cues.rows() - first));
      const Matrix<Field> records = memory.recall(context, some);
      for (const Field& field : records.values()) sum += Sqlite::digest(field.value_or("?"));
    }
  });
  return {time * 1e9 / cues.rows(), sum};
}

void compare_records(Context& context, std::int64_t count) {
  const People people(count);
  RecordMemory memory({.zones = kZones});
  for (const std::int64_t stored : {count / 10, count}) {
    const double time = seconds([&] {
      memory = RecordMemory({.zones = kZones});
      memory.store(context, people.fields.view().slice(0, stored));
    });
    std::printf("store %ld records: %.3f s, %.0f ns each\n", stored, time, time * 1e9 / stored);
  }
  std::int64_t text = 0;
  for (int zone = 0; zone < kZones; ++zone) {
    std::set<std::string_view> seen;
    for (std::int64_t row = 0; row < count; ++row) {
      const std::string& symbol = people.strings(row, zone);
      if (kSymbols[zone] == 0 || seen.insert(symbol).second) text += std::ssize(symbol);
    }
  }
  std::printf("bytes a record: %.1f, and %.1f of strings\n", 1.0 * (memory.bytes() - text) / count,
              1.0 * text / count);
  const auto start = std::chrono::steady_clock::now();
  Sqlite sqlite(people.fields);
  const std::chrono::duration<double> filling = std::chrono::steady_clock::now() - start;
  std::printf("SQLite %s: %.3f s to fill and index, %.1f bytes a record with the strings\n\n",
              sqlite3_libversion(), filling.count(), 1.0 * sqlite3_memory_used() / count);

  std::puts(
      "| Zones in the cue | Batches of 1000, ns a cue | One a call | SQLite | Reference scan |"
      "\n|---|---|---|---|---|");
  Context reference({.device = "reference"});
  std::mt19937_64 random(3);
  for (const std::string zones : {"0", "167", "2345"}) {
    Matrix<Field> cues(std::min<std::int64_t>(count, 100000), kZones);
    Matrix<std::string> strings(cues.rows(), kZones);
    for (std::int64_t row = 0; row < cues.rows(); ++row) {
      const std::string* record = people.strings.row(static_cast<std::int64_t>(random() % count));
      for (const char zone : zones)
        cues(row, zone - '0') = strings(row, zone - '0') = record[zone - '0'];
    }
    std::string sql = "SELECT * FROM t WHERE 1";
    for (const char zone : zones) sql += std::string(" AND z") + zone + " = ?";
    const Sqlite::Statement select = sqlite.prepare(sql);
    std::uint64_t expected = 0;
    const double peer = seconds([&] {
      expected = 0;
      for (std::int64_t row = 0; row < cues.rows(); ++row) {
        expected += Sqlite::run(select, cues.row(row));
      }
    });
    const auto batched = time_recall(context, memory, cues, 1000);
    const auto single = time_recall(context, memory, cues, 1);
    claim(batched.second == expected && single.second == expected, "SQLite gives the same records");
    std::printf("| %s | %.0f | %.0f | %.0f | %.0f |\n", zones.c_str(), batched.first, single.first,
                peer * 1e9 / cues.rows(),
                time_recall(reference, memory, cues.view().slice(0, 10), 10).first);
  }
}

std::vector<std::string> arguments = {"1000000", "cpu", "1"};

}  // namespace

int main(int argc, char** argv) {
  std::copy_n(argv + 1, std::min(argc - 1, 3), arguments.begin());
  return run([] {
    const std::int64_t count = std::atoll(arguments[0].c_str());
    claim(count >= 10, "the arguments are [RECORDS [DEVICE [THREADS]]], with 10 records or more");
    Context context({.device = arguments[1], .threads = std::atoi(arguments[2].c_str())});
    claim(context.description().find("ptxsim") == std::string::npos, "the GPU is no simulator");
    compare_capacity(context);
    std::printf("\n%s\n", context.description().c_str());
    compare_records(context, count);
  });
}

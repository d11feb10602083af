// Does one job of interfaces.py through the C++ or the C API, in its folder, and prints the
// seconds.
#include <cstdio>
#include <ctime>
#include <functional>
#include <map>
#include <stdexcept>

#include "cpn/ccn.h"
#include "cpn/ccn.hpp"
#include "cpn/cpn.h"
#include "cpn/cpn.hpp"
#include "cpn/csv.hpp"
#include "cpn/io.hpp"
#include "cpn/plot.hpp"
#include "cpn/table_rows.hpp"

namespace {

using Jobs = std::map<std::string, std::function<void()>>;
using Floats = cpn::Matrix<float>;

constexpr int kUnits = 256;
constexpr int kEpochs = 5;
constexpr cpn::Map kMap = {16, 16};

/// The cells of a CSV file, row after row.
std::vector<std::string> cells_of(const char* path) {
  const cpn::CsvTable table = cpn::CsvTable::read(path);
  std::vector<std::string> cells;
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    for (int col = 0; col < std::ssize(table.header()); ++col)
      cells.emplace_back(table.cell(row, col));
  }
  return cells;
}

struct Data {
  Floats x = cpn::to_floats(cpn::read_array("x.npy"));
  Floats y = cpn::to_floats(cpn::read_array("y.npy"));
  Floats gaps = cpn::to_floats(cpn::read_array("gaps.npy"));
  std::vector<std::string> records = cells_of("records.csv");
  std::vector<std::string> cues = cells_of("cues.csv");
  std::int64_t zones = std::ssize(records) / x.rows();
};

/// The least processor time of a few runs, or -1 if there is no such job.
double seconds_of(const Jobs& jobs, const std::string& name) {
  double least = -1;
  for (int run = 0; run < 3 && jobs.contains(name); ++run) {
    const std::clock_t start = std::clock();
    jobs.at(name)();
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    if (run == 0 || seconds < least) least = seconds;
  }
  return least;
}

double through_cpp(const Data& data, const std::string& name) {
  using namespace cpn;
  Context context({.device = "cpu", .threads = 1});
  const Network net = Network::load("net.safetensors");
  const Network big = Network::load("big.safetensors");
  const TableModel table = TableModel::load("table.safetensors");
  const auto memory = ccn::RecordMemory::load("memory.safetensors");
  const std::vector<ccn::Field> records(data.records.begin(), data.records.end());
  std::vector<ccn::Field> cues(data.cues.size());
  for (std::size_t i = 0; i < cues.size(); i += data.zones) cues[i] = data.cues[i];
  const auto fields = [&](const std::vector<ccn::Field>& all) {
    return ccn::Fields(all.data(), data.x.rows(), data.zones);
  };
  const auto train = [&](TrainOptions options) {
    options.units = kUnits;
    options.epochs = kEpochs;
    return [&, options] { Network::train(context, data.x, data.y, options); };
  };
  return seconds_of(
      {{"store", [&] { Network::store(context, data.x, data.y); }},
       {"load", [&] { Network::load("big.safetensors"); }},
       {"save", [&] { big.save("out.safetensors"); }},
       {"recall", [&] { net.recall(context, data.x, {.k = 3}); }},
       {"barycentric", [&] { net.recall(context, data.x, {.k = 3, .blend = Blend::barycentric}); }},
       {"partial", [&] { net.recall(context, data.gaps, {.k = 3, .missing = Missing::mask}); }},
       {"reverse", [&] { net.recall_reverse(context, data.y); }},
       {"batch", train({})},
       {"minibatch", train({.rule = Rule::minibatch})},
       {"online", train({.rule = Rule::online})},
       {"map", train({.map = kMap})},
       {"online map", train({.rule = Rule::online, .map = kMap})},
       {"table train",
        [&] {
          const TableRows rows = TableRows::to_learn("table.csv", {.targets = {"y"}});
          TableModel::train(context, rows.samples(), {}, {.epochs = kEpochs, .map = kMap});
        }},
       {"table recall",
        [&] { table.predict(context, TableRows::to_predict("table.csv", table.schema()).x()); }},
       {"plot", [&] { write_plot("out.svg", table); }},
       {"ccn store",
        [&] { ccn::RecordMemory({.zones = data.zones}).store(context, fields(records)); }},
       {"ccn recall", [&] { memory.recall(context, fields(cues)); }}},
      name);
}

void check(cpn_status status) {
  if (status != CPN_OK) throw std::runtime_error(cpn_last_error());
}

// The process ends with this job, so its handles are not freed.
double through_c(const Data& data, const std::string& name) {
  const auto view = [](const Floats& values) {
    return cpn_host_view(values.data(), CPN_FLOAT32, values.rows(), values.cols());
  };
  cpn_context_options machine = {};
  machine.device = "cpu";
  machine.threads = 1;
  cpn_context* context = nullptr;
  cpn_network* net = nullptr;
  cpn_network* big = nullptr;
  cpn_record_memory* memory = nullptr;
  check(cpn_context_create(&machine, &context));
  check(cpn_load("net.safetensors", &net));
  check(cpn_load("big.safetensors", &big));
  check(cpn_records_load("memory.safetensors", &memory));
  const std::int64_t rows = data.x.rows();
  const cpn_pairs pairs = {view(data.x), view(data.y), false};
  std::vector<const char*> records;
  std::vector<const char*> cues;
  records.reserve(data.records.size());
  cues.reserve(data.cues.size());
  for (const std::string& cell : data.records) records.push_back(cell.c_str());
  for (const std::string& cell : data.cues) cues.push_back(cell.empty() ? nullptr : cell.c_str());

  const auto making = [](auto make) {
    return [=] {
      cpn_network* made = nullptr;
      check(make(&made));
      cpn_network_destroy(made);
    };
  };
  const auto recall = [&](cpn_cue cue, cpn_recall_options options) {
    return [&, cue, options] {
      const bool reverse = cue.x.data == nullptr;
      const Floats out(rows, (reverse ? data.x : data.y).cols());
      cpn_results results = {};
      (reverse ? results.x : results.y) = view(out);
      check(cpn_recall(net, context, &cue, &results, &options));
    };
  };
  const auto train = [&](cpn_rule rule, cpn::Map map) {
    cpn_train_options options = cpn_default_train_options();
    options.units = kUnits;
    options.epochs = kEpochs;
    options.rule = rule;
    options.map.width = map.width;
    options.map.height = map.height;
    return making([&, options](auto made) { return cpn_train(context, &pairs, &options, made); });
  };
  const auto store_records = [&] {
    const cpn_record_options options = {data.zones, nullptr, 0, 0};
    cpn_record_memory* made = nullptr;
    check(cpn_records_create(&options, &made));
    check(cpn_records_store(context, made, records.data(), rows, nullptr));
    cpn_records_destroy(made);
  };
  const auto recall_records = [&] {
    std::vector<std::int32_t> neurons(rows);
    std::vector<cpn_text> found(cues.size());
    const cpn_matches matches = {neurons.data(), nullptr, nullptr};
    check(cpn_records_find(context, memory, cues.data(), rows, CPN_MATCH_ALL, &matches));
    check(cpn_records_get(memory, neurons.data(), rows, found.data()));
  };
  return seconds_of(
      {{"store", making([&](auto made) { return cpn_store(context, &pairs, nullptr, made); })},
       {"load", making([](auto made) { return cpn_load("big.safetensors", made); })},
       {"save", [&] { check(cpn_save(big, "out.safetensors")); }},
       {"recall", recall({pairs.x, {}}, {3, CPN_BLEND_AUTO, CPN_MISSING_ERROR})},
       {"barycentric", recall({pairs.x, {}}, {3, CPN_BLEND_BARYCENTRIC, CPN_MISSING_ERROR})},
       {"partial", recall({view(data.gaps), {}}, {3, CPN_BLEND_AUTO, CPN_MISSING_MASK})},
       {"reverse", recall({{}, pairs.y}, {1, CPN_BLEND_AUTO, CPN_MISSING_ERROR})},
       {"batch", train(CPN_RULE_BATCH, {})},
       {"minibatch", train(CPN_RULE_MINIBATCH, {})},
       {"online", train(CPN_RULE_ONLINE, {})},
       {"map", train(CPN_RULE_BATCH, kMap)},
       {"online map", train(CPN_RULE_ONLINE, kMap)},
       {"ccn store", store_records},
       {"ccn recall", recall_records}},
      name);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2)
    throw std::runtime_error("usage: cpn_bench_interfaces JOB, as interfaces.py runs it");
  const Data data;
  std::printf("%g %g\n", through_cpp(data, arguments[1]), through_c(data, arguments[1]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

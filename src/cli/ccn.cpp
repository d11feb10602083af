// cpn ccn store, recall and remove: a record memory, and tables whose columns are its zones.
#include "cli/ccn.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "cli/files.hpp"
#include "cli/progress.hpp"
#include "cli/signals.hpp"

namespace cpn::cli {
namespace {

using ccn::Field;
using ccn::RecordMemory;

/// Zones without names go by their numbers, from 1.
std::vector<std::string> names_of(const RecordMemory& memory) {
  std::vector<std::string> names = memory.options().names;
  while (std::ssize(names) < memory.options().zones) {
    names.push_back(std::to_string(names.size() + 1));
  }
  return names;
}

bool same_but_for_case(const std::string& one, const std::string& other) {
  return strcasecmp(one.c_str(), other.c_str()) == 0;
}

/// The zone of each of the table's columns: that of its name, or else the only one like it.
std::vector<std::int64_t> zones_of(const CsvTable& table, const RecordMemory& memory,
                                   const Path& path) {
  const std::vector<std::string> names = names_of(memory);
  std::vector<std::int64_t> zones;
  for (const std::string& column : table.header()) {
    const auto alike = [&](const std::string& name) { return same_but_for_case(name, column); };
    auto named = std::ranges::find(names, column);
    if (named == names.end() && std::ranges::count_if(names, alike) == 1 &&
        std::ranges::count_if(table.header(), alike) == 1) {
      named = std::ranges::find_if(names, alike);
    }
    if (named == names.end()) {
      throw InvalidArgument(fmt::format("'{}' has a column '{}', but the memory's are '{}'",
                                        path.string(), column, fmt::join(names, "', '")));
    }
    zones.push_back(named - names.begin());
  }
  return zones;
}

/// An empty cell is an empty string, and a row of nothing else is no record.
Matrix<Field> records_of(const CsvTable& table, const RecordMemory& memory, const Path& path) {
  const std::vector<std::int64_t> zones = zones_of(table, memory, path);
  for (std::int64_t zone = 0; zone < memory.options().zones; ++zone) {
    if (std::ranges::count(zones, zone) > 0) continue;
    throw InvalidArgument(fmt::format("'{}' has no column '{}', which every record needs",
                                      path.string(), names_of(memory)[zone]));
  }
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    bool empty = true;
    for (std::size_t col = 0; empty && col < zones.size(); ++col) {
      empty = table.cell(row, col).empty();
    }
    if (!empty) rows.push_back(row);
  }
  Matrix<Field> records(std::ssize(rows), std::ssize(zones));
  for (std::int64_t row = 0; row < records.rows(); ++row) {
    for (std::int64_t col = 0; col < records.cols(); ++col) {
      records(row, zones[col]) = table.cell(rows[row], col);
    }
  }
  return records;
}

RecordMemory memory_for(const CsvTable& table, const CcnArguments& arguments) {
  if (!arguments.memory.empty()) return RecordMemory::load(arguments.memory);
  if (table.header().size() < 2) {
    throw InvalidArgument(fmt::format(
        "'{}' needs two or more columns, and has {}; start it with a header, or give --delimiter",
        arguments.table.string(), table.header().size()));
  }
  ccn::RecordOptions options = arguments.options;
  options.names = table.header();
  return RecordMemory(options);
}

void save(const RecordMemory& memory, const CcnArguments& arguments, const std::string& change) {
  const DeferredSignals deferred;
  memory.save(arguments.output);
  if (arguments.machine.quiet) return;
  tell(fmt::format("{}; '{}' has {} records of {}\n", change, arguments.output.string(),
                   memory.size(), fmt::join(names_of(memory), ", ")));
}

/// Points out a symbol of a failed cue that no record has, since it may only be spelt another way.
void explain_miss(Context& context, const RecordMemory& memory, const Field* cue,
                  std::int64_t line) {
  for (std::int64_t zone = 0; zone < memory.options().zones; ++zone) {
    Matrix<Field> alone(1, memory.options().zones);
    alone(0, zone) = cue[zone];
    if (!cue[zone] || memory.find(context, alone).ties[0] > 0) continue;
    return tell(fmt::format("line {}: no record has exactly '{}' in column '{}'\n", line,
                            cue[zone].value_or(""), names_of(memory)[zone]));
  }
}

}  // namespace

void ccn_store(const CcnArguments& arguments) {
  check_files({arguments.table}, {arguments.output});
  ProgressBar bar(arguments.machine.quiet);
  Context context(arguments.machine.context);
  context.set_progress(bar.callback());
  const CsvTable table = CsvTable::read(arguments.table, arguments.csv);
  RecordMemory memory = memory_for(table, arguments);
  const Matrix<Field> records = records_of(table, memory, arguments.table);
  const auto added = std::ranges::count(memory.store(context, records).added, 1);
  bar.clear();
  save(memory, arguments, fmt::format("stored {}, repeated {}", added, records.rows() - added));
}

void ccn_remove(const CcnArguments& arguments) {
  check_files({arguments.table}, {arguments.output});
  const CsvTable table = CsvTable::read(arguments.table, arguments.csv);
  RecordMemory memory = RecordMemory::load(arguments.memory);
  const Matrix<Field> records = records_of(table, memory, arguments.table);
  const auto absent = std::ranges::count(memory.remove(records), -1);
  save(memory, arguments, fmt::format("removed {}, absent {}", records.rows() - absent, absent));
}

void ccn_recall(const CcnArguments& arguments) {
  const Path output = arguments.output.empty() ? kStandardOutput : arguments.output;
  check_files({arguments.table, arguments.memory}, {output});
  ProgressBar bar(arguments.machine.quiet);
  Context context(arguments.machine.context);
  context.set_progress(bar.callback());
  const RecordMemory memory = RecordMemory::load(arguments.memory);
  const CsvTable table = CsvTable::read(arguments.table, arguments.csv);
  const std::vector<std::int64_t> zones = zones_of(table, memory, arguments.table);
  Matrix<Field> cues(table.rows(), memory.options().zones);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    for (std::size_t col = 0; col < zones.size(); ++col) {
      if (!table.cell(row, col).empty()) cues(row, zones[col]) = table.cell(row, col);
    }
  }
  const ccn::Matches matches = memory.find(context, cues, arguments.match);
  bar.clear();

  std::vector<std::string> header = names_of(memory);
  std::string count = "matches";
  while (std::ranges::count(header, count) > 0) count += '_';
  header.push_back(count);
  const DeferredSignals deferred;
  CsvWriter writer(output, arguments.verbatim);
  std::vector<std::string_view> cells(header.begin(), header.end());
  writer.write(cells);
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    if (DeferredSignals::pending()) throw Cancelled("recall: cancelled");
    std::ranges::transform(memory.records({&matches.neurons[row], 1}).values(), cells.begin(),
                           [](const Field& field) { return field.value_or(""); });
    cells.back() = count = std::to_string(matches.ties[row]);
    writer.write(cells);
  }
  writer.commit();
  const auto missed = std::ranges::count(matches.ties, 0);
  const auto ambiguous = table.rows() - missed - std::ranges::count(matches.ties, 1);
  if (arguments.machine.quiet || missed + ambiguous == 0) return;
  tell(fmt::format("of {} cues: no match {}, ambiguous {}\n", table.rows(), missed, ambiguous));
  const auto first = std::ranges::find(matches.ties, 0) - matches.ties.begin();
  if (missed > 0) explain_miss(context, memory, cues.row(first), table.line(first));
}

Report describe(const RecordMemory& memory) {
  Report report;
  report.add("records", memory.size());
  report.add("zones", memory.options().zones);
  report.add("names", names_of(memory));
  report.add("symbols", memory.symbols());
  report.add("symbol_limit", memory.symbol_limit());
  report.add("neuron_limit", memory.options().neurons);
  return report;
}

Report describe(const ccn::NeuronMemory& memory) {
  Report report;
  report.add("trained_neurons", memory.size());
  report.add("zones", memory.options().zones);
  report.add("outputs", memory.outputs({}).cols());
  report.add("learners", std::string(name_of(memory.options().learners)));
  report.add("neuron_limit", memory.options().neurons);
  return report;
}

}  // namespace cpn::cli

#include "cli/bench/results.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cpn/options.hpp"

namespace cpn::bench {
namespace {

constexpr const char* kRow =
    "| {:<30} | {:>3} | {:<17} | {:>9} | {:>8} | {:>8} | {:>7} | {:>13} | {:>8} | {:>6} | {}\n";

/// About four digits, with no exponent.
std::string digits(double value) {
  return fmt::format("{:.{}f}", value, value >= 1000 ? 0 : value >= 100 ? 1 : value >= 10 ? 2 : 3);
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string count(double value) {
  if (value >= 1e6) return digits(value / 1e6) + "M";
  return value >= 1e3 ? digits(value / 1e3) + "k" : digits(value);
}

const char* batches_of(const Result& result) { return result.resident ? "device" : "host"; }

nlohmann::ordered_json describe(const Result& result) {
  const Shape& shape = result.problem.shape;
  nlohmann::ordered_json facts;
  facts["case"] = result.problem.name();
  facts["rows"] = shape.rows;
  facts["units"] = shape.units;
  facts["dim"] = shape.dim;
  facts["k"] = result.k;
  facts["batches"] = batches_of(result);
  facts["search"] = name_of(result.search);
  if (!result.tuning.empty()) facts["tuning"] = result.tuning;
  if (!result.skipped.empty()) facts["skipped"] = result.skipped;
  if (!result.failure.empty()) facts["failure"] = result.failure;
  if (result.verified_rows == 0) return facts;
  facts["verified_rows"] = result.verified_rows;
  facts["screened_share"] = result.screened;
  facts["second_pass_share"] = result.second_pass;
  facts["scratch_bytes"] = result.scratch_bytes;
  if (!result.timing) return facts;
  const double seconds = result.timing->median;
  facts["seconds"] = seconds;
  facts["least_seconds"] = result.timing->least;
  facts["runs"] = result.timing->runs;
  facts["rows_per_second"] = shape.rows / seconds;
  facts["tflops"] = shape.operations() / seconds / 1e12;
  facts["bytes_per_second"] = result.bytes / seconds;
  if (!result.floor) return facts;
  facts["floor_seconds"] = result.floor->seconds;
  facts["floor_bound"] = result.floor->bound;
  facts["floor_share"] = result.floor->seconds / seconds;
  return facts;
}

}  // namespace

std::string table_head(const Session& session) {
  std::string text = fmt::format("cpn {} on {}\n", version(), session.device);
  if (session.simulated) text += "The device is simulated, so nothing is timed.\n";
  if (const auto& peaks = session.peaks) {
    text += fmt::format("Measured peaks: {} GB/s, {} TFLOP/s in {}, {} G comparisons/s\n",
                        digits(peaks->bytes / 1e9), digits(peaks->operations / 1e12),
                        peaks->arithmetic, digits(peaks->comparisons / 1e9));
  }
  const std::string names =
      fmt::format(fmt::runtime(kRow), "Rows x units x dim", "k", "Run", "ms", "Rows/s", "TFLOP/s",
                  "GB/s", "Of the floor", "Screened", "Close", "Reference |");
  std::string rule = names;
  for (char& mark : rule) mark = mark == '|' || mark == '\n' ? mark : '-';
  return text + "\n" + names + rule;
}

std::string table_row(const Result& result) {
  std::string way = result.tuning.empty() ? batches_of(result) : result.tuning;
  if (result.search != Search::automatic) way.append(" ").append(name_of(result.search));

  std::string time, rows, operations, bytes, floor, screened, close;
  if (result.timing) {
    const double seconds = result.timing->median;
    time = digits(1e3 * seconds);
    rows = count(result.problem.shape.rows / seconds);
    operations = digits(result.problem.shape.operations() / seconds / 1e12);
    bytes = digits(result.bytes / seconds / 1e9);
    if (result.floor) floor = percent(result.floor->seconds / seconds) + " " + result.floor->bound;
  }
  std::string verdict = result.failure.empty() ? "  skipped |" : "FAILED: " + result.failure + " |";
  if (result.verified_rows > 0) {
    screened = percent(result.screened);
    close = percent(result.second_pass);
    verdict = fmt::format("{:>4} same |", result.verified_rows);
  }
  return fmt::format(fmt::runtime(kRow), result.problem.name(), result.k, way, time, rows,
                     operations, bytes, floor, screened, close, verdict);
}

std::string sweep_table(const Session& session) {
  std::string text = fmt::format(
      "\nThe fastest tunings on {}:\n\n"
      "| Rows x units x dim | k | Tuning | ms | Default, ms | Gain |\n"
      "|---|--:|---|--:|--:|--:|\n",
      session.device);
  for (const Result& plain : session.results) {
    if (!plain.tuning.empty() || !plain.timing) continue;
    const Result* best = nullptr;
    for (const Result& tuned : session.results) {
      if (tuned.tuning.empty() || !tuned.timing || tuned.screened == 0) continue;
      if (tuned.problem.name() != plain.problem.name() || tuned.k != plain.k) continue;
      if (best == nullptr || tuned.timing->median < best->timing->median) best = &tuned;
    }
    if (best == nullptr) continue;
    text += fmt::format("| {} | {} | {} | {} | {} | {:.2f}x |\n", plain.problem.name(), plain.k,
                        best->tuning, digits(1e3 * best->timing->median),
                        digits(1e3 * plain.timing->median),
                        plain.timing->median / best->timing->median);
  }
  return text;
}

std::string to_json(const Session& session) {
  nlohmann::ordered_json facts;
  facts["version"] = version();
  facts["device"] = session.device;
  facts["simulated"] = session.simulated;
  facts["outputs"] = session.outputs;
  facts["seed"] = session.seed;
  if (session.peaks) {
    facts["peaks"]["bytes_per_second"] = session.peaks->bytes;
    facts["peaks"]["tflops"] = session.peaks->operations / 1e12;
    facts["peaks"]["arithmetic"] = session.peaks->arithmetic;
    facts["peaks"]["comparisons_per_second"] = session.peaks->comparisons;
  }
  facts["cases"] = nlohmann::ordered_json::array();
  for (const Result& result : session.results) facts["cases"].push_back(describe(result));
  return facts.dump(1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace cpn::bench

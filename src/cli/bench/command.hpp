// What `cpn bench` can be asked for.
#pragma once

#include <vector>

#include "cli/bench/problem.hpp"
#include "cli/commands.hpp"

namespace cpn::cli {

/// Where a GPU's queries and answers lie.
enum class Batches : std::uint8_t { device, host, both };
inline constexpr std::array<std::string_view, 3> kBatchesNames = {"device", "host", "both"};

struct BenchArguments {
  std::vector<bench::Shape> shapes;  ///< empty for the device's standard problems
  bench::Source source = bench::Source::gaussian;
  bench::Task task = bench::Task::plain;
  std::string only;
  std::vector<std::int64_t> ks;  ///< empty for each problem's own
  std::int64_t outputs = 8;
  double scale = 1;
  std::uint64_t seed = 0;

  Batches batches = Batches::both;
  bool direct = false;
  bool sweep = false;
  double seconds = 0.5;
  bool check = false;
  bool list = false;
  bool json = false;
  Path output;
  MachineArguments machine;
};

/// @throws Error, after the last case, if any failed or differed from the reference
void benchmark(const BenchArguments& arguments);

}  // namespace cpn::cli

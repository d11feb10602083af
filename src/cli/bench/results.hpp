// What `cpn bench` has found, as a table and as JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/bench/peaks.hpp"
#include "cli/bench/problem.hpp"
#include "cpn/context.hpp"

namespace cpn::bench {

struct Timing {
  double median;
  double least;
  std::int64_t runs;
};

/// One problem and k, run one way.
struct Result {
  Problem problem;
  std::int64_t k;
  bool resident;
  Search search;
  std::string tuning = {};

  double bytes = 0;
  std::int64_t verified_rows = 0;
  double screened = 0;     ///< a share of the rows
  double second_pass = 0;  ///< likewise
  std::int64_t scratch_bytes = 0;
  std::optional<Timing> timing = {};
  std::optional<Floor> floor = {};
  std::string skipped = {};  ///< why the tuning cannot serve the problem, if so
  std::string failure = {};  ///< why it did not run, or was wrong, if so
};

struct Session {
  std::string device;
  bool simulated;
  std::int64_t outputs;
  std::uint64_t seed;
  std::optional<Peaks> peaks = {};
  std::vector<Result> results = {};
};

/// A Markdown table that is printed a row at a time, so its columns have fixed widths.
std::string table_head(const Session& session);
std::string table_row(const Result& result);

/// For each problem and k that is screened, the fastest tuning beside the default.
std::string sweep_table(const Session& session);

std::string to_json(const Session& session);

}  // namespace cpn::bench

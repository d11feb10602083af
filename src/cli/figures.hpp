// What `cpn eval` reports, for arrays and for tables.
#pragma once

#include <span>

#include "cli/report.hpp"
#include "cpn/context.hpp"
#include "cpn/metrics.hpp"

namespace cpn::cli {

/// @param labels one for each class
void add_figures(Report& report, const Confusion& confusion, std::span<const std::string> labels);

/// @param targets their names, or none to leave out the figures of each
void add_figures(Report& report, const Residuals& residuals,
                 const std::vector<std::string>& targets = {});

struct EvalRun {
  std::int64_t rows = 0;
  std::int64_t no_winner = 0;
  std::int64_t k = 0;
  double seconds = 0;  ///< spent recalling
};

void add_run(Report& report, const EvalRun& run, const Context& context);

}  // namespace cpn::cli

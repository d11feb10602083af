// What `cpn ccn` can ask for.
#pragma once

#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cpn/ccn.hpp"
#include "cpn/csv.hpp"

namespace cpn::cli {

struct CcnArguments {
  Path table;   ///< the records, or the cues
  Path memory;  ///< the one that is read
  Path output;
  CsvOptions csv;
  ccn::RecordOptions options;
  ccn::Match match = ccn::Match::all;
  bool verbatim = false;
  MachineArguments machine;
};

void ccn_store(const CcnArguments& arguments);
void ccn_recall(const CcnArguments& arguments);
void ccn_remove(const CcnArguments& arguments);

/// For `cpn info`.
Report describe(const ccn::RecordMemory& memory);
Report describe(const ccn::NeuronMemory& memory);

}  // namespace cpn::cli

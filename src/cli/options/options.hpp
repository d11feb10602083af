// The options of each command, and those that several share.
#pragma once

#include "cli/options/parser.hpp"
#include "cpn/csv.hpp"

namespace cpn::cli {

void add_store(Command program);
void add_train(Command program);
void add_recall(Command program);
void add_eval(Command program);
void add_info(Command program);
void add_ccn(Command program);
void add_bench(Command program);

void add_machine(Command command, MachineArguments& arguments);
void add_split(Command command, Split& split);

/// @return the options, which exclude each other
std::vector<Option> add_thresholds(Command command, ThresholdArguments& arguments,
                                   bool for_each_unit);

/// The delimiter and the encoding.
std::vector<Option> add_csv(const Group& group, CsvOptions& options);

}  // namespace cpn::cli

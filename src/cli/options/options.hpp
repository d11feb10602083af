// The options of each command, and those that several share.
#pragma once

#include "cli/options/parser.hpp"
#include "cli/table/commands.hpp"

namespace cpn::cli {

void add_store(Command program);
void add_train(Command program);
void add_recall(Command program);
void add_eval(Command program);
void add_info(Command program);
void add_plot(Command program);
void add_ccn(Command program);
void add_bench(Command program);

void add_machine(Command command, MachineArguments& arguments);
void add_split(Command command, Split& split);

/// @return the options, which exclude each other
std::vector<Option> add_thresholds(Command command, ThresholdArguments& arguments,
                                   bool for_each_unit);

/// The delimiter and the encoding.
std::vector<Option> add_csv(const Group& group, CsvOptions& options);

Option add_verbatim(const Group& group, bool& verbatim);

/// How a table is read. @return the options, which mean nothing for arrays
std::vector<Option> add_table_reading(Command command, TableArguments& table);

/// --missing, which takes what NaN means and a table's marks of missing cells alike.
void add_missing(const Group& group, Missing& missing, TableArguments& table);

/// Names of columns, with commas between them or one at a time.
Option add_columns(const Group& group, const std::string& name, std::vector<std::string>& columns,
                   const std::string& help);

/// @throws InvalidArgument for the first of `options` that was given. @param why follows its name
void refuse_given(const std::vector<Option>& options, std::string_view why);
/// As that, for marks of missing cells where there is no table.
void refuse_marks(const TableArguments& table);

}  // namespace cpn::cli

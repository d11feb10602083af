// One command line on several ranks.
//
// Rank 0 runs the command as any process would, and the others wait. Only a command that can be
// split calls them in, so all the rest, from --help to store, happens once.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>

#include "cli/commands.hpp"
#include "cpn/ranks.hpp"

namespace cpn::cli {

/// Runs the command on all `ranks`, and returns the same exit status on each.
/// @param rest a barrier at which a rank leaves its core to others
int run_on_ranks(Ranks& ranks, const std::function<void()>& rest,
                 std::span<const char* const> command_line);

/// The ranks that share this command, all of which come here. That is this process alone outside
/// `run_on_ranks`, and where an input is a pipe, which only one can read. Empty paths are skipped.
///
/// @throws Error on all ranks, if one of them does not see the inputs as rank 0 does
Ranks& enlist_ranks(std::initializer_list<Path> inputs);

/// Whether this process is under `run_on_ranks`.
bool in_job();
/// Whether it is a rank other than 0, and so writes no file and tells nothing.
bool is_helper();

/// Keeps what a helper would have told, in case it fails before rank 0 can hear of it.
void hold_back(std::string_view text);

}  // namespace cpn::cli

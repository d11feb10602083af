// What a launcher such as mpirun or srun has left in the environment.
//
// Its variables also reach every command that a task's script or program runs. Such a command is
// not a rank: starting MPI there would hang, or join it to unrelated work. So commands only work
// together where they are known to be the same, and otherwise keep out of each other's files.
#pragma once

#include <span>

#include "cli/commands.hpp"

namespace cpn::cli {

/// The tasks that the launcher started; 1 if there is none.
int launched_tasks();

/// Whether there are several, and they are to share this command: because Open MPI's mpirun says
/// that it started this very command line on all, or because the line has --split.
bool launched_together(std::span<const char* const> command_line);

/// For a command that works alone among several tasks: reserves an output until the process ends.
/// @throws InvalidArgument if another task is writing there
void claim_output(const Path& output);

}  // namespace cpn::cli

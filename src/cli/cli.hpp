#pragma once

namespace cpn::cli {

inline constexpr int kFailed = 1;

/// Runs the `cpn` command, and returns its exit status: 0, 1 for a failure, or 2 for a bad command
/// line. It expects signals to have their default effects.
int run(int argc, const char* const* argv);

}  // namespace cpn::cli

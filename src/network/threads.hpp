#pragma once

#include <filesystem>

namespace cpn::detail {

/// The threads that a context takes by default: OMP_NUM_THREADS if it is set, or else the cores of
/// this process's affinity, within the CPU quota of its control group and of those above it.
int default_threads(const std::filesystem::path& cgroup_root = "/sys/fs/cgroup",
                    const std::filesystem::path& own_cgroups = "/proc/self/cgroup");

}  // namespace cpn::detail

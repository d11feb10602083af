#include "network/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>

namespace cpn::detail {
namespace {

namespace fs = std::filesystem;

/// The CPUs' worth of time that one control group allows, in either version's files.
double quota_of(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

}  // namespace

int default_threads(const fs::path& cgroup_root, const fs::path& own_cgroups) {
  if (const char* asked = std::getenv("OMP_NUM_THREADS"); asked && std::atoi(asked) > 0) {
    return std::atoi(asked);
  }
  double cpus = std::min<double>(omp_get_num_procs(), quota_of(cgroup_root));
  std::ifstream lines(own_cgroups);
  // Lines read "number:controllers:path", with no controllers in version 2.
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    if (!controllers.empty() && controllers.find("cpu") == std::string::npos) continue;
    fs::path group = controllers.empty() ? cgroup_root : cgroup_root / "cpu";
    cpus = std::min(cpus, quota_of(group));
    for (const fs::path& level : fs::path(path).relative_path()) {
      cpus = std::min(cpus, quota_of(group /= level));
    }
  }
  return static_cast<int>(std::ceil(cpus));
}

}  // namespace cpn::detail

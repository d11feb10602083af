// The cpn command links no MPI. Ranks that are to work together become cpn-mpi, which lies beside
// it.
#include <unistd.h>

#include <cstring>

#include "cli/cli.hpp"
#include "cli/files.hpp"
#include "cli/launcher.hpp"

int main(int argc, char** argv) {
  using namespace cpn::cli;
  if (!launched_together({argv, argv + argc})) return run(argc, argv);
  std::error_code unknown;
  const Path with_mpi =
      std::filesystem::read_symlink("/proc/self/exe", unknown).replace_filename("cpn-mpi");
  ::execv(with_mpi.c_str(), argv);
  const std::string cause = std::strerror(errno);
  tell("cpn: " + std::to_string(launched_tasks()) + " ranks cannot share a command without " +
       with_mpi.string() + " (" + cause + "); build cpn with -DCPN_MPI=ON, or run one process\n");
  return kFailed;
}

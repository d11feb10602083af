// cpn-mpi: the cpn command on the ranks of MPI_COMM_WORLD.
#include <chrono>
#include <thread>

#include "cli/cli.hpp"
#include "cli/files.hpp"
#include "cli/job.hpp"
#include "cli/launcher.hpp"
#include "cpn/mpi.hpp"

namespace {

/// MPI_Barrier would spin, on cores that rank 0 may want for a command of its own.
void rest() {
  MPI_Request arrival = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &arrival);
  for (int done = 0; MPI_Test(&arrival, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

int run(std::span<const char* const> command_line, int thread_level) {
  if (thread_level < MPI_THREAD_FUNNELED) {
    cpn::cli::tell("cpn: this MPI allows a process no threads; use one with MPI_THREAD_FUNNELED\n");
    return cpn::cli::kFailed;
  }
  cpn::mpi::Communicator ranks;
  if (const int tasks = cpn::cli::launched_tasks(); tasks > 1 && ranks.size() == 1) {
    cpn::cli::tell("cpn: the launcher started " + std::to_string(tasks) +
                   " tasks, but MPI finds each alone; use the mpirun of the MPI that cpn was built "
                   "with, or srun --mpi=pmix\n");
    return cpn::cli::kFailed;
  }
  return cpn::cli::run_on_ranks(ranks, rest, command_line);
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int status = run({argv, argv + argc}, provided);
  // A launcher ends all ranks once one has failed, so none leaves before rank 0 has said why.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}

// An MPI program of a user's, for the command's tests.
//
//   program die X CHECKPOINT   trains as `cpn train --units 16` does, until rank 1 is killed
//   program run COMMAND        has rank 1 alone run a shell command
#include <csignal>
#include <cstdlib>

#include "cpn/io.hpp"
#include "cpn/mpi.hpp"

namespace {

void die_in_training(cpn::Ranks& ranks, const char* x_path, const char* checkpoint) {
  const cpn::Array x = cpn::read_array(x_path);
  const cpn::Portion own = ranks.portion(x.rows());
  const auto die = [&](const cpn::Epoch& epoch) {
    return epoch.number < 3 || ranks.rank() != 1 || std::raise(SIGKILL) != 0;
  };
  cpn::Context context = ranks.context();
  ranks.train(context, x.view().slice(own.first, own.count), {},
              {.units = 16, .on_epoch = die, .checkpoint = checkpoint});
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  cpn::mpi::Communicator ranks;
  if (std::string_view(argv[1]) == "die") die_in_training(ranks, argv[2], argv[3]);
  const bool failed = argc == 3 && ranks.rank() == 1 && std::system(argv[2]) != 0;
  MPI_Finalize();
  return failed ? 1 : 0;
} catch (const std::exception&) {
  return 2;
}

// Each rank makes its share of 1000 points in four clusters, and together they learn the classes.
// The network is the same on any number of ranks: mpirun -n 3 ./clusters
#include <cpn/mpi.hpp>
#include <iostream>

namespace {

void learn(cpn::Ranks& ranks) {
  const cpn::Portion own = ranks.portion(1000);
  cpn::Matrix<float> x(own.count, 1);
  cpn::Matrix<int> labels(own.count, 1);
  for (std::int64_t r = 0; r < own.count; ++r) {
    const auto point = static_cast<int>(own.first + r);
    labels(r, 0) = point % 4;
    x(r, 0) = 0.3F * labels(r, 0) + 1e-5F * point;
  }

  cpn::Context context = ranks.context();
  const cpn::Network network = ranks.train(context, x, cpn::Labels{labels}, {.units = 4});
  if (ranks.rank() > 0) return;
  const cpn::Matrix<float> query = {{0.9F}};
  std::cout << network.units() << " units; 0.9 is class " << network.classify(context, query)[0]
            << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int status = 0;
  try {
    cpn::mpi::Communicator ranks(MPI_COMM_WORLD);
    ranks.together([&] { learn(ranks); });
  } catch (const std::exception& error) {  // Every rank comes here, or none does.
    std::cerr << error.what() << '\n';
    status = 1;
  }
  MPI_Finalize();
  return status;
}

// cpn over MPI. Link cpn::mpi, from `find_package(cpn COMPONENTS mpi)`.
#pragma once

#include <mpi.h>

#include "cpn/ranks.hpp"

namespace cpn::mpi {

/// The ranks of an MPI communicator; see `Ranks` for what they can do.
///
/// It talks on a duplicate, so its messages never meet the caller's, and only on the calling
/// thread: if that is the main one, MPI_THREAD_FUNNELED is enough. A failure of MPI itself goes to
/// the communicator's error handler, and is thrown as `Error` if that returns.
class Communicator final : public Ranks {
 public:
  /// Collective, as is the destructor unless MPI has been finalised.
  ///
  /// @param most_bytes the largest message, the same on every rank; MPI counts in `int`
  /// @throws InvalidArgument if MPI is not running, or for a null or inter-communicator
  explicit Communicator(MPI_Comm comm = MPI_COMM_WORLD, int most_bytes = 1 << 26);
  ~Communicator() override;

 private:
  struct Place;
  Communicator(MPI_Comm comm, const Place& place, int most_bytes);

  void reduce_piece(std::int64_t* values, int count, Reduction reduction) override;
  void merge_piece(std::uint64_t* lists, int count, int k) override;
  void broadcast_piece(std::byte* bytes, int count, int root) override;
  void gather_piece(const std::byte* own, std::byte* all, const int* counts, const int* offsets,
                    To to) override;

  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Op merge_ = MPI_OP_NULL;
};

}  // namespace cpn::mpi

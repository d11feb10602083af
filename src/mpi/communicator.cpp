// Each of the ranks' collectives is one of MPI 3.0's.
#include "cpn/mpi.hpp"

namespace cpn::mpi {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error("MPI failed: " + text.substr(0, length));
}

bool running() {
  int initialised = 0;
  int finalised = 0;
  MPI_Initialized(&initialised);
  MPI_Finalized(&finalised);
  return initialised != 0 && finalised == 0;
}

}  // namespace

struct Communicator::Place {
  explicit Place(MPI_Comm comm) {
    if (!running()) throw InvalidArgument("Communicator: MPI is not running; call MPI_Init first");
    int joins_two_groups = 0;
    if (comm != MPI_COMM_NULL) check(MPI_Comm_test_inter(comm, &joins_two_groups));
    if (comm == MPI_COMM_NULL || joins_two_groups != 0) {
      throw InvalidArgument("Communicator: got a null or inter-communicator; pass one group");
    }
    check(MPI_Comm_rank(comm, &rank));
    check(MPI_Comm_size(comm, &size));
    MPI_Comm local = MPI_COMM_NULL;
    check(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &local));
    check(MPI_Allreduce(&rank, &machine, 1, MPI_INT, MPI_MIN, local));
    check(MPI_Comm_free(&local));
  }

  int rank = 0;
  int size = 0;
  int machine = 0;
};

Communicator::Communicator(MPI_Comm comm, int most_bytes)
    : Communicator(comm, Place(comm), most_bytes) {}

Communicator::Communicator(MPI_Comm comm, const Place& place, int most_bytes)
    : Ranks(place.rank, place.size, place.machine, most_bytes) {
  check(MPI_Comm_dup(comm, &comm_));
  // MPI may cut a reduction between elements, so a whole list is one element.
  const auto merge = [](void* from, void* into, int* count, MPI_Datatype* list) {
    int bytes = 0;
    MPI_Type_size(*list, &bytes);
    merge_lists(static_cast<const std::uint64_t*>(from), static_cast<std::uint64_t*>(into), *count,
                bytes / 8);
  };
  check(MPI_Op_create(merge, /*commute=*/1, &merge_));
}

Communicator::~Communicator() {
  if (!running()) return;
  MPI_Op_free(&merge_);
  MPI_Comm_free(&comm_);
}

void Communicator::reduce_piece(std::int64_t* values, int count, Reduction reduction) {
  check(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T,
                      reduction == Reduction::sum ? MPI_SUM : MPI_MAX, comm_));
}

void Communicator::merge_piece(std::uint64_t* lists, int count, int k) {
  MPI_Datatype list = MPI_DATATYPE_NULL;
  check(MPI_Type_contiguous(k, MPI_UINT64_T, &list));
  check(MPI_Type_commit(&list));
  const int status = MPI_Allreduce(MPI_IN_PLACE, lists, count, list, merge_, comm_);
  MPI_Type_free(&list);
  check(status);
}

void Communicator::broadcast_piece(std::byte* bytes, int count, int root) {
  check(MPI_Bcast(bytes, count, MPI_BYTE, root, comm_));
}

void Communicator::gather_piece(const std::byte* own, std::byte* all, const int* counts,
                                const int* offsets, To to) {
  const int count = counts[rank()];
  check(to == To::all
            ? MPI_Allgatherv(own, count, MPI_BYTE, all, counts, offsets, MPI_BYTE, comm_)
            : MPI_Gatherv(own, count, MPI_BYTE, all, counts, offsets, MPI_BYTE, 0, comm_));
}

}  // namespace cpn::mpi

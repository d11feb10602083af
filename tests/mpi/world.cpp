#include "mpi/world.hpp"

#include <algorithm>

namespace cpn::test {
namespace {

class World : public ::testing::Environment {
  void SetUp() override {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  void TearDown() override { MPI_Finalize(); }
};

[[maybe_unused]] const auto* const kWorld = ::testing::AddGlobalTestEnvironment(new World);

}  // namespace

void on_each_count(const std::function<void(Ranks&)>& work) {
  constexpr int kShortMessage = 2001;
  const mpi::Communicator world;
  for (int count = 1; count <= world.size(); ++count) {
    MPI_Comm some = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world.rank() < count ? 0 : MPI_UNDEFINED, 0, &some);
    if (some == MPI_COMM_NULL) continue;
    SCOPED_TRACE(::testing::Message() << "rank " << world.rank() << " of " << count);
    mpi::Communicator ranks(some, kShortMessage);
    MPI_Comm_free(&some);
    work(ranks);
  }
}

Portion uneven_portion(const Ranks& ranks, std::int64_t total, std::uint64_t seed) {
  Random random(seed);
  std::vector<std::int64_t> cuts = {0, total};
  while (std::ssize(cuts) <= ranks.size()) {
    cuts.push_back(std::clamp<std::int64_t>(random.between(-total / 4, total * 5 / 4), 0, total));
  }
  std::ranges::sort(cuts);
  return {cuts[ranks.rank()], cuts[ranks.rank() + 1] - cuts[ranks.rank()], total};
}

std::filesystem::path shared(Ranks& ranks, const std::filesystem::path& path) {
  const auto own = std::as_bytes(std::span(path.native()));
  std::vector<std::byte> bytes(own.begin(), own.end());
  ranks.broadcast(bytes);
  return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace cpn::test

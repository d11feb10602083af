// Tests that all the ranks of an mpirun run in step. They use EXPECT, since a rank that left a test
// early would leave the others waiting.
#pragma once

#include <filesystem>
#include <functional>

#include "cpn/mpi.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {

/// Runs `work` on the first rank, then on the first two, and so on. Messages are cut short, so that
/// every collective goes in pieces, as those above 2 GB do.
void on_each_count(const std::function<void(Ranks&)>& work);

/// This rank's part of a split that `seed` decides. Parts are uneven, and often empty.
Portion uneven_portion(const Ranks& ranks, std::int64_t total, std::uint64_t seed);

inline InputView rows_in(InputView all, const Portion& own) {
  return all.slice(own.first, own.count);
}

/// Collective: rank 0's path.
std::filesystem::path shared(Ranks& ranks, const std::filesystem::path& path);

inline Context one_thread() { return Context({.device = "cpu", .threads = 1}); }

}  // namespace cpn::test

// Many threads recall from one network, whose packed copies they race to build. For
// ThreadSanitizer, which cannot see into OpenMP's runtime: so each context has one thread.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <latch>
#include <random>
#include <thread>

#include "cpn/cpn.hpp"

namespace {

constexpr int kThreads = 6;

cpn::Matrix<float> random_rows(std::int64_t rows, std::int64_t cols, std::mt19937& random) {
  cpn::Matrix<float> values(rows, cols);
  std::normal_distribution<float> normal;
  std::ranges::generate(values.values(), [&] { return normal(random); });
  return values;
}

/// From x, from y and from both, since each has its own instars.
std::vector<cpn::Matrix<float>> recall_each_way(const cpn::Network& network, cpn::Context& context,
                                                const cpn::Cue& cue) {
  std::vector<cpn::Matrix<float>> found;
  for (const cpn::Cue& part : {cpn::Cue{.x = cue.x}, cpn::Cue{.y = cue.y}, cue}) {
    found.emplace_back(cue.x.rows(), network.outputs());
    network.recall_into(context, part, {.y = found.back()}, {.k = 3});
  }
  return found;
}

int count_wrong_threads(const cpn::Network& network, const cpn::Cue& cue) {
  cpn::Context reference({.device = "reference"});
  const auto expected = recall_each_way(cpn::Network(network), reference, cue);
  std::atomic<int> wrong = 0;
  std::latch start(kThreads);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, search = static_cast<cpn::Search>(thread % 3)] {
      cpn::Context context({.device = "cpu", .threads = 1, .search = search});
      start.arrive_and_wait();
      wrong += recall_each_way(network, context, cue) != expected;
      wrong += recall_each_way(cpn::Network(network), context, cue) != expected;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return wrong;
}

}  // namespace

int main() try {
  std::mt19937 random(1);
  cpn::Context context({.device = "cpu", .threads = 1});
  cpn::Network network = cpn::Network::store(context, random_rows(300, 40, random),
                                             random_rows(300, 20, random), {.full = true});
  int wrong = 0;
  for (int round = 0; round < 4; ++round) {
    const cpn::Matrix<float> x = random_rows(50, 40, random);
    const cpn::Matrix<float> y = random_rows(50, 20, random);
    wrong += count_wrong_threads(network, {x, y});
    network.add(context, x, y);  // Leaves the packed copies stale for the next round.
  }
  std::printf("%d wrong results\n", wrong);
  return wrong != 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

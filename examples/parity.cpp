// What the network cannot do. It answers as its nearest units do, and the nearest neighbours of a
// byte all have the other parity.

#include <bit>
#include <cpn/cpn.hpp>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "claims.hpp"

namespace {

struct Table {
  cpn::Matrix<float> bits;
  cpn::Matrix<int> parity;
};

Table tabulate(std::span<const unsigned> bytes) {
  Table table = {cpn::Matrix<float>(std::ssize(bytes), 8), cpn::Matrix<int>(std::ssize(bytes), 1)};
  for (int row = 0; row < std::ssize(bytes); ++row) {
    for (int bit = 0; bit < 8; ++bit)
      table.bits(row, bit) = static_cast<float>(bytes[row] >> bit & 1);
    table.parity(row, 0) = std::popcount(bytes[row]) % 2;
  }
  return table;
}

/// Prints and returns the percentage of `table` that `net` gets right.
double report(const char* label, cpn::Context& context, const cpn::Network& net,
              const Table& table) {
  const std::vector<std::int32_t> found = net.classify(context, table.bits);
  int right = 0;
  for (int row = 0; row < std::ssize(found); ++row) {
    right += net.classes()[found[row]] == table.parity(row, 0) ? 1 : 0;
  }
  const double percent = 100.0 * right / static_cast<double>(found.size());
  std::printf("%-48s %5.1f%% right\n", label, percent);
  return percent;
}

void parity() {
  std::vector<unsigned> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  std::mt19937 engine(1);  // Shuffled by hand, since std::shuffle differs between libraries.
  for (std::size_t i = 1; i < bytes.size(); ++i) std::swap(bytes[i], bytes[engine() % (i + 1)]);
  const Table all = tabulate(bytes);
  const Table seen = tabulate(std::span(bytes).first(192));
  const Table unseen = tabulate(std::span(bytes).last(64));

  cpn::Context context;
  const auto stored = cpn::Network::store(context, seen.bits, cpn::Labels{seen.parity});
  claim(report("192 bytes stored, tested on them", context, stored, seen) == 100,
        "it remembers what it was shown");
  claim(report("192 bytes stored, tested on the other 64", context, stored, unseen) == 0,
        "every unseen byte gets its neighbour's parity");

  const auto trained =
      cpn::Network::train(context, all.bits, cpn::Labels{all.parity}, {.units = 32});
  claim(report("32 units trained and tested on all 256 bytes", context, trained, all) < 70,
        "a small codebook does little better than a coin");
}

}  // namespace

int main() { return run(parity); }

// Counter-based random draws: each is a function of its key alone, so no split of the work and no
// resumption can change it.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace cpn::detail {

class Draws {
 public:
  enum class Use : std::uint8_t { start, candidate, acceptance, shuffle };

  Draws(std::uint64_t seed, Use use, std::int64_t epoch = 0)
      : key_(mix(mix(mix(seed) + static_cast<std::uint64_t>(use)) + epoch)) {}

  std::uint64_t bits(std::uint64_t counter) const { return mix(key_ + mix(counter)); }

  /// Uniform on [0, bound).
  std::uint64_t below(std::uint64_t bound, std::uint64_t counter) const {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::uint64_t>(Wide{bits(counter)} * bound >> 64);
  }

  /// Uniform on [0, 1).
  double fraction(std::uint64_t counter) const {
    return static_cast<double>(bits(counter) >> 11) * 0x1p-53;
  }

  /// The numbers below `count`, in a uniformly random order.
  std::vector<std::int64_t> permutation(std::int64_t count) const {
    std::vector<std::int64_t> order(count);
    for (std::int64_t i = 0; i < count; ++i) {
      const std::uint64_t place = below(i + 1, i);
      order[i] = order[place];
      order[place] = i;
    }
    return order;
  }

 private:
  /// SplitMix64's output function.
  static std::uint64_t mix(std::uint64_t value) {
    value += 0x9E3779B97F4A7C15ULL;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9ULL;
    value = (value ^ value >> 27) * 0x94D049BB133111EBULL;
    return value ^ value >> 31;
  }

  std::uint64_t key_;
};

}  // namespace cpn::detail

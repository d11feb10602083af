// A search in parts: each shard of a layer lists its best units, and the lists are merged.
//
// Keys are totally ordered and carry the whole layer's unit numbers, so neither the cuts nor the
// order of merging can change the result. `Backend::blend` then turns the keys into results.
#pragma once

#include "network/backend.hpp"

namespace cpn::detail {

/// Units or rows `first` onwards.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }
};

/// One of `parts` ranges that cover `total` in order, and whose lengths differ by at most 1.
inline Range even_part(std::int64_t total, int parts, int index) {
  const std::int64_t first = total * index / parts;
  return {first, total * (index + 1) / parts - first};
}

/// Calls `visit(Range)` on as few even parts of `total` as have at most `longest` each.
template <class Visit>
void for_each_block(std::int64_t total, std::int64_t longest, Visit visit) {
  const std::int64_t blocks = (total + longest - 1) / longest;
  for (std::int64_t first = 0, left = blocks; left > 0; --left) {
    const Range block = {first, (total - first) / left};
    visit(block);
    first = block.end();
  }
}

/// The host memory that `search_shard` and its list take, for each place of each row.
inline constexpr std::int64_t kListBytesPerPlace = 16;

/// Some of a layer's units. It reads that layer's values, which must outlive it and stay unchanged.
struct Shard {
  Shard(const Layer& whole, Range units)
      : first(units.first), layer(whole, units.first, units.count) {}

  std::int64_t first;  ///< the number that its unit 0 has in the whole layer
  Layer layer;
};

/// A layer in `parts` shards of about one size, some perhaps empty. They are kept with the layer
/// and follow its changes, so that backends' copies of them last from call to call.
std::span<const Shard> even_shards(const Layer& whole, int parts);

/// A layer's first units, likewise kept. There are `units` of them, unless it has been made before.
/// Null if it has not, and `units` is 0.
const Shard* leading_shard(const Layer& whole, std::int64_t units);

/// Merges a shard's winners into each row's list, or refuses the first bad row as a search of the
/// whole layer would. An empty shard reads no row.
///
/// @param rows in either memory; at least one
/// @param best [rows, k] on the host, each list ascending; lists start as `rules::kNoWinner`
void search_shard(Backend& backend, const Shard& shard, const Rows& rows,
                  std::span<rules::Key> best);

/// The same for a layer whose unit 0 has the number `first`.
void search_shard(Backend& backend, const Layer& layer, std::int64_t first, const Rows& rows,
                  std::span<rules::Key> best);

/// Leaves in each list of `best` the `k` lowest keys of it and its list in `other`.
void merge_lists(std::span<rules::Key> best, std::span<const rules::Key> other, int k);

}  // namespace cpn::detail

#include "network/split/shards.hpp"

#include <algorithm>

namespace cpn::detail {
namespace {

using rules::Key;

/// Makes the k lowest of two ascending lists, in place, from the last key to the first.
void merge_list(Key* best, const Key* other, int k) {
  int own = 0;
  int taken = 0;
  while (own + taken < k) ++(other[taken] < best[own] ? taken : own);
  while (taken > 0) {
    Key& place = best[own + taken - 1];
    place = own > 0 && best[own - 1] > other[taken - 1] ? best[--own] : other[--taken];
  }
}

/// Tells a shard of the changes to its units. It then ends before unit `end`.
void follow(Shard& shard, const Layer& whole, const Changes& changes, std::int64_t end) {
  const auto from = std::ranges::lower_bound(changes.units, shard.first);
  shard.layer.follow(whole, shard.first, {from, std::ranges::lower_bound(changes.units, end)});
}

struct EvenShards : Mirror {
  std::vector<Shard> shards;
};

struct LeadingShard : Mirror {
  std::unique_ptr<Shard> shard;
};

}  // namespace

std::span<const Shard> even_shards(const Layer& whole, int parts) {
  const auto update = [&](EvenShards& kept, const Changes& changes) {
    std::vector<Shard>& shards = kept.shards;
    // Moving a cut copies every shard again. So new units join the last, until it is 1/8 too long.
    if (changes.everything ||
        8 * (whole.units() - shards.back().first - 1) * parts > 9 * whole.units()) {
      shards.clear();
      shards.reserve(parts);
      for (int p = 0; p < parts; ++p)
        shards.emplace_back(whole, even_part(whole.units(), parts, p));
      return;
    }
    for (int p = 0; p < parts; ++p) {
      follow(shards[p], whole, changes, p + 1 < parts ? shards[p + 1].first : whole.units());
    }
  };
  return whole.mirror<EvenShards>(parts, update).shards;
}

const Shard* leading_shard(const Layer& whole, std::int64_t units) {
  const auto is_made = [](const LeadingShard& kept) { return kept.shard != nullptr; };
  if (units == 0 && !whole.table().peek<LeadingShard>(0, is_made)) return nullptr;
  const auto update = [&](LeadingShard& kept, const Changes& changes) {
    const std::int64_t count = kept.shard ? kept.shard->layer.units() : units;
    if (!changes.everything) return follow(*kept.shard, whole, changes, count);
    kept.shard = std::make_unique<Shard>(whole, Range{0, count});
  };
  return whole.mirror<LeadingShard>(0, update).shard.get();
}

void search_shard(Backend& backend, const Shard& shard, const Rows& rows, std::span<Key> best) {
  search_shard(backend, shard.layer, shard.first, rows, best);
}

void search_shard(Backend& backend, const Layer& layer, std::int64_t first, const Rows& rows,
                  std::span<Key> best) {
  const auto k = static_cast<int>(std::ssize(best) / rows.count());
  const auto places = static_cast<int>(std::min<std::int64_t>(k, layer.units()));
  if (places == 0) return;
  Storage<std::int32_t> units(rows.count() * places);
  Storage<float> scores(units.size());
  backend.recall({.layer = &layer,
                  .rows = rows,
                  .k = places,
                  .units = {units.data(), rows.count(), places},
                  .scores = {scores.data(), rows.count(), places}});

  std::vector<Key> list(k, rules::kNoWinner);
  for (std::int64_t row = 0, at = 0; row < rows.count(); ++row) {
    for (int j = 0; j < places; ++j, ++at) {
      const float cost = rules::flip(layer.activation(), scores[at]);
      const auto unit = static_cast<std::int32_t>(first + units[at]);
      list[j] = units[at] < 0 ? rules::kNoWinner : rules::make_key(cost, unit);
    }
    merge_list(&best[row * k], list.data(), k);
  }
}

void merge_lists(std::span<Key> best, std::span<const Key> other, int k) {
  for (std::size_t at = 0; at < best.size(); at += k) merge_list(&best[at], &other[at], k);
}

}  // namespace cpn::detail

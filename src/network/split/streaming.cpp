#include "network/split/streaming.hpp"

#include <algorithm>

#include "cpu/parallel.hpp"
#include "network/split/shards.hpp"
#include "network/summaries.hpp"

namespace cpn::detail {
namespace {

using cpu::ceil_div;
using rules::Key;

/// What stays takes this part of the room, so that what passes by has the rest.
constexpr std::int64_t staying_part(std::int64_t room) { return room / 4 * 3; }

/// The units of a shard in that much room, less some for its padding.
std::int64_t units_in(std::int64_t room, std::int64_t unit_room) {
  return std::max(room / 8 * 7 / unit_room, kFewestStreamedUnits);
}

std::int64_t host_row_bytes(const Rows& rows) {
  std::int64_t bytes = 0;
  for (int p = 0; p < rows.part_count(); ++p) {
    const InputView& values = rows.part(p).values;
    if (values.memory() == Memory::host) bytes += values.cols() * size_of(values.dtype());
  }
  return bytes;
}

/// Fills each row's list from a layer that needs `missing` bytes, which is more than there is.
void search_in_shards(Backend& backend, const Query& search, std::int64_t missing,
                      std::span<Key> best) {
  const Layer& layer = *search.layer;
  const std::int64_t unit_room = ceil_div(missing, layer.units());
  const std::int64_t room = backend.room();
  // A shard must be smaller than its layer, whatever has been freed meanwhile.
  const std::int64_t fitting = std::min(room / unit_room, layer.units());
  const std::int64_t could_stay =
      std::min(staying_part(fitting), fitting - 2 * kFewestStreamedUnits);
  const Shard* staying = leading_shard(layer, could_stay < kFewestStreamedUnits ? 0 : could_stay);
  const std::int64_t stayed = staying != nullptr ? staying->layer.units() : 0;
  const std::int64_t promised =
      staying != nullptr ? backend.missing_bytes({&staying->layer, search.rows, search.k}) : 0;
  const std::int64_t count = search.rows.count();
  const std::int64_t held = rows_to_hold({.rows = count,
                                          .row_bytes = host_row_bytes(search.rows),
                                          .list_bytes = search.k * std::int64_t{sizeof(Key)},
                                          .units = layer.units() - stayed,
                                          .unit_bytes = layer.dim() * std::int64_t{sizeof(float)},
                                          .unit_room = unit_room,
                                          .room = room - promised});

  for_each_block(count, held > 0 ? held : count, [&](Range block) {
    Rows rows = search.rows.slice(block.first, block.count);
    std::array<std::shared_ptr<void>, 2> owners;
    for (int p = 0; held > 0 && p < rows.part_count(); ++p) {
      rows.part(p).values = backend.hold(rows.part(p).values, owners[p]);
    }
    const std::span<Key> lists = best.subspan(block.first * search.k, block.count * search.k);
    if (staying != nullptr) search_shard(backend, *staying, rows, lists);
    for (Range units = {0, stayed}; units.end() < layer.units();) {
      const std::int64_t most = std::min(layer.units() - units.end(), layer.units() - 1);
      units = {units.end(), std::min(units_in(backend.room(), unit_room), most)};
      search_shard(backend, Shard(layer, units), rows, lists);
    }
  });
}

}  // namespace

std::int64_t rows_to_hold(const Traffic& traffic) {
  if (traffic.row_bytes == 0) return 0;
  const std::int64_t most = std::min(traffic.rows, staying_part(traffic.room) / traffic.row_bytes);
  if (most <= 0) return 0;
  const std::int64_t blocks = ceil_div(traffic.rows, most);
  const std::int64_t held = ceil_div(traffic.rows, blocks);
  // With the shard that stays.
  const auto shards = [&](std::int64_t room) {
    return 1.0 + ceil_div(traffic.units, units_in(room, traffic.unit_room));
  };
  const auto rows = static_cast<double>(traffic.rows);
  const double weights = static_cast<double>(traffic.units) * traffic.unit_bytes;
  const double if_rows_pass =
      weights + shards(traffic.room) * rows * (traffic.row_bytes + traffic.list_bytes);
  const double if_shards_pass =
      blocks * weights + rows * traffic.row_bytes +
      shards(traffic.room - held * traffic.row_bytes) * rows * traffic.list_bytes;
  return if_shards_pass < if_rows_pass ? held : 0;
}

void recall_streamed(Backend& backend, const Query& query) {
  const std::int64_t longest =
      ceil_div(backend.options().memory_budget, std::int64_t{query.k} * kListBytesPerPlace);
  for_each_block(query.rows.count(), longest, [&](Range block) {
    const Query some = query.slice(block.first, block.count);
    const Query search = {some.layer, some.rows, some.k};
    std::vector<Key> best(block.count * some.k, rules::kNoWinner);
    const std::int64_t missing = backend.missing_bytes(search);
    if (missing > 0 && needs_streaming(backend, search)) {
      search_in_shards(backend, search, missing, best);
    } else {
      search_shard(backend, *some.layer, 0, some.rows, best);
    }
    backend.blend(some, best);
  });
}

void distance_to_gathered_winner(Backend& backend, const Rows& rows, const std::int32_t* winners,
                                 const Table& table, float* distances) {
  const std::int64_t room = std::min(backend.room() / 2, backend.options().memory_budget);
  const std::int64_t most = std::max(table.units() / 2, kFewestStreamedUnits);
  const std::int64_t longest = std::min(units_in(room, (table.dim() + 1) * std::int64_t{4}), most);
  for_each_block(rows.count(), longest, [&](Range block) {
    std::vector<std::int32_t> places(block.count);
    backend.fetch(winners + block.first, places.data(), std::span(places).size_bytes());
    Table gathered(block.count, table.dim());
    for (std::int32_t row = 0; row < block.count; ++row) {
      gathered.set(row, table.row(std::max(places[row], 0)));
      if (places[row] >= 0) places[row] = row;
    }
    std::shared_ptr<void> owner;
    backend.distance_to_winner(rows.slice(block.first, block.count),
                               hold_winners(backend, places, owner), gathered,
                               distances + block.first);
  });
}

}  // namespace cpn::detail

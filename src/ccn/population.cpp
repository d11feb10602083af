#include "ccn/population.hpp"

namespace cpn::ccn {
namespace {

static_assert(kMaxZones == 1 << kZoneBits);

/// A hash of a cell for each zone.
class CellHash {
 public:
  void add(int cell) { state_ = (std::rotl(state_, 29) ^ cell) * 0x9E3779B97F4A7C15U; }
  std::uint32_t value() const { return (state_ ^ state_ >> 32) * 0xD6E8FEB86659FD93U >> 32; }

 private:
  std::uint64_t state_ = 1;
};

/// A bucket for each cell, unless there are far fewer neurons than cells.
int bits_for(const ZoneIndex& index, std::int32_t extent) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(std::min(index.last_cell, extent))));
}

/// The spare room that one more neuron in `bucket` takes.
std::int32_t room_to_grow(const ZoneIndex& index, Bucket bucket) {
  const bool fits =
      bucket.count == 0 || (bucket.count > 1 && bucket.count < index.lists[bucket.start - 1]);
  return fits ? 0 : 1 + 2 * bucket.count;
}

void append(ZoneIndex& index, Bucket& bucket, std::int32_t neuron) {
  if (const std::int32_t room = room_to_grow(index, bucket)) {
    const std::int32_t* list = bucket.count == 1 ? &bucket.start : &index.lists[bucket.start];
    index.lists[index.used] = room - 1;
    std::copy_n(list, bucket.count, &index.lists[index.used + 1]);
    bucket.start = index.used + 1;
    index.used += room;
  }
  (bucket.count == 0 ? bucket.start : index.lists[bucket.start + bucket.count]) = neuron;
  index.places[neuron] = bucket.count++;
}

struct Cells {
  int first;
  int count;
};

/// Where a neuron that hears `frequency` can be. A band mostly straddles two cells, but if the zone
/// has few distinct centres, one of those is empty.
Cells cells_near(const ZoneIndex& index, const Grid& grid, float frequency) {
  const auto empty = [&](int cell) {
    return index.buckets[bucket_of(cell, index.bits)].count == 0;
  };
  int first = grid.first_cell(frequency);
  int last = grid.last_cell(frequency);
  while (first < last && empty(first)) ++first;
  while (first < last && empty(last)) --last;
  return {first, last - first + 1};
}

}  // namespace

Population::Population(Sensitivity sensitivity, bool distinct)
    : sensitivity_(std::move(sensitivity)),
      grid_(Grid::for_tolerance(sensitivity_.tolerance)),
      distinct_(distinct),
      zones_(sensitivity_.zone_thresholds.size()) {}

std::int32_t Population::first_absent(std::int32_t from) const {
  if (from >= extent()) return from;
  if (size_ == extent()) return extent();
  const void* found = std::memchr(&members_[from], 0, extent() - from);
  return found == nullptr ? extent() : static_cast<const std::uint8_t*>(found) - members_.data();
}

std::int64_t Population::bytes() const {
  std::int64_t total = bytes_of(members_) + bytes_of(centres_) + whole_.bytes();
  for (const ZoneIndex& index : zones_) {
    total += bytes_of(index.buckets) + bytes_of(index.lists) + bytes_of(index.places);
  }
  return total;
}

std::uint32_t Population::hash_of(const float* centres) const {
  CellHash hash;
  for (int zone = 0; zone < zones(); ++zone) hash.add(grid_.cell(centres[zone]));
  return hash.value();
}

void Population::extend(std::int32_t extent) {
  if (extent <= this->extent()) return;
  if (distinct_) whole_.make_room(extent, hasher());
  centres_.resize(std::int64_t{extent} * zones());
  for (ZoneIndex& index : zones_) index.places.resize(extent);
  members_.resize(extent, 0);
}

// Each list gets half as much again, and the spare room is half the neurons. So lists must grow by
// a share of the neurons before this runs again, which keeps its cost for each of them constant.
void Population::lay_out(int zone) {
  ZoneIndex& index = zones_[zone];
  const int bits = bits_for(index, extent());
  Storage<Bucket> buckets(std::size_t{1} << bits);
  const auto for_each_member = [&](auto visit) {
    for (std::int32_t neuron = 0; neuron < extent(); ++neuron) {
      if (!members_[neuron]) continue;
      visit(neuron, buckets[bucket_of(grid_.cell(centres(neuron)[zone]), bits)]);
    }
  };
  const auto capacity = [](Bucket bucket) { return bucket.count + bucket.count / 2; };

  for_each_member([](std::int32_t /*neuron*/, Bucket& bucket) { ++bucket.count; });
  std::int32_t used = 0;
  for (Bucket& bucket : buckets) {
    if (bucket.count < 2) continue;
    bucket.start = used + 1;
    used += 1 + capacity(bucket);
  }
  Storage<std::int32_t> lists(used + extent() / 2 + 3);
  for (Bucket& bucket : buckets) {
    if (bucket.count > 1) lists[bucket.start - 1] = capacity(bucket);
    bucket.count = 0;
  }
  for_each_member([&](std::int32_t neuron, Bucket& bucket) {
    (bucket.start == 0 ? bucket.start : lists[bucket.start + bucket.count]) = neuron;
    index.places[neuron] = bucket.count++;
  });
  index.buckets = std::move(buckets);
  index.lists = std::move(lists);
  index.used = used;
  index.bits = bits;
}

void Population::assign(std::span<const std::int32_t> neurons, const float* centres) {
  if (neurons.empty()) return;
  extend(neurons.back() + 1);
  for (const std::int32_t neuron : neurons) {
    members_[neuron] = 1;
    if (distinct_) whole_.insert(neuron, hash_of(centres));
    float* own = &centres_[std::int64_t{neuron} * zones()];
    for (ZoneIndex& index : zones_) {
      index.last_cell = std::max(index.last_cell, grid_.cell(*centres));
      *own++ = *centres++;
    }
  }
  size_ = std::ssize(neurons);
  for (int zone = 0; zone < zones(); ++zone) lay_out(zone);
}

void Population::insert(std::int32_t neuron, const float* centres) {
  extend(neuron + 1);
  for (int zone = 0; zone < zones(); ++zone) {
    ZoneIndex& index = zones_[zone];
    const int cell = grid_.cell(centres[zone]);
    index.last_cell = std::max(index.last_cell, cell);
    if (bits_for(index, extent()) > index.bits ||
        room_to_grow(index, index.buckets[bucket_of(cell, index.bits)]) >
            std::ssize(index.lists) - index.used) {
      lay_out(zone);
    }
  }

  // Nothing below allocates.
  for (int zone = 0; zone < zones(); ++zone) {
    ZoneIndex& index = zones_[zone];
    append(index, index.buckets[bucket_of(grid_.cell(centres[zone]), index.bits)], neuron);
    centres_[std::int64_t{neuron} * zones() + zone] = centres[zone];
  }
  if (distinct_) whole_.insert(neuron, hash_of(centres));
  members_[neuron] = 1;
  ++size_;
}

void Population::erase(std::int32_t neuron) noexcept {
  for (int zone = 0; zone < zones(); ++zone) {
    ZoneIndex& index = zones_[zone];
    Bucket& bucket = index.buckets[bucket_of(grid_.cell(centres(neuron)[zone]), index.bits)];
    if (--bucket.count == 0) continue;
    std::int32_t* list = &index.lists[bucket.start];
    const std::int32_t last = list[bucket.count];
    list[index.places[neuron]] = last;
    index.places[last] = index.places[neuron];
    if (bucket.count == 1) bucket.start = list[0];
  }
  if (distinct_) whole_.erase(neuron, hasher());
  members_[neuron] = 0;
  --size_;
}

bool Population::occupies(int zone, float centre) const {
  const ZoneIndex& index = zones_[zone];
  const int cell = grid_.cell(centre);
  const Bucket& bucket = index.buckets[bucket_of(cell, index.bits)];
  const std::int32_t* list = bucket.count < 2 ? &bucket.start : &index.lists[bucket.start];
  return std::any_of(list, list + bucket.count, [&](std::int32_t neuron) {
    return grid_.cell(centres(neuron)[zone]) == cell;
  });
}

std::int64_t Population::combinations(const Cue& cue) const {
  if (!distinct_ || cue.per_zone != 1) return 0;
  std::int64_t count = 1;
  for (int zone = 0; zone < zones(); ++zone) {
    if (cue.amplitude(zone, 0) == 0 || count > kMaxNeurons) return 0;
    count *= cells_near(zones_[zone], grid_, cue.frequency(zone, 0)).count;
  }
  for (int zone = 0; count > 1 && zone < zones(); ++zone) {
    if (turn_of(bands(), cue, zone) >> kZoneBits < static_cast<Turn>(count)) return 0;
  }
  return count;
}

template <class Report, class Floor>
void Population::search(const Cue& cue, bool every_zone, bool by_scan, Turn* turns, Report report,
                        Floor floor) const {
  if (by_scan) return scan(cue, every_zone, report);
  const std::int64_t count = every_zone ? combinations(cue) : 0;
  if (count == 0) return walk<Alone>(bands(), cue, every_zone, turns, report, floor);

  // Where no zone is rare, only the combination is. The scratch holds its cells.
  for (std::int64_t combination = 0; combination < count; ++combination) {
    CellHash hash;
    auto digits = static_cast<std::uint32_t>(combination);
    for (int zone = 0; zone < zones(); ++zone) {
      auto [cell, choices] = cells_near(zones_[zone], grid_, cue.frequency(zone, 0));
      if (choices > 1) {
        cell += static_cast<int>(digits % choices);
        digits /= choices;
      }
      hash.add(cell);
      turns[zone] = cell;
    }
    whole_.find(hash.value(), [&](std::int32_t neuron) {
      const float* own = centres(neuron);
      const auto lies_in = [&](float centre, int cell) { return grid_.cell(centre) == cell; };
      if (!std::equal(own, own + zones(), turns, lies_in)) return false;
      if (const float sum = activation(cue, own, thresholds(), true); sum > 0) report(neuron, sum);
      return false;
    });
  }
}

Tally Population::answer(const Cue& cue, Rule rule, bool by_scan, Turn* turns) const {
  Tally tally;
  search(
      cue, rule.every_zone, by_scan, turns,
      [&](std::int32_t neuron, float sum) {
        tally.join({neuron, 1, sum}, rule.by_index);
      },
      [&] { return rule.by_index ? 0 : tally.sum; });
  return tally;
}

std::int32_t* Population::list(const Cue& cue, bool every_zone, bool by_scan, Turn* turns,
                               std::int32_t* out) const {
  search(
      cue, every_zone, by_scan, turns, [&](std::int32_t neuron, float /*sum*/) { *out++ = neuron; },
      [] { return 0.0F; });
  return out;
}

void Population::prefetch(const Cue& cue) const {
  bool whole = distinct_ && cue.per_zone == 1;
  for (int zone = 0; zone < zones(); ++zone) {
    if (cue.amplitude(zone, 0) == 0) {
      whole = false;
      continue;
    }
    const ZoneIndex& index = zones_[zone];
    __builtin_prefetch(&index.buckets[bucket_of(grid_.cell(cue.frequency(zone, 0)), index.bits)]);
  }
  if (whole) whole_.prefetch(hash_of(cue.frequencies));
}

}  // namespace cpn::ccn

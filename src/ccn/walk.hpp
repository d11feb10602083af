// Finding a cue's active neurons through the index of bands. For host and device alike.
//
// Index      A zone's frequencies are cut into cells a little wider than a band, and cells are
//            hashed to buckets, each of which lists the neurons whose centres lie in its cells.
// Order      A neuron is active only if some zone has a winner, and then it is listed near that
//            signal. Zones are taken from the fewest listed neurons to the most, until those that
//            are left could not make an answer on their own.
// Invariant  A neuron is reported once: from the first zone taken in which it has a winner, for
//            that winning signal, in the cell of its own centre. So no one has to remember it.
#pragma once

#include "ccn/rules.hpp"

namespace cpn::ccn {

struct Grid {
  double reach;    ///< no signal further than this from a centre is heard, whatever the rounding
  double spacing;  ///< of the cells' middles: a multiple of 2^-24, and more than twice the reach
  double scale;    ///< 1 / spacing

  static Grid for_tolerance(float tolerance) {
    const double reach = tolerance * (1 + 0x1p-20);
    const double spacing = (std::floor(reach * (1 + 0x1p-20) * 0x1p25) + 1) * 0x1p-24;
    return {reach, spacing, 1 / spacing};
  }

  /// Never decreases as `frequency` grows, and is not negative from -reach on.
  CPN_RULE int cell(double frequency) const {
    return static_cast<int>(rules::add(rules::mul(frequency, scale), 0.5));
  }
  /// The cells in which a centre that hears `frequency` can lie.
  CPN_RULE int first_cell(double frequency) const { return cell(rules::add(frequency, -reach)); }
  CPN_RULE int last_cell(double frequency) const { return cell(rules::add(frequency, reach)); }
};

struct Bucket {
  std::int32_t count = 0;
  /// Where the list starts, or if `count` is 1 the neuron itself, which saves a cache miss.
  std::int32_t start = 0;
};

/// Cells below 2^bits, as a codebook's are, have a bucket each.
CPN_RULE int bucket_of(int cell, int bits) {
  const auto high = static_cast<std::uint64_t>(cell >> bits) * 0x9E3779B97F4A7C15U >> 32;
  return static_cast<int>((cell + high) & ((1U << bits) - 1));
}

struct ZoneView {
  const Bucket* buckets;  ///< [2^bits]
  const std::int32_t* lists;
  int bits;

  CPN_RULE const ZoneView& view() const { return *this; }
};

/// Neurons of one sensitivity. `Zone` has a `view()`.
template <class Zone>
struct BandsView {
  const float* centres;  ///< [neurons, zones]
  const Zone* zones;
  Thresholds thresholds;
  Grid grid;
};

/// The team of one thread.
struct Alone {
  static constexpr int kSize = 1;
  CPN_RULE static int lane() { return 0; }
  CPN_RULE static void sync() {}
};

/// Calls `visit(signal, cell, bucket)` wherever a neuron that hears one of the signals can be.
template <class Zone, class Visit>
CPN_RULE void for_each_bucket(const BandsView<Zone>& bands, const Cue& cue, int zone, Visit visit) {
  const ZoneView index = bands.zones[zone].view();
  for (int signal = 0; signal < cue.per_zone; ++signal) {
    if (cue.amplitude(zone, signal) < bands.thresholds.zone[zone]) continue;
    const float frequency = cue.frequency(zone, signal);
    const int last = bands.grid.last_cell(frequency);
    for (int cell = bands.grid.first_cell(frequency); cell <= last; ++cell) {
      visit(signal, cell, index.buckets[bucket_of(cell, index.bits)]);
    }
  }
}

/// A zone's turn: the neurons listed for it, above its number.
using Turn = std::uint64_t;
inline constexpr int kZoneBits = 12;
inline constexpr Turn kNever = ~Turn{0};

template <class Zone>
CPN_RULE Turn turn_of(const BandsView<Zone>& bands, const Cue& cue, int zone) {
  if (cue.loudest(zone) == 0) return kNever;
  Turn listed = 0;
  for_each_bucket(bands, cue, zone, [&](int, int, Bucket bucket) { listed += bucket.count; });
  return listed << kZoneBits | zone;
}

/// Calls `report(neuron, sum)` once for each active neuron, from one lane of the team, but may
/// leave out those whose sum is below `floor()`. All lanes call this together, and so `floor`.
///
/// @param turns scratch for the team: [zones]
template <class Team, class Zone, class Report, class Floor>
CPN_RULE void walk(const BandsView<Zone>& bands, const Cue& cue, bool every_zone, Turn* turns,
                   Report report, Floor floor) {
  const Thresholds& thresholds = bands.thresholds;
  for (int zone = Team::lane(); zone < cue.zones; zone += Team::kSize) {
    turns[zone] = turn_of(bands, cue, zone);
  }
  Team::sync();

  for (Turn from = 0;;) {
    // Rounding is monotonic, so a sum in the order of `activation` bounds that of any neuron that
    // has winners only in the zones that are left.
    Turn now = kNever;
    float most = 0;
    for (int zone = 0; zone < cue.zones; ++zone) {
      if (turns[zone] < from || turns[zone] == kNever) continue;
      if (turns[zone] < now) now = turns[zone];
      most = rules::add(most, cue.loudest(zone));
    }
    if (most < thresholds.body || most < floor()) return;

    const int zone = static_cast<int>(now & ((1U << kZoneBits) - 1));
    const std::int32_t* lists = bands.zones[zone].view().lists;
    for_each_bucket(bands, cue, zone, [&](int signal, int cell, Bucket bucket) {
      for (int place = Team::lane(); place < bucket.count; place += Team::kSize) {
        const std::int32_t neuron = bucket.count == 1 ? bucket.start : lists[bucket.start + place];
        const float* centres = bands.centres + std::int64_t{neuron} * cue.zones;
        if (bands.grid.cell(centres[zone]) != cell) continue;
        if (zone_winner(cue, zone, centres[zone], thresholds) != signal) continue;
        bool met = false;
        for (int other = 0; from > 0 && other < cue.zones && !met; ++other) {
          met = turns[other] < from && zone_winner(cue, other, centres[other], thresholds) >= 0;
        }
        const float sum = met ? 0 : activation(cue, centres, thresholds, every_zone);
        if (sum > 0) report(neuron, sum);
      }
    });
    if (every_zone) return;
    from = now + 1;
  }
}

}  // namespace cpn::ccn

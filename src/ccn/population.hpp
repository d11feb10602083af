// A set of neurons of one sensitivity, with the index that walk.hpp reads.
#pragma once

#include <span>
#include <vector>

#include "ccn/id_table.hpp"
#include "ccn/walk.hpp"
#include "cpn/ccn.hpp"

namespace cpn::ccn {

using detail::Storage;

/// One zone's buckets. A list follows its capacity in `lists`. One that outgrows it moves to the
/// spare room at the end, and when that is used up, the zone is laid out anew.
struct ZoneIndex {
  Storage<Bucket> buckets = {Bucket{}};
  Storage<std::int32_t> lists = {};
  Storage<std::int32_t> places = {};  ///< [neurons] within its list, so that removal is O(1)
  std::int32_t used = 0;              ///< of `lists`
  int bits = 0;
  int last_cell = 0;  ///< no neuron lies above it

  ZoneView view() const { return {buckets.data(), lists.data(), bits}; }
};

class Population {
 public:
  /// @param sensitivity with a threshold for each zone
  /// @param distinct    whether few neurons share their cells in all zones, so that indexing whole
  ///                    vectors pays. Without that, a vector costs as much as its rarest zone.
  Population(Sensitivity sensitivity, bool distinct);

  int zones() const { return static_cast<int>(zones_.size()); }
  std::int64_t size() const { return size_; }
  /// No member is at or above this.
  std::int32_t extent() const { return static_cast<std::int32_t>(members_.size()); }
  bool has(std::int64_t neuron) const {
    return neuron >= 0 && neuron < extent() && members_[neuron];
  }
  /// The lowest neuron from `from` on that is no member.
  std::int32_t first_absent(std::int32_t from) const;
  const float* centres(std::int64_t neuron) const { return centres_.data() + neuron * zones(); }
  const Grid& grid() const { return grid_; }
  Thresholds thresholds() const {
    return {sensitivity_.tolerance, sensitivity_.zone_thresholds.data(),
            sensitivity_.body_threshold};
  }
  BandsView<ZoneIndex> bands() const { return {centres(0), zones_.data(), thresholds(), grid_}; }
  std::int64_t bytes() const;

  /// Fills an empty population. @param centres a row for each of `neurons`, which ascend
  void assign(std::span<const std::int32_t> neurons, const float* centres);
  /// Changes nothing if it throws.
  void insert(std::int32_t neuron, const float* centres);
  void erase(std::int32_t neuron) noexcept;
  /// Whether a member's centre lies in the same cell of `zone`.
  bool occupies(int zone, float centre) const;

  /// The reference: calls `report(neuron, sum)` for each active member, by trying every one.
  template <class Report>
  void scan(const Cue& cue, bool every_zone, Report report) const {
    for (std::int32_t neuron = 0; neuron < extent(); ++neuron) {
      if (!members_[neuron]) continue;
      const float sum = activation(cue, centres(neuron), thresholds(), every_zone);
      if (sum > 0) report(neuron, sum);
    }
  }

  /// The answer to a cue, by `scan` or through the index. @param turns scratch: [zones]
  Tally answer(const Cue& cue, Rule rule, bool by_scan, Turn* turns) const;
  /// Writes the active members in no order, and returns their end.
  std::int32_t* list(const Cue& cue, bool every_zone, bool by_scan, Turn* turns,
                     std::int32_t* out) const;
  /// Starts to load what `answer` will read first.
  void prefetch(const Cue& cue) const;

 private:
  template <class Report, class Floor>
  void search(const Cue& cue, bool every_zone, bool by_scan, Turn* turns, Report report,
              Floor floor) const;
  /// How many combinations of cells hold all the neurons that hear a cue in every zone; 0 if those
  /// cannot be looked up, or are more than its rarest zone lists.
  std::int64_t combinations(const Cue& cue) const;
  std::uint32_t hash_of(const float* centres) const;
  auto hasher() const {
    return [this](std::int32_t neuron) { return hash_of(centres(neuron)); };
  }
  void extend(std::int32_t extent);
  void lay_out(int zone);

  Sensitivity sensitivity_;
  Grid grid_;
  bool distinct_;
  std::int64_t size_ = 0;
  Storage<std::uint8_t> members_;
  Storage<float> centres_;  ///< [extent, zones]; meaningless but for members
  std::vector<ZoneIndex> zones_;
  IdTable whole_;  ///< by the cells of all zones, if `distinct_`
};

}  // namespace cpn::ccn

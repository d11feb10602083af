#pragma once

#include <array>
#include <optional>

#include "cpn/options.hpp"
#include "network/table.hpp"

namespace cpn::detail {

/// Instars that compete, and what each admits. The values are finite and within
/// `rules::largest_value`, and under `cosine` each row has length 1.
///
/// A change of ceiling reaches the mirrors as a change of that unit.
class Layer : private Table {
 public:
  Layer() = default;
  /// Every unit starts live, with no threshold.
  Layer(Activation activation, Table instars);
  /// A shard: `units` of another layer, from `first` on, which refuse the rows that it refuses.
  /// It reads that layer's values, and changes only by `follow`.
  Layer(const Layer& whole, std::int64_t first, std::int64_t units);

  using Table::dim;
  using Table::mirror;
  using Table::row;
  using Table::units;
  using Table::view;
  const Table& table() const { return *this; }
  Activation activation() const { return activation_; }

  /// The highest cost with which each unit can win (see `rules::entry`).
  std::span<const float> ceilings() const { return ceilings_; }
  bool removed(std::int64_t unit) const;
  std::int64_t live_units() const { return units() - removed_; }
  /// Whether any ceiling is finite.
  bool has_thresholds() const { return thresholds_ > 0; }

  /// The limit for `rules::too_faint`; 0 if the layer is on a scale that no row can fail.
  float faint_limit() const;
  /// The live units in each class of size. Those of a layer's shards add up to the layer's.
  using Census = std::array<std::int64_t, 256>;
  const Census& census() const { return live_in_class_; }
  /// Makes that limit the one of a layer with this census, of which this is a part.
  void judge_faintness_by(const Census& whole);
  /// Makes it 0, for a few units that do not show the scale of the rest.
  void take_faint_rows() { given_faint_limit_ = 0; }

  void reserve(std::int64_t units);
  /// Overwrites a unit, which keeps its ceiling, or appends one with no threshold.
  void set(std::int64_t unit, const float* instar);
  void set_ceiling(std::int64_t unit, float ceiling) noexcept;
  /// Brings a shard up to date. `changed` ascends, has the numbers of `whole`, and may append.
  void follow(const Layer& whole, std::int64_t first, std::span<const std::int32_t> changed);

 private:
  float faint_limit_of(const Census& census, std::int64_t live) const;
  /// Adds a unit to the counts below, or with -1 takes it out.
  void tally(std::int64_t unit, int sign) noexcept;

  Activation activation_ = Activation::euclidean;
  std::vector<float> ceilings_;
  std::int64_t removed_ = 0;
  std::int64_t thresholds_ = 0;
  std::optional<float> given_faint_limit_;
  /// Each unit's class by the size of its peak: 0 if null, or else 1 + the peak's exponent field.
  /// Where only faint units count, the others may all be in the last class.
  std::vector<std::uint8_t> peak_class_;
  Census live_in_class_ = {};
};

}  // namespace cpn::detail

#pragma once

#include <optional>
#include <vector>

#include "cpn/map.hpp"
#include "network/layer.hpp"

namespace cpn::detail {

inline constexpr std::int64_t kMaxUnits = 0x7FFFFFFF;
inline constexpr std::int64_t kMaxWidth = 1 << 24;

/// What a full network has beside the forward half.
struct ReverseHalf {
  Layer instar;   ///< [units, outputs]; no thresholds, and the forward layer's removed units
  Table outstar;  ///< [units, inputs]
  float balance = 0.5F;
  /// The factors on x and on y when they are scored together; 1 unless `euclidean`.
  float x_scale = 1;
  float y_scale = 1;
};

/// Everything that a network is, and that its file holds.
struct Model {
  Layer instar;
  /// Left out where it would repeat the instars: autoassociative, and not under `cosine`.
  std::optional<Table> own_outstar = {};
  bool autoassociative = false;
  std::optional<ReverseHalf> reverse = {};
  std::vector<std::int64_t> classes = {};  ///< empty, or the distinct label of each output
  std::vector<std::int64_t> wins = {};     ///< [units]
  Map map = {};

  const Table& outstar() const { return own_outstar ? *own_outstar : instar.table(); }
};

}  // namespace cpn::detail

// The choices of storing and recall, and the names that every interface gives them.
#pragma once

#include <cstdint>
#include <string_view>

#include "cpn/export.hpp"

namespace cpn {

/// How a unit is scored against a row.
enum class Activation : std::uint8_t {
  euclidean,  ///< the squared distance; the lowest wins
  cosine,     ///< the dot product of unit vectors; the highest wins
  dot,        ///< the dot product; the highest wins
};

/// How several winners share an output.
enum class Blend : std::uint8_t {
  automatic,         ///< `proportional` under `dot`, otherwise `inverse_distance`
  proportional,      ///< by score, with negative scores as 0; not under `euclidean`
  inverse_distance,  ///< by 1 / squared distance
  barycentric,       ///< the affine mix of the winners' instars that is closest to the row
};

/// What NaN in an input means.
enum class Missing : std::uint8_t {
  error,  ///< a mistake, reported with its row and column
  mask,   ///< a component that was not observed, and takes no part
};

struct StoreOptions {
  Activation activation = Activation::euclidean;
  /// Under `mask`, gaps are filled with their column's mean.
  Missing missing = Missing::error;
  /// Whether the network also recalls from y.
  bool full = false;
  /// The weight of y, in (0, 1), when a full `euclidean` network scores x and y together.
  float balance = 0.5F;
};

struct RecallOptions {
  /// Winners for each row, from 1 to the number of units.
  std::int64_t k = 1;
  Blend blend = Blend::automatic;
  Missing missing = Missing::error;
};

/// The name of a choice, as Python, the command line and model files spell it.
/// `Choice` is Activation, Blend, Missing, Search, Rule, Start, Decay, Topology or Neighbourhood.
template <class Choice>
CPN_API std::string_view name_of(Choice choice);

/// The choice with that name. @throws InvalidArgument that lists the names there are.
template <class Choice>
CPN_API Choice parse(std::string_view name);

/// The threshold that admits rows within `distance` of a `euclidean` unit.
CPN_API float threshold_for_distance(double distance);

/// The threshold that admits rows within `radians` of a `cosine` unit.
CPN_API float threshold_for_angle(double radians);

}  // namespace cpn

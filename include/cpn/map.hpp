// The grid on which a map's units sit.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cpn/export.hpp"

namespace cpn {

enum class Topology : std::uint8_t {
  hexagonal,    ///< six neighbours; odd rows lie half a step to the right
  rectangular,  ///< four neighbours
};

/// How much of the winner's step a unit takes, at distance s from it and under radius r.
enum class Neighbourhood : std::uint8_t {
  gaussian,  ///< exp(-s^2 / 2 r^2), and nothing beyond 4 r
  bubble,    ///< all of it up to r, and nothing beyond
};

/// A place on a map. Neighbours are 1 apart, and y grows from row to row.
struct Position {
  double x = 0;
  double y = 0;
};

/// Unit `row * width + column` sits at that row and column. The default, with no units, is no map.
struct CPN_API Map {
  std::int64_t width = 0;
  std::int64_t height = 0;
  Topology topology = Topology::hexagonal;
  /// Whether opposite edges meet. A hexagonal torus needs an even height.
  bool toroidal = false;

  /// A flat hexagonal map, from "WIDTHxHEIGHT". @throws InvalidArgument
  static Map parse(std::string_view size);

  bool given() const { return width != 0 || height != 0; }
  std::int64_t units() const { return width * height; }

  Position position(std::int64_t unit) const;
  /// The unit nearest to `place`.
  std::int64_t unit_at(Position place) const;
  /// The shortest way, which on a torus may cross an edge.
  double distance(std::int64_t from, std::int64_t to) const;
  /// The units at distance 1, ascending.
  std::vector<std::int64_t> neighbours(std::int64_t unit) const;

  bool operator==(const Map&) const = default;
};

}  // namespace cpn

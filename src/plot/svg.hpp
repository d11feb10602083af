// Panels that each colour the units of one map, laid out as an SVG.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cpn/map.hpp"

namespace cpn::plot {

enum class Palette : std::uint8_t { classes, targets, hits, distances, weights };

struct Panel {
  std::string title;
  Palette palette;
  /// For each unit, a number or an index into `classes`. NaN leaves the unit blank.
  std::vector<double> values;
  bool labelled = false;  ///< whether values are written in the units, where they fit
  std::vector<std::string> classes = {};
  std::vector<bool> pale = {};  ///< for each unit, or empty
};

/// Any text may be given, and stays text.
std::string draw(const Map& map, std::span<const Panel> panels, std::string_view caption);

}  // namespace cpn::plot

// A map's geometry, as callers see it.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "network/fail.hpp"
#include "network/grid.hpp"

namespace cpn {

using detail::fail;
using detail::grid_of;

rules::Grid detail::grid_of(const Map& map) {
  if (map.width < 1 || map.height < 1 || map.width > kMaxMapUnits / map.height) {
    fail("the map is {}x{}, but needs sides of at least 1 and at most {} units", map.width,
         map.height, kMaxMapUnits);
  }
  const bool hexagonal = map.topology == Topology::hexagonal;
  if (hexagonal && map.toroidal && map.height % 2 != 0) {
    fail("the map is {}x{}, but a hexagonal torus only closes with an even height; try {}x{}",
         map.width, map.height, map.width, map.height + 1);
  }
  return {static_cast<int>(map.width), static_cast<int>(map.height), hexagonal, map.toroidal};
}

namespace {

rules::Cell cell_of(const Map& map, std::int64_t unit) {
  const rules::Grid grid = grid_of(map);
  if (unit < 0 || unit >= map.units()) {
    fail("there is no unit {} on a {}x{} map", unit, map.width, map.height);
  }
  return grid.cell(static_cast<int>(unit));
}

double row_pitch(const Map& map) {
  return map.topology == Topology::hexagonal ? std::numbers::sqrt3 / 2 : 1;
}

/// The nearest index below `count`, or on a torus the one that `index` wraps round to.
std::int64_t within(const Map& map, double index, std::int64_t count) {
  const auto end = static_cast<double>(count);
  const double wrapped = map.toroidal ? index - std::floor(index / end) * end : index;
  return static_cast<std::int64_t>(std::clamp(wrapped, 0.0, end - 1));
}

}  // namespace

Map Map::parse(std::string_view size) {
  Map map;
  const char* const end = size.data() + size.size();
  const auto [cross, bad_width] = std::from_chars(size.data(), end, map.width);
  const bool crossed = bad_width == std::errc{} && cross != end && (*cross == 'x' || *cross == 'X');
  if (!crossed || cross + 1 == end || std::from_chars(cross + 1, end, map.height).ptr != end) {
    fail("the map \"{}\" is not WIDTHxHEIGHT, such as 10x10", size);
  }
  grid_of(map);
  return map;
}

Position Map::position(std::int64_t unit) const {
  const rules::Cell cell = cell_of(*this, unit);
  return {cell.half / 2.0, cell.row * row_pitch(*this)};
}

std::int64_t Map::unit_at(Position place) const {
  const rules::Grid grid = grid_of(*this);
  if (!std::isfinite(place.x + place.y)) fail("({}, {}) is no place on a map", place.x, place.y);
  const double level = place.y / row_pitch(*this);
  const double top = static_cast<double>(height) - 2;
  const double below =
      toroidal ? std::floor(level) : std::max(std::min(std::floor(level), top), 0.0);
  std::pair<double, std::int64_t> nearest = {INFINITY, units()};
  for (const double y : {below, height > 1 ? below + 1 : below}) {
    const std::int64_t row = within(*this, y, height);
    const double shift = grid.cell(static_cast<int>(row), 0).half / 2.0;
    const double x = std::round(place.x - shift);
    const std::int64_t column = within(*this, x, width);
    const double across = place.x - shift - (toroidal ? x : static_cast<double>(column));
    nearest = std::min(nearest,
                       {std::hypot(across, (level - y) * row_pitch(*this)), row * width + column});
  }
  return nearest.second;
}

double Map::distance(std::int64_t from, std::int64_t to) const {
  const rules::Grid grid = grid_of(*this);
  return std::sqrt(grid.squared(grid.gap(cell_of(*this, from), cell_of(*this, to))));
}

std::vector<std::int64_t> Map::neighbours(std::int64_t unit) const {
  const rules::Cell centre = cell_of(*this, unit);
  std::vector<std::int64_t> found;
  for (const int down : {-1, 0, 1}) {
    for (const int across : {-1, 0, 1}) {
      const std::int64_t other = within(*this, centre.row + down, height) * width +
                                 within(*this, static_cast<double>(unit % width + across), width);
      if (distance(unit, other) == 1 && std::ranges::count(found, other) == 0) {
        found.push_back(other);
      }
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace cpn

// How far apart a map's units are, and how much of the winner's step each of them takes.
#pragma once

#include "rules/arithmetic.hpp"

namespace cpn::rules {

/// A place, or the gap between two. Columns count in halves, which makes hexagons whole numbers.
struct Cell {
  int row;
  int half;
};

struct Grid {
  int width = 0;
  int height = 0;
  bool hexagonal = false;
  bool toroidal = false;

  CPN_RULE Cell cell(int row, int column) const {
    return {row, 2 * column + (hexagonal ? row % 2 : 0)};
  }
  CPN_RULE Cell cell(int unit) const { return cell(unit / width, unit % width); }

  CPN_RULE int rows_apart(int a, int b) const { return apart(a, b, height); }
  CPN_RULE int halves_apart(int a, int b) const { return apart(a, b, 2 * width); }
  CPN_RULE Cell gap(Cell a, Cell b) const {
    return {rows_apart(a.row, b.row), halves_apart(a.half, b.half)};
  }

  /// The square of a gap's length, exactly.
  CPN_RULE double squared(Cell gap) const {
    const std::int64_t rows = gap.row;
    const std::int64_t halves = gap.half;
    return static_cast<double>((hexagonal ? 3 : 4) * rows * rows + halves * halves) / 4;
  }

 private:
  CPN_RULE int apart(int a, int b, int around) const {
    const int direct = a < b ? b - a : a - b;
    return toroidal && around - direct < direct ? around - direct : direct;
  }
};

/// A neighbourhood of one radius, tabulated by gap.
struct Reach {
  Grid grid = {};
  /// [height, 2 width] in [0, 1], falling along both axes. Null where only the winner learns.
  const float* weights = nullptr;

  CPN_RULE std::int64_t size() const { return std::int64_t{2} * grid.width * grid.height; }
  CPN_RULE const float* row(int rows_apart) const { return weights + rows_apart * 2 * grid.width; }
  CPN_RULE float weight(Cell gap) const { return row(gap.row)[gap.half]; }

  /// Calls `visit(unit, weight)` for each unit that learns with `winner`, itself included.
  template <class Visit>
  void around(std::int32_t winner, Visit visit) const {
    if (weights == nullptr) return visit(winner, 1.0F);
    const Cell centre = grid.cell(winner);
    for (int r = 0; r < grid.height; ++r) {
      const float* across = row(grid.rows_apart(r, centre.row));
      if (*across == 0) continue;
      for (int column = 0; column < grid.width; ++column) {
        const float share = across[grid.halves_apart(grid.cell(r, column).half, centre.half)];
        if (share > 0) visit(r * grid.width + column, share);
      }
    }
  }
};

}  // namespace cpn::rules

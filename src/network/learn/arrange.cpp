#include "network/learn/arrange.hpp"

#include <cmath>
#include <numeric>

#include "network/learn/random.hpp"

namespace cpn::detail {
namespace {

using Vector = std::vector<double>;

/// Takes out of `values` what lies along `other`, and gives the rest length 1 if it has any.
void orthonormalise(Vector& values, const Vector& other) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / std::ssize(values);
  const double along = std::inner_product(values.begin(), values.end(), other.begin(), 0.0);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] -= mean + along * other[i];
  const double length =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& value : values) value = length > 0 ? value / length : 0;
}

/// Each instar's place along the widest axis that `known` does not explain, by power iteration.
Vector principal_places(const Table& instars, const Vector& known, std::uint64_t axis_number) {
  constexpr int kIterations = 12;
  const Draws draws(axis_number, Draws::Use::start);
  Vector places(instars.units());
  for (std::size_t unit = 0; unit < places.size(); ++unit) places[unit] = draws.fraction(unit);
  orthonormalise(places, known);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    Vector axis(instars.dim());
    for (std::int64_t unit = 0; unit < instars.units(); ++unit) {
      for (int i = 0; i < instars.dim(); ++i) axis[i] += places[unit] * instars.row(unit)[i];
    }
    for (std::int64_t unit = 0; unit < instars.units(); ++unit) {
      places[unit] = std::inner_product(axis.begin(), axis.end(), instars.row(unit), 0.0);
    }
    orthonormalise(places, known);
  }
  return places;
}

}  // namespace

Table arranged_on(const Map& map, const Table& instars) {
  const Vector first = principal_places(instars, Vector(instars.units()), 0);
  const Vector second = principal_places(instars, first, 1);
  std::vector<std::int64_t> order(map.units());
  for (std::int64_t seat = 0; seat < map.units(); ++seat) order[seat] = seat % instars.units();
  std::ranges::stable_sort(order, {}, [&](std::int64_t unit) { return first[unit]; });

  const bool wide = map.width >= map.height;
  const std::int64_t shorter = wide ? map.height : map.width;
  Table seated(map.units(), instars.dim());
  for (std::int64_t line = 0; line < map.units() / shorter; ++line) {
    const std::span across = std::span(order).subspan(line * shorter, shorter);
    std::ranges::stable_sort(across, {}, [&](std::int64_t unit) { return second[unit]; });
    for (std::int64_t n = 0; n < shorter; ++n) {
      seated.set(wide ? n * map.width + line : line * map.width + n, instars.row(across[n]));
    }
  }
  return seated;
}

}  // namespace cpn::detail

// A network as a safetensors file. docs/files.md describes the format.
#include "io/model_file.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "cpn/network.hpp"
#include "cpu/primitives.hpp"
#include "network/fail.hpp"
#include "network/float_mode.hpp"
#include "network/grid.hpp"
#include "rules/input.hpp"

namespace cpn::detail {
namespace {

constexpr std::string_view kFormat = "cpn-network";
constexpr int kFormatVersion = 1;

Safetensors pack(const Model& model) {
  Safetensors file;
  file.set_format(kFormat, kFormatVersion);
  file.metadata["activation"] = name_of(model.instar.activation());
  file.metadata["autoassociative"] = model.autoassociative ? "true" : "false";
  file.metadata["full"] = model.reverse ? "true" : "false";
  file.add("instar", model.instar.view());
  file.add("ceilings", model.instar.ceilings());
  file.add("wins", model.wins);
  if (model.own_outstar) file.add("outstar", model.own_outstar->view());
  if (!model.classes.empty()) file.add("classes", model.classes);
  if (model.reverse) {
    file.add("reverse_instar", model.reverse->instar.view());
    file.add("reverse_outstar", model.reverse->outstar.view());
    file.metadata["balance"] = fmt::format("{}", model.reverse->balance);
    file.metadata["x_scale"] = fmt::format("{}", model.reverse->x_scale);
    file.metadata["y_scale"] = fmt::format("{}", model.reverse->y_scale);
  }
  if (const Map& map = model.map; map.given()) {
    file.metadata["map"] = fmt::format("{}x{}", map.width, map.height);
    file.metadata["topology"] = name_of(map.topology);
    file.metadata["toroidal"] = map.toroidal ? "true" : "false";
  }
  return file;
}

bool read_flag(const Safetensors& file, const std::string& key) {
  const std::string& text = file.text(key);
  if (text != "true" && text != "false") {
    file.reject(fmt::format("its metadata '{}' is neither true nor false", key));
  }
  return text == "true";
}

Activation read_activation(const Safetensors& file) {
  try {
    return parse<Activation>(file.text("activation"));
  } catch (const InvalidArgument& error) {
    file.reject(error.what());
  }
}

Map read_map(const Safetensors& file, std::int64_t units) {
  try {
    Map map = Map::parse(file.text("map"));
    map.topology = parse<Topology>(file.text("topology"));
    map.toroidal = read_flag(file, "toroidal");
    grid_of(map);
    if (map.units() != units) fail("its {}x{} map has {} units", map.width, map.height, units);
    return map;
  } catch (const InvalidArgument& error) {
    file.reject(error.what());
  }
}

Table read_table(const Safetensors& file, const std::string& name) {
  const auto [units, dim] = file.matrix_shape<float>(name);
  if (units > kMaxUnits || dim < 1 || dim > kMaxWidth) {
    file.reject(fmt::format("its tensor '{}' has the impossible shape [{}, {}]", name, units, dim));
  }
  Table table(units, static_cast<int>(dim));
  file.copy(name, table.overwrite());
  return table;
}

/// The largest magnitude, or NaN if there is one.
float peak_of(const Table& table) {
  std::uint32_t peak = 0;
  for (std::int64_t unit = 0; unit < table.units(); ++unit) {
    peak = std::max(peak, cpu::peak_bits(table.row(unit), table.dim()));
  }
  return std::bit_cast<float>(peak);
}

/// Refuses NaN, and magnitudes above `largest`.
void check_range(const Safetensors& file, const std::string& name, const Table& table,
                 float largest) {
  const auto bad = [=](float value) { return !(std::abs(value) <= largest); };
  if (!bad(peak_of(table))) return;
  const std::span values(table.row(0), table.units() * table.dim());
  const std::int64_t at = std::ranges::find_if(values, bad) - values.begin();
  file.reject(fmt::format("its tensor '{}' holds {} at row {}, column {}", name, values[at],
                          at / table.dim(), at % table.dim()));
}

void check_unit_length(const Safetensors& file, const std::string& name, const Table& table) {
  // Twice what normalising and then this sum can round away, with dim / 16 terms to a chain.
  const float tolerance = (table.dim() / 8.0F + 16) * FLT_EPSILON;
  for (std::int64_t unit = 0; unit < table.units(); ++unit) {
    const float* const row = table.row(unit);
    float chains[rules::kChains] = {};
    for (int first = 0; first < table.dim(); first += rules::kChains) {
      const int count = std::min(rules::kChains, table.dim() - first);
      for (int c = 0; c < count; ++c) chains[c] += row[first + c] * row[first + c];
    }
    const double squares = std::accumulate(std::begin(chains), std::end(chains), 0.0);
    if (std::abs(squares - 1) > tolerance) {
      file.reject(fmt::format("row {} of its tensor '{}' has length {}, and cosine needs 1", unit,
                              name, std::sqrt(squares)));
    }
  }
}

Layer read_layer(const Safetensors& file, const std::string& name, Activation activation) {
  Table table = read_table(file, name);
  check_range(file, name, table, rules::largest_value(table.dim()));
  if (activation == Activation::cosine) check_unit_length(file, name, table);
  return {activation, std::move(table)};
}

Table read_outstar(const Safetensors& file, const std::string& name, std::int64_t units) {
  Table table = read_table(file, name);
  if (table.units() != units) {
    file.reject(
        fmt::format("its tensor '{}' has {} rows for {} units", name, table.units(), units));
  }
  check_range(file, name, table, FLT_MAX);
  return table;
}

void read_ceilings(const Safetensors& file, Layer& layer) {
  const auto ceilings = file.vector<float>("ceilings", layer.units());
  for (std::int64_t unit = 0; unit < layer.units(); ++unit) {
    if (std::isnan(ceilings[unit])) file.reject(fmt::format("the ceiling of unit {} is NaN", unit));
    if (ceilings[unit] != rules::infinity()) layer.set_ceiling(unit, ceilings[unit]);
  }
}

std::vector<std::int64_t> read_classes(const Safetensors& file, const Model& model) {
  if (model.autoassociative) file.reject("it is autoassociative, yet has classes");
  auto classes = file.vector<std::int64_t>("classes", model.outstar().dim());
  std::vector<std::int64_t> sorted = classes;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    file.reject(fmt::format("it has class {} twice", *twice));
  }
  return classes;
}

/// A half's scaled instars must be in range for the layer that joins it to the other.
void check_scale(const Safetensors& file, const Layer& half, float scale, int joint_dim) {
  const bool possible =
      half.activation() == Activation::euclidean
          ? scale > 0 && peak_of(half.table()) * scale <= rules::largest_value(joint_dim)
          : scale == 1;
  if (!possible) file.reject(fmt::format("one of its halves has the impossible scale {}", scale));
}

ReverseHalf read_reverse_half(const Safetensors& file, const Model& model) {
  const Layer& forward = model.instar;
  ReverseHalf half = {.instar = read_layer(file, "reverse_instar", forward.activation()),
                      .outstar = read_outstar(file, "reverse_outstar", forward.units()),
                      .balance = file.number<float>("balance"),
                      .x_scale = file.number<float>("x_scale"),
                      .y_scale = file.number<float>("y_scale")};
  if (half.instar.units() != forward.units() || half.instar.dim() != model.outstar().dim() ||
      half.outstar.dim() != forward.dim()) {
    file.reject("the shapes of its forward and reverse halves disagree");
  }
  if (!(half.balance > 0 && half.balance < 1)) {
    file.reject(fmt::format("its balance is {}, outside (0, 1)", half.balance));
  }
  const int joint_dim = forward.dim() + half.instar.dim();
  check_scale(file, forward, half.x_scale, joint_dim);
  check_scale(file, half.instar, half.y_scale, joint_dim);
  for (std::int64_t unit = 0; unit < forward.units(); ++unit) {
    if (forward.removed(unit)) half.instar.set_ceiling(unit, -rules::infinity());
  }
  return half;
}

Model unpack(const Safetensors& file) {
  const StandardFloatMode mode;
  file.require_format(kFormat, kFormatVersion);
  const Activation activation = read_activation(file);
  Model model = {.instar = read_layer(file, "instar", activation),
                 .autoassociative = read_flag(file, "autoassociative")};
  read_ceilings(file, model.instar);
  if (file.has("outstar") || !model.autoassociative || activation == Activation::cosine) {
    model.own_outstar = read_outstar(file, "outstar", model.instar.units());
  }
  if (model.autoassociative && model.outstar().dim() != model.instar.dim()) {
    file.reject("it is autoassociative, yet its inputs and outputs differ in width");
  }
  if (file.has("classes")) model.classes = read_classes(file, model);
  if (read_flag(file, "full")) model.reverse = read_reverse_half(file, model);
  if (file.metadata.contains("map")) model.map = read_map(file, model.instar.units());
  model.wins = file.vector<std::int64_t>("wins", model.instar.units());
  if (std::ranges::any_of(model.wins, [](std::int64_t wins) { return wins < 0; })) {
    file.reject("a unit has a negative number of wins");
  }
  return model;
}

}  // namespace

std::int64_t units_in(const Safetensors& file) {
  file.require_format(kFormat, kFormatVersion);
  return file.matrix_shape<float>("instar")[0];
}

Model unpack_units(Safetensors file, std::int64_t first, std::int64_t count) {
  for (const char* name :
       {"instar", "ceilings", "wins", "outstar", "reverse_instar", "reverse_outstar"}) {
    if (file.has(name)) file.keep_rows(name, first, count);
  }
  file.metadata.erase("map");
  return unpack(file);
}

}  // namespace cpn::detail

namespace cpn {

using detail::Safetensors;

Network Network::load(const std::filesystem::path& path) {
  return Network(detail::unpack(Safetensors::load(path)));
}

Network Network::from_bytes(std::span<const std::byte> bytes) {
  return Network(detail::unpack(Safetensors::from_bytes(bytes)));
}

void Network::save(const std::filesystem::path& path) const { detail::pack(*model_).save(path); }

std::vector<std::byte> Network::to_bytes() const { return detail::pack(*model_).to_bytes(); }

}  // namespace cpn

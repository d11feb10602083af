// A table model as a safetensors file: all that its network's file holds, and more.
// docs/tables.md describes the format.
#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "io/safetensors.hpp"
#include "network/fail.hpp"
#include "network/float_mode.hpp"
#include "table/fitted.hpp"

namespace cpn::detail {
namespace {

using nlohmann::json;

constexpr std::string_view kFormat = "cpn-table";
constexpr int kFormatVersion = 1;

/// Calls `visit(key, names)` for each list of a schema.
template <class SchemaOrConst, class Visit>
void for_each_list(SchemaOrConst& schema, Visit visit) {
  visit("table_inputs", schema.inputs);
  visit("table_targets", schema.targets);
  visit("table_classes", schema.classes);
  visit("table_ids", schema.ids);
  visit("table_missing", schema.missing);
}

/// @param network the bytes of the model's network, which must outlive the result
Safetensors pack(const Fitted& model, Bytes network) {
  Safetensors file = Safetensors::from_bytes(network);
  file.metadata["network_format"] = file.text("format");
  file.metadata["network_format_version"] = file.text("format_version");
  file.set_format(kFormat, kFormatVersion);
  for_each_list(model.schema, [&](const char* key, const std::vector<std::string>& names) {
    try {
      file.metadata[key] = json(names).dump();
    } catch (const json::exception&) {
      fail("save: a name among the model's {} is not UTF-8", key);
    }
  });
  const auto add_scaler = [&](const std::string& half, const Scaler& scaler) {
    file.metadata[half + "_scaling"] = name_of(scaler.kind);
    file.add(half + "_centre", scaler.centre);
    file.add(half + "_spread", scaler.spread);
  };
  add_scaler("x", model.x_scaler);
  add_scaler("y", model.y_scaler);
  file.metadata["k"] = std::to_string(model.k);
  file.metadata["blend"] = name_of(model.blend);
  file.metadata["max_distance"] = fmt::format("{}", model.domain.max_distance);
  file.metadata["min_observed"] = std::to_string(model.domain.min_observed);
  return file;
}

Network read_network(const Safetensors& file) {
  Safetensors network = file;
  network.set_format(file.text("network_format"), file.number<int>("network_format_version"));
  try {
    return Network::from_bytes(network.to_bytes());
  } catch (const FileError& error) {
    const std::string_view message = error.what();
    file.reject(message.substr(message.find(": ") + 2));
  }
}

template <class Choice>
Choice read_choice(const Safetensors& file, const std::string& key) {
  try {
    return parse<Choice>(file.text(key));
  } catch (const InvalidArgument& error) {
    file.reject(error.what());
  }
}

Schema read_schema(const Safetensors& file, const Network& network) {
  Schema schema;
  for_each_list(schema, [&](const char* key, std::vector<std::string>& names) {
    try {
      json::parse(file.text(key)).get_to(names);
    } catch (const json::exception&) {
      file.reject(fmt::format("its metadata '{}' is not a list of names", key));
    }
  });
  if (const std::string flaw = flaw_of(schema); !flaw.empty()) file.reject(flaw);
  if (std::ssize(schema.inputs) != network.inputs() ||
      std::ssize(outputs_of(schema)) != network.outputs() ||
      schema.classes.size() != network.classes().size()) {
    file.reject("its names and its weights differ in number");
  }
  return schema;
}

Scaler read_scaler(const Safetensors& file, const std::string& half, std::int64_t cols) {
  Scaler scaler = {read_choice<Scaling>(file, half + "_scaling"),
                   file.vector<double>(half + "_centre", cols),
                   file.vector<double>(half + "_spread", cols)};
  if (scaler.kind == Scaling::automatic) file.reject("its scaling is left open");
  for (std::int64_t c = 0; c < cols; ++c) {
    const double centre = scaler.centre[c];
    const double spread = scaler.spread[c];
    const bool unobserved = half == "x" && std::isnan(centre);
    if ((unobserved || std::isfinite(centre)) && std::isfinite(spread) && spread > 0) continue;
    file.reject(fmt::format("column {} of {} has the centre {} and the spread {}", c, half, centre,
                            spread));
  }
  return scaler;
}

Fitted unpack(const Safetensors& file) {
  const StandardFloatMode mode;
  file.require_format(kFormat, kFormatVersion);
  Fitted model = {read_network(file), {}, {}, {}};
  const Network& network = model.network;
  model.schema = read_schema(file, network);
  model.x_scaler = read_scaler(file, "x", network.inputs());
  model.y_scaler = read_scaler(file, "y", network.outputs());
  model.k = file.number<std::int64_t>("k");
  model.blend = read_choice<Blend>(file, "blend");
  model.domain = {file.number<float>("max_distance"), file.number<std::int64_t>("min_observed")};
  if (model.k < 1 || model.k > network.units()) {
    file.reject(fmt::format("its k is {}, and it has {} units", model.k, network.units()));
  }
  const auto [distance, observed] = model.domain;
  if (!(distance >= 0) || observed < 1 || observed > network.inputs()) {
    file.reject(fmt::format("its domain is impossible: within {} of a unit, with {} of {} inputs",
                            distance, observed, network.inputs()));
  }
  return model;
}

}  // namespace
}  // namespace cpn::detail

namespace cpn {

using namespace detail;

TableModel TableModel::load(const std::filesystem::path& path) {
  return TableModel(unpack(Safetensors::load(path)));
}

TableModel TableModel::from_bytes(std::span<const std::byte> bytes) {
  return TableModel(unpack(Safetensors::from_bytes(bytes)));
}

bool TableModel::is_in(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  std::ifstream file(path, std::ios::binary);
  try {
    json header;
    file.ignore(sizeof(std::uint64_t)) >> header;
    return header.at("__metadata__").at("format") == kFormat;
  } catch (const json::exception&) {
    return false;
  }
}

void TableModel::save(const std::filesystem::path& path) const {
  pack(*fitted_, network().to_bytes()).save(path);
}

std::vector<std::byte> TableModel::to_bytes() const {
  return pack(*fitted_, network().to_bytes()).to_bytes();
}

}  // namespace cpn

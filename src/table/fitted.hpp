#pragma once

#include "cpn/table_model.hpp"
#include "table/scaler.hpp"

namespace cpn::detail {

/// Everything that a table model is, and that its file holds.
struct Fitted {
  Network network;
  Schema schema;
  Scaler x_scaler;
  /// The identity, unless several targets helped to choose the winners.
  Scaler y_scaler;
  std::int64_t k = 1;
  Blend blend = Blend::automatic;
  Domain domain = {};
};

/// As `TableModel::output_names`.
inline const std::vector<std::string>& outputs_of(const Schema& schema) {
  if (!schema.classes.empty()) return schema.classes;
  return schema.targets.empty() ? schema.inputs : schema.targets;
}

/// Why a table could not be matched with these names or written with them, or nothing.
std::string flaw_of(const Schema& schema);

}  // namespace cpn::detail

#pragma once

#include <variant>

#include "cpn/ccn.hpp"
#include "cpn/network.hpp"
#include "cpn/table_model.hpp"

namespace cpn {

using AnyModel = std::variant<Network, ccn::NeuronMemory, ccn::RecordMemory, TableModel>;

/// Whichever kind of model the file holds. @throws FileError
CPN_API AnyModel load_any(const std::filesystem::path& path);

}  // namespace cpn

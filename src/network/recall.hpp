#pragma once

#include "cpn/network.hpp"
#include "network/backend.hpp"
#include "network/model.hpp"

namespace cpn::detail {

/// The layer that competes for `cue`, and the rows that it sees.
/// @throws InvalidArgument if the cue does not fit the model
Query query_for(const char* operation, const Model& model, const Cue& cue, Missing missing);

}  // namespace cpn::detail

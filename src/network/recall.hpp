#pragma once

#include "cpn/network.hpp"
#include "network/backend.hpp"
#include "network/model.hpp"

namespace cpn::detail {

/// The layer that competes for `cue`, and the rows that it sees.
/// @throws InvalidArgument if the cue does not fit the model
Query query_for(const char* operation, const Model& model, const Cue& cue, Missing missing);

/// A checked call of `recall_into`, on a network of `units` units of which `model` has some.
Query query_for_shard(const Backend& backend, const Model& model, std::int64_t units,
                      const Cue& cue, const Results& results, const RecallOptions& options);

/// @throws InvalidArgument unless `set_thresholds` takes these for such a network
void check_thresholds(Activation activation, std::int64_t units, std::span<const float> thresholds);

}  // namespace cpn::detail

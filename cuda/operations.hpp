// The methods of `detail::Backend`, on a workspace. Each needs a `DeviceScope`.
#pragma once

#include "network/backend.hpp"
#include "workspace.hpp"

namespace cpn::gpu {

/// That of a CUDA backend, for work that is not a network's.
Workspace& workspace_of(detail::Backend& backend);

void read(Workspace& workspace, const detail::Rows& rows, Picks picks, MatrixView<float> out);
std::int64_t missing_bytes(const Workspace& workspace, Search search, const detail::Query& query);
void recall(Workspace& workspace, Search search, const detail::Query& query);
/// @param host does the arithmetic, since it has every unit's weights
void blend(Workspace& workspace, detail::Backend& host, const detail::Query& query,
           std::span<const Key> winners);

detail::PartialSums sum_by_winner(Workspace& workspace, const detail::Rows& rows,
                                  const std::int32_t* winners, std::int64_t units);
void mean_by_winner(Workspace& workspace, const detail::Rows& rows, const std::int32_t* winners,
                    MatrixView<float> means, MatrixView<std::int64_t> counts);
void distance_to_winner(Workspace& workspace, const detail::Rows& rows, const std::int32_t* winners,
                        const detail::Table& table, float* distances);

void learn_instars(Workspace& workspace, Search search, const detail::Walk& walk,
                   detail::Layer& layer);
void learn_outstars(Workspace& workspace, const detail::Rows& rows, Picks order,
                    std::span<const std::int32_t> winners, std::span<const float> rates,
                    MatrixView<float> outstar);

}  // namespace cpn::gpu

// Pictures of a map.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cpn/network.hpp"
#include "cpn/table_model.hpp"

namespace cpn {

struct PlotOptions {
  /// The columns whose weights get a panel. None takes the few inputs that vary most over the map.
  /// A plain network's inputs are called x0, x1 and so on, and its outputs y0 and on.
  std::vector<std::string> planes = {};
};

/// For each unit of a map, the mean distance from its instar to its neighbours'.
/// @throws InvalidArgument if the network has no map
CPN_API std::vector<double> u_matrix(const Network& network);

/// Writes one SVG with the top map, the hits, the U-matrix and some weight planes.
/// `path` holds its old content or the whole new one at all times.
///
/// @throws InvalidArgument if there is no map, or no such plane
CPN_API void write_plot(const std::filesystem::path& path, const Network& network,
                        const PlotOptions& options = {});
CPN_API void write_plot(const std::filesystem::path& path, const TableModel& model,
                        const PlotOptions& options = {});

}  // namespace cpn

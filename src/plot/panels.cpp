// What a plot shows of a model.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpn/plot.hpp"
#include "cpu/primitives.hpp"
#include "io/file.hpp"
#include "network/fail.hpp"
#include "plot/svg.hpp"

namespace cpn::plot {
namespace {

using detail::fail;
using Names = std::vector<std::string>;

constexpr std::size_t kUsualPlanes = 6;
constexpr std::size_t kMostTargets = 4;

/// A network, with its weights and columns as the user knows them.
struct Subject {
  const Network& network;
  MatrixView<const float> instar;
  MatrixView<const float> outstar;
  Names inputs;
  Names outputs;             ///< none for a network that answers with its inputs
  std::string class_column;  ///< empty unless the outputs are classes
};

Map map_of(const char* operation, const Network& network) {
  if (!network.map().given()) {
    fail("{}: this model's units are on no map; train it with one, such as 10x10", operation);
  }
  return network.map();
}

Panel plane(const std::string& title, Palette palette, MatrixView<const float> weights,
            std::int64_t column) {
  Panel panel = {title, palette, std::vector<double>(weights.rows())};
  for (std::int64_t unit = 0; unit < weights.rows(); ++unit) {
    panel.values[unit] = weights(unit, column);
  }
  return panel;
}

/// Blanks the units that never win.
Panel of_outputs(const Network& network, Panel panel) {
  for (std::int32_t unit = 0; unit < network.units(); ++unit) {
    if (network.removed(unit)) panel.values[unit] = NAN;
  }
  return panel;
}

Panel output_plane(const Subject& subject, const std::string& title, std::int64_t column) {
  return of_outputs(subject.network, plane(title, Palette::targets, subject.outstar, column));
}

std::vector<Panel> top_maps(const Subject& subject) {
  std::vector<Panel> panels;
  if (!subject.class_column.empty()) {
    Panel top = {"Top map: " + subject.class_column, Palette::classes, {}, true, subject.outputs};
    for (std::int64_t unit = 0; unit < subject.outstar.rows(); ++unit) {
      const std::span scores(subject.outstar.row(unit), subject.outstar.cols());
      top.values.push_back(static_cast<double>(std::ranges::max_element(scores) - scores.begin()));
      top.pale.push_back(subject.network.wins()[unit] == 0);
    }
    return {of_outputs(subject.network, top)};
  }
  for (std::size_t i = 0; i < std::min(subject.outputs.size(), kMostTargets); ++i) {
    panels.push_back(output_plane(subject, "Top map: " + subject.outputs[i], std::ssize(panels)));
    panels.back().labelled = true;
  }
  return panels;
}

/// Up to `count` inputs, those whose weights vary most among the rows, as the network sees them.
Names most_varied(const Subject& subject, std::size_t count) {
  const MatrixView<const float> weights = subject.network.instar();
  const std::span<const std::int64_t> hits = subject.network.wins();
  const double rows = std::max(std::accumulate(hits.begin(), hits.end(), 0.0), 1.0);
  std::vector<std::pair<double, std::int64_t>> ranks;
  for (std::int64_t i = 0; i < weights.cols(); ++i) {
    double mean = 0;
    double variance = 0;
    for (std::int64_t j = 0; j < weights.rows(); ++j) mean += hits[j] / rows * weights(j, i);
    for (std::int64_t j = 0; j < weights.rows(); ++j) {
      variance += hits[j] / rows * std::pow(weights(j, i) - mean, 2);
    }
    ranks.emplace_back(-variance, i);
  }
  std::ranges::sort(ranks);
  Names names;
  for (std::size_t n = 0; n < std::min(count, ranks.size()); ++n) {
    names.push_back(subject.inputs[ranks[n].second]);
  }
  return names;
}

Panel named_plane(const Subject& subject, const std::string& name) {
  const auto index_in = [&](const Names& names) {
    return std::ranges::find(names, name) - names.begin();
  };
  if (const auto i = index_in(subject.inputs); i < std::ssize(subject.inputs)) {
    return plane(name, Palette::weights, subject.instar, i);
  }
  if (const auto i = index_in(subject.outputs); i < std::ssize(subject.outputs)) {
    return output_plane(subject, subject.class_column.empty() ? name : "Score of " + name, i);
  }
  const std::span some(subject.inputs.data(), std::min<std::size_t>(subject.inputs.size(), 20));
  fail("plot: there is no plane \"{}\"; name an output, a class or one of the inputs {}{}", name,
       fmt::join(some, ", "), some.size() < subject.inputs.size() ? " and so on" : "");
}

void write(const std::filesystem::path& path, const Subject& subject, const PlotOptions& options) {
  const Network& network = subject.network;
  const Map map = map_of("plot", network);
  const std::vector<double> hits(network.wins().begin(), network.wins().end());
  std::vector<Panel> panels = top_maps(subject);
  panels.push_back({"Hits: training rows won", Palette::hits, hits, true});
  panels.push_back({"U-matrix: distance to neighbours", Palette::distances, u_matrix(network)});
  const Names planes = options.planes.empty() ? most_varied(subject, kUsualPlanes) : options.planes;
  for (const std::string& name : planes) panels.push_back(named_plane(subject, name));

  const std::string caption = fmt::format(
      "{}x{} {} {}, trained on {:.0f} rows.{}", map.width, map.height, name_of(map.topology),
      map.toroidal ? "torus" : "map", std::accumulate(hits.begin(), hits.end(), 0.0),
      subject.class_column.empty() ? ""
                                   : " Pale units won none, and take their neighbours' class.");
  detail::OutputFile file(path);
  file.write(draw(map, panels, caption));
  file.commit();
}

Names numbered(char letter, std::int64_t count) {
  Names names;
  for (std::int64_t i = 0; i < count; ++i) names.push_back(fmt::format("{}{}", letter, i));
  return names;
}

}  // namespace
}  // namespace cpn::plot

namespace cpn {

std::vector<double> u_matrix(const Network& network) {
  const Map map = plot::map_of("u_matrix", network);
  const MatrixView<const float> instar = network.instar();
  const auto dim = static_cast<int>(instar.cols());
  std::vector<double> heights(map.units());
  for (std::int64_t unit = 0; unit < map.units(); ++unit) {
    const std::vector<std::int64_t> neighbours = map.neighbours(unit);
    for (const std::int64_t other : neighbours) {
      const double squared = cpu::squared_distance(instar.row(unit), instar.row(other), dim);
      heights[unit] += std::sqrt(squared) / static_cast<double>(neighbours.size());
    }
  }
  return heights;
}

void write_plot(const std::filesystem::path& path, const Network& network,
                const PlotOptions& options) {
  const bool labelled = !network.classes().empty();
  plot::Names outputs =
      plot::numbered('y', labelled || network.autoassociative() ? 0 : network.outputs());
  for (const std::int64_t label : network.classes()) outputs.push_back(std::to_string(label));
  plot::write(path,
              {network, network.instar(), network.outstar(), plot::numbered('x', network.inputs()),
               outputs, labelled ? "class" : ""},
              options);
}

void write_plot(const std::filesystem::path& path, const TableModel& model,
                const PlotOptions& options) {
  const Schema& schema = model.schema();
  const Matrix<float> instar = model.instar();
  const Matrix<float> outstar = model.outstar();
  plot::write(path,
              {model.network(), instar, outstar, schema.inputs,
               schema.targets.empty() ? plot::Names() : model.output_names(),
               schema.classes.empty() ? "" : schema.targets.front()},
              options);
}

}  // namespace cpn

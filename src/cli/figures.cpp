#include "cli/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cpn::cli {
namespace {

/// The most classes whose matrix fits a wide terminal, and a reasonable file.
constexpr std::int64_t kShownClasses = 26;
constexpr std::int64_t kListedClasses = 2048;

using Grid = std::vector<std::vector<std::string>>;

std::string percent(double share) {
  return std::isnan(share) ? "none" : fmt::format("{:.2f}%", 100 * share);
}

std::string figure(double value) {
  return std::isnan(value) ? "none" : fmt::format("{:.6g}", value);
}

/// The first column to the left, and the others to the right.
std::string aligned(const Grid& grid) {
  std::vector<std::size_t> widths(grid[0].size());
  for (const auto& row : grid) {
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], row[c].size());
  }
  std::string text;
  for (const auto& row : grid) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (std::size_t c = 1; c < row.size(); ++c) text += fmt::format("  {:>{}}", row[c], widths[c]);
    text += '\n';
  }
  return text;
}

void add_matrix(Report& report, const Confusion& confusion, std::span<const std::string> labels) {
  const auto classes = static_cast<std::int32_t>(confusion.classes());
  if (classes > kListedClasses) return;
  std::vector counts(classes, std::vector<std::int64_t>(classes));
  for (std::int32_t truth = 0; truth < classes; ++truth) {
    for (std::int32_t c = 0; c < classes; ++c) counts[truth][c] = confusion.count(truth, c);
  }
  report.add_detail("confusion", counts);
  if (classes > kShownClasses) return;
  Grid grid = {{"true \\ predicted"}};
  for (std::int32_t truth = 0; truth < classes; ++truth) {
    grid[0].push_back(labels[truth]);
    grid.push_back({labels[truth]});
    for (const std::int64_t count : counts[truth]) grid.back().push_back(std::to_string(count));
  }
  report.add_paragraph(aligned(grid));
}

}  // namespace

void add_figures(Report& report, const Confusion& confusion, std::span<const std::string> labels) {
  report.add("accuracy", confusion.accuracy(), percent(confusion.accuracy()));
  report.add("correct", confusion.correct());
  std::vector<std::int64_t> support;
  std::vector<double> sensitivity;
  std::vector<double> specificity;
  Grid grid = {{"class", "rows", "sensitivity", "specificity"}};
  for (std::int32_t c = 0; c < confusion.classes(); ++c) {
    support.push_back(confusion.support(c));
    sensitivity.push_back(confusion.sensitivity(c));
    specificity.push_back(confusion.specificity(c));
    grid.push_back(
        {labels[c], std::to_string(support[c]), percent(sensitivity[c]), percent(specificity[c])});
  }
  report.add_detail("support", support);
  report.add_detail("sensitivity", sensitivity);
  report.add_detail("specificity", specificity);
  report.add_paragraph(aligned(grid));
  add_matrix(report, confusion, labels);
}

void add_figures(Report& report, const Residuals& residuals,
                 const std::vector<std::string>& targets) {
  report.add("rmse", residuals.rmse(), figure(residuals.rmse()));
  report.add("r2", residuals.r2(), figure(residuals.r2()));
  if (targets.empty()) return;
  std::vector<std::int64_t> support;
  std::vector<double> rmse;
  std::vector<double> r2;
  Grid grid = {{"target", "rows", "rmse", "r2"}};
  for (std::int64_t t = 0; t < residuals.targets(); ++t) {
    support.push_back(residuals.count(t));
    rmse.push_back(residuals.rmse(t));
    r2.push_back(residuals.r2(t));
    grid.push_back({targets[t], std::to_string(support[t]), figure(rmse[t]), figure(r2[t])});
  }
  report.add_detail("targets", targets);
  report.add_detail("support", support);
  report.add_detail("target_rmse", rmse);
  report.add_detail("target_r2", r2);
  report.add_paragraph(aligned(grid));
}

void add_run(Report& report, const EvalRun& run, const Context& context) {
  report.add("rows", run.rows);
  report.add("no_winner", run.no_winner);
  report.add("k", run.k);
  report.add("seconds", run.seconds, fmt::format("{:.3f}", run.seconds));
  report.add("backend", context.description());
}

}  // namespace cpn::cli

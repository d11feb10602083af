#include "cli/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "cli/files.hpp"

namespace cpn::cli {
namespace {

std::string plain(bool value) { return value ? "yes" : "no"; }
std::string plain(std::int64_t value) { return std::to_string(value); }
std::string plain(double value) { return fmt::format("{:.6g}", value); }
std::string plain(const std::string& value) { return value; }

template <class T>
std::string plain(const std::vector<T>& values) {
  constexpr std::size_t kShown = 20;
  if (values.empty()) return "none";
  const auto shown = std::span(values).first(std::min(values.size(), kShown));
  const std::string list = fmt::format("{}", fmt::join(shown, ", "));
  return values.size() > kShown ? fmt::format("{} and {} more", list, values.size() - kShown)
                                : list;
}

}  // namespace

void Report::add(std::string key, Value value, std::string text) {
  if (text.empty()) text = std::visit([](const auto& held) { return plain(held); }, value);
  facts_.push_back({std::move(key), std::move(value), std::move(text)});
}

void Report::print(bool json) const {
  if (json) {
    nlohmann::ordered_json object;
    for (const Fact& fact : facts_) {
      std::visit([&](const auto& held) { object[fact.key] = held; }, fact.value);
    }
    for (const auto& detail : details_) {
      std::visit([&](const auto& held) { object[detail.first] = held; }, detail.second);
    }
    return cli::print(object.dump() + "\n");
  }
  std::size_t width = 0;
  for (const Fact& fact : facts_) width = std::max(width, fact.key.size());
  std::string lines;
  for (const Fact& fact : facts_) {
    std::string label = fact.key;
    std::ranges::replace(label, '_', ' ');
    lines += fmt::format("{:<{}}  {}\n", label, width, fact.text);
  }
  cli::print(lines + paragraphs_);
}

}  // namespace cpn::cli

#include "table/labels.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <unordered_map>

namespace cpn::detail {
namespace {

std::optional<double> value_of(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || std::isnan(value)) return {};
  return value;
}

/// Without the zeros that some programs write after a whole number.
std::string_view key_of(std::string_view label) {
  const std::size_t point = label.find_first_of(".,");
  if (point == std::string_view::npos || !value_of(label.substr(0, point))) return label;
  const std::string_view rest = label.substr(point + 1);
  return rest == "0" || rest == "00" ? label.substr(0, point) : label;
}

}  // namespace

// Codes are whole, few, repeated, and close together. A count or a rating of many steps differs
// from a long list of codes by its thin tails.
bool looks_like_codes(std::span<const float> values) {
  constexpr std::size_t kFew = 20;
  constexpr std::int64_t kMostUneven = 4;
  std::map<float, std::int64_t> counts;
  std::size_t rows = 0;
  for (const float value : values) {
    if (std::isnan(value)) continue;
    if (value != std::trunc(value)) return false;
    ++counts[value];
    ++rows;
  }
  if (counts.empty()) return false;
  const double least = counts.begin()->first;
  const double span = counts.rbegin()->first - least + 1;
  if (counts.size() == 2) return rows > 2 || span == 2;
  if (rows < 2 * counts.size()) return false;
  if (counts.size() <= kFew) return span <= 2 * counts.size();
  const auto [rarest, commonest] =
      std::ranges::minmax_element(counts, {}, [](const auto& entry) { return entry.second; });
  return (least == 0 || least == 1) && span == counts.size() &&
         commonest->second <= kMostUneven * rarest->second;
}

std::vector<std::string> classes_of(const TextColumn& cells) {
  std::vector<std::string> classes;
  encode(cells, classes);
  std::ranges::sort(classes);
  const auto number = [](const std::string& label) { return value_of(key_of(label)); };
  if (std::ranges::all_of(classes, [&](const auto& label) { return number(label).has_value(); })) {
    std::ranges::stable_sort(classes, {}, number);
  }
  return classes;
}

Matrix<float> encode(const TextColumn& cells, std::vector<std::string>& classes) {
  std::unordered_map<std::string, std::size_t> index_of;
  for (std::size_t c = 0; c < classes.size(); ++c) index_of.emplace(key_of(classes[c]), c);
  std::vector<float> indices;
  for (const std::string& label : cells.values) {
    const auto [entry, added] = index_of.emplace(key_of(label), classes.size());
    if (added) classes.push_back(label);
    indices.push_back(static_cast<float>(entry->second));
  }
  Matrix<float> column(std::ssize(cells.codes), 1);
  std::ranges::transform(cells.codes, column.data(),
                         [&](std::int32_t code) { return code < 0 ? NAN : indices[code]; });
  return column;
}

}  // namespace cpn::detail

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace cpn::detail {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | ' ') : c;
  return lower;
}

/// Finds a column by its name, or else the only one whose name differs in ASCII case alone.
class NameIndex {
 public:
  /// Returns false for a name that is there already.
  bool add(const std::string& name, std::int64_t place) {
    if (!exact_.emplace(name, place).second) return false;
    if (const auto [entry, fresh] = folded_.emplace(lower_case(name), place); !fresh)
      entry->second.reset();
    return true;
  }

  std::optional<std::int64_t> find(std::string_view name) const {
    if (const auto found = exact_.find(std::string(name)); found != exact_.end())
      return found->second;
    const auto found = folded_.find(lower_case(name));
    return found == folded_.end() ? std::nullopt : found->second;
  }

 private:
  std::unordered_map<std::string, std::int64_t> exact_;
  std::unordered_map<std::string, std::optional<std::int64_t>> folded_;
};

}  // namespace cpn::detail

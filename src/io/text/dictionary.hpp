#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cpn/data_table.hpp"

namespace cpn::detail {

/// Builds a `TextColumn`. A column of names may have millions, so the index holds no copy of them.
class Dictionary {
 public:
  /// @param is_missing is asked once for each distinct text that is not missing
  template <class IsMissing>
  void add(std::string_view text, IsMissing is_missing) {
    std::int32_t& code = entry_of(text);
    if (code >= 0 || is_missing(text)) return column.codes.push_back(code);
    code = static_cast<std::int32_t>(column.values.size());
    column.codes.push_back(code);
    column.values.emplace_back(text);
    if (2 * column.values.size() < index_.size()) return;
    index_.assign(4 * index_.size(), -1);
    for (std::int32_t old = 0; old < std::ssize(column.values); ++old)
      entry_of(column.values[old]) = old;
  }

  TextColumn column;

 private:
  std::int32_t& entry_of(std::string_view text) {
    const std::size_t mask = index_.size() - 1;
    std::size_t at = std::hash<std::string_view>()(text) & mask;
    while (index_[at] >= 0 && column.values[index_[at]] != text) at = (at + 1) & mask;
    return index_[at];
  }

  /// Open addressing over a power of two; -1 is free.
  std::vector<std::int32_t> index_ = std::vector<std::int32_t>(4, -1);
};

}  // namespace cpn::detail

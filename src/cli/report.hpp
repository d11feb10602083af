#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace cpn::cli {

/// Named facts, printed as a list for people or as one JSON object.
class Report {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                             std::vector<std::string>>;

  /// @param text how people see the value, if not in its plain form
  void add(std::string key, Value value, std::string text = {});
  void print(bool json) const;

 private:
  struct Fact {
    std::string key;
    Value value;
    std::string text;
  };

  std::vector<Fact> facts_;
};

}  // namespace cpn::cli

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
  using Detail = std::variant<std::vector<std::int64_t>, std::vector<double>,
                              std::vector<std::string>, std::vector<std::vector<std::int64_t>>>;

  /// @param text how people see the value, if not in its plain form
  void add(std::string key, Value value, std::string text = {});
  /// For JSON alone.
  void add_detail(std::string key, Detail value) {
    details_.emplace_back(std::move(key), std::move(value));
  }
  /// For people alone: whole lines, after the facts.
  void add_paragraph(const std::string& lines) { paragraphs_ += "\n" + lines; }
  void print(bool json) const;

 private:
  struct Fact {
    std::string key;
    Value value;
    std::string text;
  };

  std::vector<Fact> facts_;
  std::vector<std::pair<std::string, Detail>> details_;
  std::string paragraphs_;
};

}  // namespace cpn::cli

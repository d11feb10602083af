// Declaring commands and their options. CLI11, which is slow to compile, stays in parser.cpp.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <memory>
#include <vector>

#include "cli/commands.hpp"
#include "cpn/error.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace cpn::cli {

/// Decimal and in range. CLI11's own conversions would read 010 as 8, and -1 as a huge seed.
template <class T>
T parse_number(const std::string& text) {
  T value = {};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  if constexpr (std::integral<T>) {
    throw InvalidArgument(fmt::format("'{}' is not a whole number in range", text));
  } else {
    throw InvalidArgument(fmt::format("'{}' is not a number in range, such as 0.25", text));
  }
}

/// A handle to one option of a command.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required() const;
  Option needs(Option other) const;
  Option excludes(Option other) const;
  /// The default that the help gives.
  Option shows(const std::string& value) const;
  /// Lets it be given many times.
  Option repeats() const;
  /// Lets its number end in K, M or G.
  Option in_bytes() const;

  std::string name() const;
  bool given() const;

 private:
  CLI::Option* option_;
};

/// A handle to the program, or to one of its commands.
class Command {
 public:
  /// Reads a command line by what `declare` adds to the program, and runs the command that it
  /// names.
  /// @return the exit status
  static int run(int argc, const char* const* argv, const std::function<void(Command)>& declare);

  Command add(const std::string& name, const std::string& help) const;
  /// For a command that only groups others.
  void needs_subcommand() const;
  /// One that has been declared. @param name such as "--full"
  Option option(const std::string& name) const;

  /// The arguments for its options to fill, and for `action` to get if this command is named.
  template <class Arguments>
  Arguments& runs(void (*action)(const Arguments&)) const {
    const auto arguments = std::make_shared<Arguments>();
    steps_->actions.emplace_back(app_, [=] { action(*arguments); });
    return *arguments;
  }

  /// Runs `step` before the action. Its InvalidArgument is a bad command line.
  void checks(std::function<void()> step) const {
    steps_->checks.emplace_back(app_, std::move(step));
  }

 private:
  friend class Group;

  struct Steps {
    std::vector<std::pair<const CLI::App*, std::function<void()>>> checks, actions;
  };

  Command(CLI::App* app, Steps* steps) : app_(app), steps_(steps) {}

  CLI::App* app_;
  Steps* steps_;
};

/// Declares the options of one heading of a command's help. Each shows its variable's first value
/// as its default.
class Group {
 public:
  using Take = std::function<void(const std::string&)>;

  Group(Command command, std::string heading) : app_(command.app_), heading_(std::move(heading)) {}

  /// @param take its InvalidArgument is a bad command line
  Option text(const std::string& name, const std::string& kind, const std::string& help,
              const Take& take) const;
  Option flag(const std::string& name, bool& value, const std::string& help) const;
  Option input(const std::string& name, Path& path, const std::string& help) const;
  Option output(const std::string& name, Path& path, const std::string& help) const;

  template <class T>
  Option number(const std::string& name, T& value, const std::string& help) const {
    return text(name, "N", help,
                [&value](const std::string& given) { value = parse_number<T>(given); })
        .shows(fmt::format("{}", value));
  }
  template <class T>
  Option number(const std::string& name, std::optional<T>& value, const std::string& help) const {
    return text(name, "N", help,
                [&value](const std::string& given) { value = parse_number<T>(given); });
  }

  template <class Choice>
  Option choice(const std::string& name, Choice& value, const std::string& help) const {
    return text(name, "NAME", help,
                [&value](const std::string& given) { value = parse<Choice>(given); })
        .shows(std::string(name_of(value)));
  }

  /// For a choice that the library does not name.
  template <class Choice, std::size_t kCount>
  Option choice(const std::string& name, Choice& value,
                const std::array<std::string_view, kCount>& names) const {
    const std::string list = fmt::format("{}", fmt::join(names, ", "));
    const auto take = [&value, &names, list](const std::string& given) {
      const auto found = std::ranges::find(names, given);
      if (found == names.end())
        throw InvalidArgument(fmt::format("'{}' is none of {}", given, list));
      value = static_cast<Choice>(found - names.begin());
    };
    return text(name, "NAME", list, take)
        .shows(std::string(names[static_cast<std::size_t>(value)]));
  }

  /// Items with commas between them.
  template <class T, class Parse>
  Option list(const std::string& name, const std::string& kind, std::vector<T>& values,
              Parse parse_item, const std::string& help) const {
    return text(name, kind + ",...", help, [&values, parse_item](const std::string& given) {
      for (std::size_t first = 0, end = 0; first <= given.size(); first = end + 1) {
        end = std::min(given.find(',', first), given.size());
        values.push_back(parse_item(given.substr(first, end - first)));
      }
    });
  }

 private:
  CLI::App* app_;
  std::string heading_;
};

}  // namespace cpn::cli

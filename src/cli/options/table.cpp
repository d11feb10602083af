// The options with which every command reads a table.
#include "cli/options/options.hpp"

namespace cpn::cli {
namespace {

/// Splits at commas, but not at one after a backslash.
/// @param keep_prose nor at one before a blank, as in "fat, %"
std::vector<std::string> items_of(std::string_view list, bool keep_prose) {
  std::vector<std::string> items(1);
  for (; !list.empty(); list.remove_prefix(1)) {
    if (list.starts_with(',') && !(keep_prose && list.starts_with(", "))) {
      items.emplace_back();
      continue;
    }
    if (list.starts_with("\\,")) list.remove_prefix(1);
    items.back() += list.front();
  }
  return items;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

void take_marks(const std::string& given, std::vector<std::string>& marks) {
  const std::vector<std::string> items = items_of(given, false);
  if (items.size() == 2 && is_digits(items[0].substr(items[0].starts_with('-') ? 1 : 0)) &&
      is_digits(items[1])) {
    throw InvalidArgument(
        fmt::format("'{}' could be one number or two; write {}.{}, or give --missing once for each",
                    given, items[0], items[1]));
  }
  for (const std::string& item : items) marks.push_back(item.substr(item.starts_with(' ') ? 1 : 0));
}

}  // namespace

std::vector<Option> add_table_reading(Command command, TableArguments& table) {
  DataTableOptions& reading = table.reading;
  const Group group(command, "Reading a table (what is not given is told from the file)");
  std::vector<Option> options = add_csv(group, reading.csv);
  options.push_back(
      group.text("--decimal", "CHAR", "The decimal mark: . or ,", [&](const std::string& given) {
        if (given != "." && given != ",")
          throw InvalidArgument(fmt::format("'{}' is neither . nor ,", given));
        reading.decimal = given.front();
      }));
  const auto yes = std::make_shared<bool>();
  const auto no = std::make_shared<bool>();
  options.push_back(group.flag("--header", *yes, "The first row holds names"));
  options.push_back(group.flag("--no-header", *no, "It holds data; the columns are V1, V2, ...")
                        .excludes(options.back()));
  command.checks([=, &reading] {
    if (*yes || *no) reading.header = *yes;
  });
  return options;
}

void add_missing(const Group& group, Missing& missing, TableArguments& table) {
  const auto take = [&](const std::string& given) {
    if (given != name_of(Missing::error) && given != name_of(Missing::mask)) {
      return take_marks(given, table.reading.missing);
    }
    missing = parse<Missing>(given);
    table.refuse_missing = missing == Missing::error;
  };
  group
      .text("--missing", "WHAT",
            "error (arrays' default), mask (tables'), or a table's marks, such as -200", take)
      .repeats();
}

Option add_columns(const Group& group, const std::string& name, std::vector<std::string>& columns,
                   const std::string& help) {
  const auto take = [&](const std::string& given) {
    std::ranges::copy(items_of(given, true), std::back_inserter(columns));
  };
  return group.text(name, "NAME,...", help, take).repeats();
}

void refuse_given(const std::vector<Option>& options, std::string_view why) {
  for (const Option option : options) {
    if (option.given()) throw InvalidArgument(fmt::format("{} {}", option.name(), why));
  }
}

void refuse_marks(const TableArguments& table) {
  if (table.reading.missing.empty()) return;
  throw InvalidArgument(
      fmt::format("--missing is \"{}\", but for arrays must be one of error, mask",
                  table.reading.missing.front()));
}

}  // namespace cpn::cli

#include "cpn/table_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/text/names.hpp"
#include "network/fail.hpp"
#include "table/labels.hpp"
#include "table/outliers.hpp"

namespace cpn {
namespace {

using namespace detail;

bool has(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

/// The first few, quoted.
std::string list_of(const std::vector<std::string>& names) {
  const auto shown = std::span(names).first(std::min<std::size_t>(names.size(), 8));
  const std::size_t more = names.size() - shown.size();
  return fmt::format("'{}'{}", fmt::join(shown, "', '"),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

void request(DataTableOptions& options, const std::vector<std::string>& names, ColumnUse use,
             bool required = true) {
  for (const std::string& name : names) options.columns.push_back({name, use, required});
}

void check_roles(const ColumnRoles& roles) {
  std::vector<std::string> named;
  for (const auto* names : {&roles.targets, &roles.ids, &roles.drop}) {
    for (const std::string& name : *names) {
      if (has(named, name)) fail("the column '{}' is named twice, but can have one role", name);
      named.push_back(name);
    }
  }
  if (roles.target_type == TargetType::classes && roles.targets.size() != 1) {
    fail("classes take one target, but {} are named", roles.targets.size());
  }
}

ColumnUse use_of_targets(const ColumnRoles& roles) {
  if (roles.target_type == TargetType::classes) return ColumnUse::text;
  const bool open = roles.target_type == TargetType::automatic && roles.targets.size() == 1;
  return open ? ColumnUse::both : ColumnUse::numbers;
}

bool blames(const FileError& error, const std::string& column) {
  const std::string words = fmt::format("in column '{}', where a number", column);
  return std::string_view(error.what()).find(words) != std::string_view::npos;
}

/// Such as "ID", "Sample ID" or "sample_id".
bool is_called_id(const std::string& name) {
  return lower_case(name.substr(name.find_last_of(" _.") + 1)) == "id";
}

bool all_whole(const Matrix<float>& values) {
  return std::ranges::all_of(
      values.values(), [](float value) { return std::isnan(value) || value == std::trunc(value); });
}

/// Whether the values go up by 1 from row to row, for longer than chance would have it.
bool counts_rows(MatrixView<const float> column) {
  for (std::int64_t row = 1; row < column.rows(); ++row) {
    if (column(row, 0) != column(row - 1, 0) + 1) return false;
  }
  return column.rows() >= 10;
}

std::int64_t gaps_in(MatrixView<const float> values, std::int64_t row) {
  return std::count_if(values.row(row), values.row(row + 1), [](float v) { return std::isnan(v); });
}

}  // namespace

TableRows::TableRows(const std::filesystem::path& path, const DataTableOptions& options)
    : name_(path.string()), table_(DataTable::read(path, options)) {
  for (const TableNotice& notice : table_.notices()) {
    if (notice.kind != TableNotice::Kind::text_column) notices_.push_back(notice.message);
  }
}

TableRows TableRows::to_learn(const std::filesystem::path& path, const ColumnRoles& roles,
                              DataTableOptions options) {
  check_roles(roles);
  options.columns.clear();
  options.others = ColumnUse::automatic;
  request(options, roles.targets, use_of_targets(roles));
  request(options, roles.ids, ColumnUse::id);
  request(options, roles.drop, ColumnUse::drop);
  TableRows rows = [&] {
    try {
      return TableRows(path, options);
    } catch (const FileError& error) {
      // The reader takes a word among numbers for a mistake, which among labels it need not be.
      if (use_of_targets(roles) != ColumnUse::both || !blames(error, roles.targets[0])) throw;
      fail<FileError>("{}; or if the column holds labels, give --target-type classes",
                      error.what());
    }
  }();
  if (rows.table_.rows() == 0) fail("'{}' has no rows to learn from", rows.name_);

  // The reader finds a name in any case, so from here on each is as the file spells it.
  ColumnRoles spelt = roles;
  for (auto* names : {&spelt.targets, &spelt.ids, &spelt.drop}) {
    for (std::string& name : *names) name = rows.column(name).name;
  }
  check_roles(spelt);
  rows.schema_ = {.targets = spelt.targets, .ids = spelt.ids, .missing = options.missing};
  rows.choose_inputs();
  rows.choose_targets(roles.target_type);
  rows.take_columns(!rows.schema_.classes.empty());
  rows.count_gaps(/*learning=*/true);
  rows.note_outliers(rows.x_, rows.schema_.inputs);
  if (rows.schema_.classes.empty()) rows.note_outliers(rows.y_, rows.schema_.targets);
  if (rows.x_.cols() > 1 && counts_rows(rows.x_.columns(0, 1))) {
    rows.notices_.push_back(
        fmt::format("the input '{}' only counts the rows; if it is no measurement, give it to --id",
                    rows.schema_.inputs[0]));
  }
  return rows;
}

TableRows TableRows::to_predict(const std::filesystem::path& path, const Schema& schema,
                                const std::vector<std::string>& ids, DataTableOptions options) {
  Schema wanted = {.inputs = schema.inputs, .ids = ids.empty() ? schema.ids : ids};
  options.missing.insert(options.missing.end(), schema.missing.begin(), schema.missing.end());
  options.columns.clear();
  request(options, wanted.ids, ColumnUse::id, /*required=*/!ids.empty());
  return read_for(path, std::move(wanted), std::move(options));
}

TableRows TableRows::to_evaluate(const std::filesystem::path& path, const Schema& schema,
                                 DataTableOptions options) {
  Schema wanted = {.inputs = schema.inputs, .targets = schema.targets, .classes = schema.classes};
  options.missing.insert(options.missing.end(), schema.missing.begin(), schema.missing.end());
  options.columns.clear();
  request(options, schema.targets, schema.classes.empty() ? ColumnUse::numbers : ColumnUse::text);
  TableRows rows = read_for(path, std::move(wanted), std::move(options));
  rows.require_targets();
  const std::vector<std::string>& classes = rows.schema_.classes;
  if (classes.size() > schema.classes.size()) {
    rows.notices_.push_back(
        fmt::format("the model has no class {}, so those rows count as wrong",
                    list_of({classes.begin() + std::ssize(schema.classes), classes.end()})));
  }
  return rows;
}

TableRows TableRows::read_for(const std::filesystem::path& path, Schema schema,
                              DataTableOptions options) {
  options.others = ColumnUse::drop;
  for (const std::string& name : schema.inputs) {
    const bool id = std::ranges::any_of(
        schema.ids, [&](const auto& other) { return lower_case(name) == lower_case(other); });
    options.columns.push_back({name, id ? ColumnUse::both : ColumnUse::numbers});
  }
  TableRows rows(path, options);
  std::erase_if(schema.ids, [&](const std::string& name) {
    if (rows.table_.find(name)) return false;
    rows.notices_.push_back(fmt::format("there is no column '{}' to name the rows", name));
    return true;
  });
  rows.schema_ = std::move(schema);
  rows.take_columns(!rows.schema_.classes.empty());
  rows.count_gaps(/*learning=*/false);
  return rows;
}

const DataColumn& TableRows::column(const std::string& name) const {
  return table_.columns()[table_.find(name).value()];
}

std::vector<std::int64_t> TableRows::places(const std::vector<std::string>& names) const {
  std::vector<std::int64_t> found(names.size());
  std::ranges::transform(names, found.begin(),
                         [&](const std::string& name) { return table_.find(name).value(); });
  return found;
}

void TableRows::choose_inputs() {
  const bool ids_open = schema_.ids.empty();
  std::vector<std::string> text;
  std::vector<std::string> empty;
  for (const DataColumn& column : table_.columns()) {
    const std::string& name = column.name;
    if (column.kind == ColumnKind::dropped || has(schema_.targets, name)) continue;
    if (has(schema_.ids, name)) continue;
    const bool names_rows =
        column.kind == ColumnKind::text
            ? is_called_id(name) || &column == table_.columns().data()
            : is_called_id(name) && all_whole(table_.copy_numbers(places({name})));
    if (ids_open && names_rows) {
      schema_.ids.push_back(name);
      notices_.push_back(fmt::format("the column '{}' names the rows, and is no input", name));
    } else {
      (column.kind == ColumnKind::numeric ? schema_.inputs
       : column.kind == ColumnKind::text  ? text
                                          : empty)
          .push_back(name);
    }
  }
  if (schema_.inputs.empty()) {
    fail("'{}' has no column of numbers left to learn from{}", name_,
         text.empty() ? "" : "; these hold text: " + list_of(text));
  }
  if (!text.empty()) notices_.push_back("left out as text: " + list_of(text));
  if (!empty.empty()) notices_.push_back("left out as empty: " + list_of(empty));
}

void TableRows::require_targets() const {
  for (const std::string& name : schema_.targets) {
    if (column(name).missing < table_.rows()) continue;
    fail("'{}' has no value of the target '{}'", name_, name);
  }
}

void TableRows::choose_targets(TargetType type) {
  require_targets();
  if (schema_.targets.empty()) return;
  const std::optional<TextColumn>& cells = column(schema_.targets[0]).text;
  if (!cells) return;

  const std::string& name = schema_.targets[0];
  const bool open = type == TargetType::automatic && column(name).kind == ColumnKind::numeric;
  if (open && !looks_like_codes(table_.copy_numbers(places({name})).values())) {
    notices_.push_back(fmt::format(
        "the target '{}' is taken as numbers; --target-type classes takes it as labels", name));
    return;
  }
  schema_.classes = classes_of(*cells);
  notices_.push_back(fmt::format("the target '{}' is taken as {} class{}: {}{}", name,
                                 schema_.classes.size(), schema_.classes.size() == 1 ? "" : "es",
                                 list_of(schema_.classes),
                                 open ? "; --target-type numbers takes it as a quantity" : ""));
}

void TableRows::take_columns(bool classes) {
  if (const auto& names = table_.row_names()) ids_.push_back({"row_name", *names});
  for (const std::string& name : schema_.ids) {
    if (const auto& cells = column(name).text) ids_.push_back({name, *cells});
  }
  if (classes) {
    y_ = encode(column(schema_.targets[0]).text.value(), schema_.classes);
  } else if (!schema_.targets.empty()) {
    y_ = table_.copy_numbers(places(schema_.targets));
  }
  x_ = table_.keep_numbers(places(schema_.inputs));
}

void TableRows::count_gaps(bool learning) {
  std::int64_t cells = 0;
  std::int64_t no_input = 0;
  std::int64_t no_target = 0;
  std::int64_t target_cells = 0;
  for (const std::string& name : schema_.inputs) cells += column(name).missing;
  for (std::int64_t row = 0; row < rows(); ++row) {
    if (cells > 0 && gaps_in(x_, row) == x_.cols()) {
      ++no_input;
    } else if (y_.cols() > 0 && gaps_in(y_, row) == y_.cols()) {
      ++no_target;
    } else if (y_.cols() > 1) {
      target_cells += gaps_in(y_, row);
    }
  }
  const auto note = [&](std::int64_t count, std::int64_t all, std::string_view what) {
    if (count > 0) notices_.push_back(fmt::format("{}: {} of {}", what, count, all));
  };
  note(cells, rows() * x_.cols(), "input cells that are missing, and take no part");
  note(no_input, rows(),
       learning ? "rows left out for having no input" : "rows with no input, and so no prediction");
  note(no_target, rows(), "rows left out for having no target");
  note(target_cells, rows() * y_.cols(),
       learning ? "target cells that are missing, and are estimated from the nearest rows"
                : "target cells that are missing, and take no part");
}

void TableRows::note_outliers(MatrixView<const float> values,
                              const std::vector<std::string>& names) {
  const std::vector<Outlier> found = find_outliers(values);
  if (found.empty()) return;
  const auto [row, col] = found[0];
  notices_.push_back(fmt::format(
      "{0} on line {1} is far from the rest of the column '{2}', and will dwarf it{3}; correct it, "
      "or give --missing {0} if it marks a missing value",
      values(row, col), table_.line(row), names[col],
      found.size() > 1 ? fmt::format(" ({} columns have such a value)", found.size()) : ""));
}

Samples TableRows::samples() const {
  return {x_, schema_.targets.empty() ? InputView() : y_, schema_};
}

void TableRows::refuse_missing() const {
  const auto check = [&](MatrixView<const float> values, std::int64_t row,
                         const std::vector<std::string>& names) {
    for (std::int64_t c = 0; c < values.cols(); ++c) {
      if (!std::isnan(values(row, c))) continue;
      fail("'{}' has no value on line {} in the column '{}'", name_, table_.line(row), names[c]);
    }
  };
  for (std::int64_t row = 0; row < rows(); ++row) {
    check(x_, row, schema_.inputs);
    check(y_, row, schema_.targets);
  }
}

}  // namespace cpn

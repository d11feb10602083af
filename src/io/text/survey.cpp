// The first rows are split by each delimiter in turn, and the reading that makes the best table
// wins. Nothing here has to be right for the data to be: the reader checks every row against the
// result.
#include "io/text/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "io/text/cells.hpp"
#include "io/text/names.hpp"
#include "io/text/scanner.hpp"

namespace cpn::detail {
namespace {

constexpr std::int64_t kSampleRows = 200;
/// Long rows are sampled only up to this many cells, or else this few rows.
constexpr std::int64_t kSampleCells = 1 << 13;
constexpr std::int64_t kFewestRows = 3;

struct Cell {
  std::string text;
  CellKind kind;
  bool quoted;

  bool is_number() const { return kind == CellKind::number || kind == CellKind::almost; }
  bool is_word() const { return kind == CellKind::word; }
};

struct Place {
  const char* at;
  std::int64_t line;
};

struct Row {
  Place start = {};
  Place end = {};
  std::vector<Cell> cells = {};
  bool padded = false;
  bool after_gap = false;

  std::int64_t width() const { return std::ssize(cells); }
  std::int64_t numbers() const { return std::ranges::count_if(cells, &Cell::is_number); }
  std::int64_t words() const { return std::ranges::count_if(cells, &Cell::is_word); }

  /// Without the empty cells at the end.
  std::int64_t used_width() const {
    return cells.rend() - std::ranges::find_if(cells.rbegin(), cells.rend(),
                                               [](const Cell& cell) { return !cell.text.empty(); });
  }

  std::int64_t distinct_names(std::size_t from = 0) const {
    std::set<std::string_view> names = {""};
    for (std::size_t c = from; c < cells.size(); ++c) names.insert(cells[c].text);
    return std::ssize(names) - 1;
  }

  /// The plain numbers, if they only rise or only fall.
  std::vector<float> series() const {
    std::vector<float> values;
    for (const Cell& cell : cells) {
      float value = 0;
      const char mark = cell.text.find(',') == std::string::npos ? '.' : ',';
      if (read_plain_number(cell.text.c_str(), mark, value) == cell.text.c_str() + cell.text.size())
        values.push_back(value);
    }
    const bool ordered = std::ranges::adjacent_find(values, std::greater_equal()) == values.end() ||
                         std::ranges::adjacent_find(values, std::less_equal()) == values.end();
    return ordered ? values : std::vector<float>();
  }

  /// Whether the numbers look like wavelengths, years or pandas' 0, 1, 2.
  bool is_axis() const {
    const std::vector<float> values = series();
    if (values.size() >= 10) return true;
    if (values.size() < (!values.empty() && values[0] == 0 ? 3 : 4)) return false;
    const float step = values[1] - values[0];
    return std::ranges::adjacent_find(values, [&](float a, float b) {
             return std::abs(b - a - step) > std::abs(step) / 100;
           }) == values.end();
  }
};

Row read_row(Scanner& scanner, char delimiter, const CellReader& reader) {
  Row row = {.start = {scanner.rest().data(), scanner.line()}};
  do {
    std::string_view text = scanner.cell();
    if (scanner.at_line_end() && !scanner.quoted()) {
      row.padded = text.ends_with(',') && delimiter != kBlanks;
      text = unpad(text, row.padded);
    }
    if (row.width() <= kMaxColumns)
      row.cells.push_back({std::string(text), reader.guess(text), scanner.quoted()});
  } while (scanner.next_cell());
  row.end = {scanner.rest().data(), scanner.line()};
  return row;
}

/// The table that one delimiter makes of the first rows.
class Reading {
 public:
  Reading(const Scanner& start, char delimiter, const DataTableOptions& options)
      : options_(&options), delimiter_(delimiter) {
    sample(Scanner(start.rest(), delimiter, start.line()));
    find_width();
    find_numeric_columns();
    find_header();
  }

  /// `header_` points into the rows, which a move leaves in place.
  Reading(Reading&&) = default;
  Reading& operator=(Reading&&) = default;

  bool empty() const { return rows_.empty() && comments_.empty(); }
  /// Whether the delimiter occurs at all.
  bool splits() const { return width_ > 1; }
  bool splits_first_row() const { return !rows_.empty() && rows_[0].width() > 1; }
  std::int64_t numbers() const { return numbers_; }
  bool has_numbers() const { return numbers_ > 0; }
  bool has_requested_header() const { return header_ && has_requested_names(*header_); }
  /// Whether the delimiter parts most rows alike.
  bool is_regular() const { return splits() && 2 * regular_rows_ > std::ssize(rows_); }
  /// Higher is better.
  auto score() const { return std::tuple(has_numbers(), header_ && fits(*header_), numbers_); }

  Survey conclude(const Source& source, const char* origin) const;

 private:
  void sample(Scanner scanner);
  void find_width();
  void find_numeric_columns();
  void find_header();

  /// The cells of this sort in the numeric columns. A short header lacks its first name.
  std::int64_t count_in_numeric(const Row& row, bool (Cell::*is)() const) const {
    const std::int64_t shift = row.width() == width_ - 1 ? 1 : 0;
    std::int64_t count = 0;
    for (std::int64_t c = 0; c < std::min(row.width(), width_); ++c)
      count += numeric_[c + shift] && (row.cells[c].*is)();
    return count;
  }

  bool is_data(const Row& row) const {
    if (row.words() == 0) return row.numbers() > 0;
    return row.width() == width_ && 2 * count_in_numeric(row, &Cell::is_number) > numeric_columns_;
  }

  bool fits(const Row& header) const {
    return (header.width() >= width_ && header.used_width() <= width_) ||
           (header.width() < width_ && (header.width() >= used_width_ || lacks_row_name(header)));
  }

  bool lacks_row_name(const Row& header) const;
  bool has_requested_names(const Row& row) const;
  bool could_be_header(const Row& row) const;
  bool holds_units(const Row& row) const;

  const DataTableOptions* options_;
  char delimiter_;
  std::vector<Row> rows_;
  /// The last line before any row that starts with "# ", without that. NumPy writes a header so.
  std::vector<Row> comments_;

  std::int64_t width_ = 1;
  std::int64_t used_width_ = 0;
  std::int64_t regular_rows_ = 0;
  std::vector<bool> numeric_;
  std::int64_t numeric_columns_ = 0;
  std::int64_t numbers_ = 0;

  const Row* header_ = nullptr;
  /// The first row after the header, or else the first of the data.
  std::size_t body_ = 0;
  /// Whether that row might as well be a header.
  bool in_doubt_ = false;
};

void Reading::sample(Scanner scanner) {
  const CellReader reader(options_->missing, kNoMark, false);
  std::int64_t cells = 0;
  bool gap = false;
  while (std::ssize(rows_) < (cells < kSampleCells ? kSampleRows : kFewestRows) ||
         (std::ssize(rows_) < kSampleRows && cells < 3 * rows_.back().width())) {
    for (; scanner.skip_empty_line(); gap = true) continue;
    if (scanner.done()) break;
    if (const std::string_view rest = scanner.rest(); rest.starts_with("# ")) {
      const std::int64_t line = scanner.line();
      scanner.skip_line();
      if (!rows_.empty()) continue;
      Scanner comment({rest.data() + 2, scanner.rest().data()}, delimiter_, line);
      comments_ = {read_row(comment, delimiter_, reader)};
      comments_[0].start.at = rest.data();
      continue;
    }
    Row row = read_row(scanner, delimiter_, reader);
    cells += row.width();
    row.after_gap = std::exchange(gap, row.used_width() == 0);
    if (!gap) rows_.push_back(std::move(row));
    if (cells > 4 * kMaxColumns) break;
  }
}

/// The commonest width of the rows that have numbers, or failing those of all rows.
void Reading::find_width() {
  std::map<std::int64_t, std::pair<int, int>> votes;
  for (const Row& row : rows_) {
    if (row.width() == 1) continue;
    auto& vote = votes[row.width()];
    vote.first += row.numbers() > 0;
    ++vote.second;
    if (vote >= votes[width_]) width_ = row.width();
  }
  if (rows_.empty() && !comments_.empty()) width_ = comments_[0].width();
}

void Reading::find_numeric_columns() {
  std::vector<int> numbers(width_);
  std::vector<int> words(width_);
  for (const Row& row : rows_) {
    if (row.width() != width_) continue;
    ++regular_rows_;
    used_width_ = std::max(used_width_, row.used_width());
    if (row.numbers() == 0) continue;
    for (std::int64_t c = 0; c < width_; ++c) {
      numbers[c] += row.cells[c].is_number();
      words[c] += row.cells[c].is_word();
      numbers_ += row.cells[c].kind == CellKind::number;
    }
  }
  for (std::int64_t c = 0; c < width_; ++c)
    numeric_.push_back(numbers[c] > 0 && numbers[c] >= words[c]);
  numeric_columns_ = std::ranges::count(numeric_, true);
}

/// R writes no name for its row names. Any other row with a cell too many is an error, so the first
/// cells must look like R's: distinct, and in quotes unless they are words or count up.
bool Reading::lacks_row_name(const Row& header) const {
  if (header.width() != width_ - 1 || used_width_ != width_) return false;
  std::set<std::string_view> names;
  for (const Row& row : rows_) {
    if (row.start.line <= header.start.line || row.width() != width_) continue;
    const Cell& first = row.cells[0];
    const bool counts = regular_rows_ > 1 && first.text == std::to_string(names.size() + 1);
    const bool like_r =
        first.quoted ? header.cells[0].quoted : delimiter_ != ',' && (first.is_word() || counts);
    if (!like_r || !names.insert(first.text).second) return false;
  }
  return true;
}

bool Reading::has_requested_names(const Row& row) const {
  if (options_->columns.empty()) return false;
  NameIndex names;
  for (const Cell& cell : row.cells) names.add(cell.text, 0);
  std::size_t found = 0;
  for (const ColumnRequest& request : options_->columns)
    found += names.find(request.name).has_value();
  return 2 * found >= options_->columns.size();
}

/// It must name at least half of the columns, and those of numbers mostly with words.
bool Reading::could_be_header(const Row& row) const {
  return fits(row) && 2 * row.distinct_names() >= used_width_ &&
         (numeric_columns_ == 0 ||
          count_in_numeric(row, &Cell::is_word) > count_in_numeric(row, &Cell::is_number));
}

/// A row of data could have words for all its numbers, but hardly several words, or no text
/// besides.
bool Reading::holds_units(const Row& row) const {
  const std::int64_t words = count_in_numeric(row, &Cell::is_word);
  return row.width() == width_ && row.numbers() == 0 && words == row.words() && words > 0 &&
         2 * words >= numeric_columns_ &&
         (row.distinct_names() > 1 || numeric_columns_ < used_width_);
}

void Reading::find_header() {
  const auto data = std::ranges::find_if(rows_, [&](const Row& row) { return is_data(row); });
  const auto take = [&](auto row) {
    header_ = &*row;
    body_ = row - rows_.begin() + 1;
  };
  if (options_->header.value_or(true)) {
    // The names that the caller asks for mark the header best. Of several rows that have them or
    // could, the fullest is taken, since a row of group names has gaps. Row names may have no name.
    std::pair<bool, std::int64_t> best = {false, -1};
    for (auto row = rows_.begin(); row != rows_.end() && row <= data; ++row) {
      const bool requested = fits(*row) && has_requested_names(*row);
      if (!requested && (row == data || !could_be_header(*row))) continue;
      // A request for a name that is absent must not make a header of a row that has it as a value.
      if (row == data && header_ && header_->distinct_names() >= row->distinct_names()) continue;
      const std::pair merit(requested, row->distinct_names(1));
      if (merit > best) {
        best = merit;
        take(row);
      }
    }
    if (header_) return;
    if (!comments_.empty() && could_be_header(comments_[0]) && data == rows_.begin()) {
      header_ = comments_.data();
      return;
    }
    // Names right above the data are meant as a header, so a wrong width is an error.
    if (data != rows_.begin() && (data == rows_.end() || !data->after_gap)) {
      const auto above = data == rows_.end() ? rows_.begin() : data - 1;
      if (!fits(*above) && above->used_width() > 1 && above->cells[0].text[0] != '#') {
        return take(above);
      }
    }
  }
  const auto first = std::find_if(rows_.begin(), data, [&](const Row& row) {
    return row.width() == width_ && (row.numbers() > 0 || row.used_width() > 1 ||
                                     count_in_numeric(row, &Cell::is_word) == 0);
  });
  body_ = first - rows_.begin();
  if (first == rows_.end()) return;
  if (options_->header) return *options_->header ? take(first) : void();

  const bool axis = first->is_axis() && first + 1 != rows_.end() && !first[1].is_axis();
  const bool named = count_in_numeric(*first, &Cell::is_word) > 0;
  if (axis && (named || first->cells[0].text.empty())) return take(first);
  in_doubt_ = axis || named;
}

Survey Reading::conclude(const Source& source, const char* origin) const {
  const Row* const first = header_ || body_ == rows_.size() ? header_ : &rows_[body_];
  if (first == nullptr) source.reject("it has neither a header nor a row of data");
  check_width(source, std::max(width_, first->width()), first->start.line);
  Scanner row({first->start.at, first->end.at}, delimiter_, first->start.line);
  do row.cell();
  while (row.next_cell());
  row.check(source);
  if (in_doubt_) {
    source.reject(
        fmt::format("line {} could hold the names of the columns or the first row of data; give "
                    "--header or --no-header",
                    first->start.line));
  }

  Survey found = {.delimiter = delimiter_,
                  .padded = first->padded,
                  .has_header = header_ != nullptr,
                  .first_line = first->start.line};
  const auto notice = [&](TableNotice::Kind kind, std::string message) {
    found.notices.push_back({kind, {}, std::move(message)});
  };
  const Row& top = comments_.empty() ? rows_[0] : comments_[0];
  if (&top != first) {
    notice(TableNotice::Kind::skipped_lines,
           fmt::format("the table starts on line {}, and the lines above it are skipped",
                       first->start.line));
  }

  Place start = first->start;
  if (header_) {
    start = header_->end;
    if (lacks_row_name(*header_)) found.names.emplace_back();
    for (const Cell& cell : header_->cells) found.names.push_back(cell.text);
    if (body_ + 1 < rows_.size() && holds_units(rows_[body_])) {
      start = rows_[body_].end;
      notice(TableNotice::Kind::skipped_lines,
             fmt::format("line {} is skipped as a row of units", rows_[body_].start.line));
    }
    // Rows may end in a delimiter that the header lacks, if they all do.
    if (fits(*header_) && std::ssize(found.names) < width_) found.names.resize(width_);
  } else {
    found.names.resize(first->width());
    notice(
        TableNotice::Kind::no_header,
        fmt::format("the table has no header, so its columns are named V1 to V{}", first->width()));
  }
  found.offset = start.at - origin;
  found.line = start.line;
  return found;
}

Reading best_reading(const Scanner& start, const DataTableOptions& options) {
  std::optional<Reading> best;
  const auto offer = [&](Reading reading) {
    if (!best || reading.score() > best->score()) best = std::move(reading);
  };
  bool tabs = false;
  bool single = true;
  for (const char delimiter : kDelimiters) {
    if (start.rest().find(delimiter) == std::string_view::npos) continue;
    Reading reading(start, delimiter, options);
    if (!reading.splits()) continue;
    tabs |= delimiter == '\t' && reading.is_regular() && reading.has_numbers();
    single &= !reading.splits_first_row();
    offer(std::move(reading));
  }
  // Any text has blanks, so they must earn their place.
  if (!tabs && start.rest().find(' ') != std::string_view::npos) {
    Reading reading(start, kBlanks, options);
    const bool beaten =
        best && best->has_numbers() && best->is_regular() && best->numbers() >= reading.numbers();
    if (reading.splits() && !beaten &&
        (reading.has_numbers() || (!best && reading.has_requested_header())))
      offer(std::move(reading));
  }
  if (single) {
    Reading reading(start, kNoDelimiter, options);
    if (!best || reading.has_numbers()) offer(std::move(reading));
  }
  return best ? std::move(*best) : Reading(start, ',', options);
}

}  // namespace

Survey survey(const Source& source, std::string_view text, const DataTableOptions& options) {
  Scanner start(text, '\t');
  const std::optional<char> named = start.skip_opening();
  const std::optional<char> delimiter = options.csv.delimiter ? options.csv.delimiter : named;
  const Reading reading =
      delimiter ? Reading(start, *delimiter, options) : best_reading(start, options);
  if (reading.empty()) source.reject("it is empty");
  return reading.conclude(source, text.data());
}

}  // namespace cpn::detail

// Reads a data table in one pass, a block of text at a time.
//
// Work split  A block is cut at line breaks into pieces, which threads parse on the guess that no
//             cut lies within quotes. They are joined in order, and one that did not start where
//             the last ended, or that failed, is parsed again; so results and errors are those of
//             one thread.
// Memory      One block and its pieces, besides what the table keeps.
#include "io/text/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/parallel.hpp"
#include "io/text/columns.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/names.hpp"
#include "io/text/piece.hpp"
#include "io/text/text_stream.hpp"
#include "network/fail.hpp"
#include "network/float_mode.hpp"

namespace cpn::detail {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 22;
constexpr std::size_t kPieceBytes = std::size_t{1} << 16;
/// `TextColumn` counts in 32 bits.
constexpr std::int64_t kMaxRows = INT32_MAX;

void check_options(const DataTableOptions& options) {
  check_delimiter(options.csv.delimiter);
  if (const char delimiter = options.csv.delimiter.value_or(',');
      std::string_view("0123456789.+-eE").find(delimiter) != std::string_view::npos) {
    fail("'{}' can be part of a number, so it cannot be the delimiter", delimiter);
  }
  if (const char mark = options.decimal.value_or('.'); mark != '.' && mark != ',') {
    fail("the decimal mark is '.' or ',', not '{}'", mark);
  }
  if (options.threads < 1) fail("reading a table takes at least 1 thread, not {}", options.threads);
}

/// Enough lines to show a header and some rows, however long they are.
std::string_view first_lines(TextStream& stream) {
  constexpr std::int64_t kLines = 4;
  std::string_view text = stream.lines(kBlockBytes, 1);
  while (!stream.ended() && text.size() < kMaxRowBytes && count_lines(text) < kLines) {
    text = stream.lines(text.size() + 1, 1);
  }
  return text;
}

}  // namespace

class DataTableReader {
 public:
  DataTableReader(const std::filesystem::path& path, const DataTableOptions& options,
                  std::size_t piece_bytes)
      : options_(options),
        stream_(path, options.csv.encoding),
        survey_(survey(stream_.origin(), first_lines(stream_), options)),
        plan_{stream_.origin(), survey_,
              CellReader(options.missing, options.decimal.value_or(kNoMark),
                         options.decimal.has_value())},
        columns_(plan_columns(options, plan_)),
        // A piece has a tally for each column, which must not outweigh its text.
        piece_bytes_(piece_bytes > 0 ? piece_bytes : std::max(kPieceBytes, 128 * columns_.size())),
        line_(survey_.line),
        tallies_(plan_.slots),
        dictionaries_(plan_.texts) {
    stream_.consume(survey_.offset);
    table_.has_header_ = survey_.has_header;
    table_.notices_ = survey_.notices;
    table_.width_ = plan_.slots;
    for (const PlannedColumn& column : columns_) {
      if (column.field.text >= 0) is_id_.push_back(column.use == ColumnUse::id);
    }
  }

  DataTable read() && {
    read_rows();
    drop_empty_rows();
    check_summaries();
    describe_columns();
    if (comments_ > 0) {
      notice(TableNotice::Kind::skipped_lines, {},
             comments_ == 1 ? fmt::format("line {} is skipped as a comment", first_comment_line_)
                            : fmt::format("{} lines are skipped as comments, from line {} on",
                                          comments_, first_comment_line_));
    }
    table_.reserve_numbers(table_.rows_ * table_.width_);
    return std::move(table_);
  }

 private:
  void read_rows();
  /// Returns how much of the text its whole rows take.
  std::size_t read_block(std::string_view text);
  /// Fills the first of `pieces_`, with their true lines, and returns their number.
  std::int64_t parse_block(std::string_view text);
  bool settle_mark(std::string_view text);
  void append(const Piece& piece);

  void drop_empty_rows();
  void check_summaries() const;
  void describe_columns();
  void notice(TableNotice::Kind kind, std::string column, std::string message) {
    table_.notices_.push_back({kind, std::move(column), std::move(message)});
  }

  const DataTableOptions& options_;
  TextStream stream_;
  Survey survey_;
  RowPlan plan_;
  std::vector<PlannedColumn> columns_;
  std::vector<bool> is_id_;  ///< for each column of text

  std::size_t piece_bytes_;
  std::int64_t line_;
  std::vector<Piece> pieces_;

  DataTable table_;
  std::int64_t capacity_ = 0;  ///< in rows
  std::vector<Tally> tallies_;
  std::vector<Dictionary> dictionaries_;
  std::int64_t empty_rows_ = 0;
  std::string last_row_;
  std::int64_t comments_ = 0;
  std::int64_t first_comment_line_ = 0;
};

void DataTableReader::read_rows() {
  for (std::size_t size = kBlockBytes;;) {
    const std::string_view text = stream_.lines(size, line_);
    const std::size_t used = read_block(text);
    if (stream_.ended()) return;
    stream_.consume(used);
    const std::size_t left = text.size() - used;
    if (left > kMaxRowBytes) {
      plan_.source.reject(fmt::format("a quote in the row on line {} is not closed within {} bytes",
                                      line_, kMaxRowBytes));
    }
    size = std::max(kBlockBytes, 2 * left);
  }
}

bool DataTableReader::settle_mark(std::string_view text) {
  const char mark = find_decimal_mark(plan_, Scanner(text, survey_.delimiter, line_));
  if (mark == kNoMark) return false;
  plan_.cells = CellReader(options_.missing, mark, false);
  if (mark == ',')
    notice(TableNotice::Kind::number_format, {}, "the numbers are read with a decimal comma");
  return true;
}

std::size_t DataTableReader::read_block(std::string_view text) {
  if (plan_.cells.mark() == kNoMark && table_.rows_ == 0) settle_mark(text);
  std::int64_t count = parse_block(text);
  // After a block of whole numbers, the first fraction shows as a cell that is almost a number.
  const auto has_almost = [](const Piece& piece) {
    return std::ranges::any_of(piece.tallies, &Tally::almost);
  };
  if (plan_.cells.mark() == kNoMark &&
      std::any_of(pieces_.begin(), pieces_.begin() + count, has_almost) && settle_mark(text)) {
    count = parse_block(text);
  }
  if (count == 0) return 0;

  std::vector<std::int64_t> first_rows;
  for (const Piece& piece : std::span(pieces_).first(count)) {
    first_rows.push_back(table_.rows_);
    append(piece);
  }
  if (table_.rows_ > kMaxRows)
    plan_.source.reject(fmt::format("it has more than {} rows, the most that cpn reads", kMaxRows));
  if (table_.rows_ > capacity_) {
    capacity_ = table_.rows_ + table_.rows_ / 8;
    table_.reserve_numbers(capacity_ * plan_.slots);
  }
  // Threads share the copying, since most of it is faulting in new pages.
  cpu::parallel_for(options_.threads, count, [&](std::int64_t p, int /*worker*/) {
    std::ranges::copy(pieces_[p].numbers, table_.numbers_.get() + first_rows[p] * plan_.slots);
  });
  line_ = pieces_[count - 1].end_line;
  return pieces_[count - 1].end - text.data();
}

std::int64_t DataTableReader::parse_block(std::string_view text) {
  const char* const end = text.data() + text.size();
  std::vector<const char*> cuts = {text.data()};
  while (cuts.back() != end) {
    Scanner next({cuts.back() + std::min<std::size_t>(piece_bytes_, end - cuts.back() - 1), end},
                 kNoDelimiter);
    next.skip_line();
    cuts.push_back(next.rest().data());
  }
  const std::int64_t count = std::ssize(cuts) - 1;
  pieces_.resize(std::max<std::size_t>(count, pieces_.size()));
  const auto parse = [&](Piece& piece, const char* from, const char* limit, std::int64_t line) {
    piece.parse(plan_, Scanner({from, end}, survey_.delimiter, line), limit, stream_.ended());
  };
  cpu::parallel_for(options_.threads, count, [&](std::int64_t p, int /*worker*/) {
    try {
      parse(pieces_[p], cuts[p], cuts[p + 1], 0);
    } catch (const FileError&) {
      pieces_[p].end = nullptr;
    }
  });

  const char* at = text.data();
  std::int64_t line = line_;
  for (std::int64_t p = 0; p < count; ++p) {
    Piece& piece = pieces_[p];
    if (cuts[p] != at || piece.end == nullptr) {
      parse(piece, at, cuts[p + 1], line);
    } else {
      piece.shift_lines(line);
    }
    at = piece.end;
    line = piece.end_line;
    if (at < cuts[p + 1]) return p + 1;  // Its last row goes on in the next block.
  }
  return count;
}

void DataTableReader::append(const Piece& piece) {
  for (std::int32_t slot = 0; slot < plan_.slots; ++slot)
    tallies_[slot].add(piece.tallies[slot], table_.rows_);
  for (std::int32_t t = 0; t < plan_.texts; ++t) {
    const auto is_missing = [&](std::string_view cell) {
      return is_id_[t] ? cell.empty() : plan_.cells.is_missing(cell);
    };
    const std::string_view text = piece.texts[t].text;
    std::uint32_t start = 0;
    for (const std::uint32_t end : piece.texts[t].ends) {
      dictionaries_[t].add(text.substr(start, end - start), is_missing);
      start = end;
    }
  }
  auto& runs = table_.lines_;
  for (const std::int64_t line : piece.lines) {
    const std::int64_t row = table_.rows_++;
    if (runs.empty() || line - runs.back().line != row - runs.back().row)
      runs.push_back({row, line});
  }
  if (piece.empty_rows < piece.rows()) {
    empty_rows_ = 0;
    last_row_ = piece.last_row;
  }
  empty_rows_ += piece.empty_rows;
  if (comments_ == 0) first_comment_line_ = piece.first_comment_line;
  comments_ += piece.comments;
}

/// Spreadsheets write such rows below a table. Within it they are rows, whose cells are all
/// missing.
void DataTableReader::drop_empty_rows() {
  table_.rows_ -= empty_rows_;
  for (Tally& tally : tallies_) tally.missing -= empty_rows_;
  for (Dictionary& dictionary : dictionaries_) dictionary.column.codes.resize(table_.rows_);
}

/// Rows of totals or means below a table would pass for samples. The last row's label betrays them,
/// and the numbers of one of the last few confirm it.
void DataTableReader::check_summaries() const {
  constexpr std::int64_t kMostRows = 3;
  constexpr std::array kLabels = {"mean", "average", "sd", "std", "stdev"};
  if (table_.rows_ < 3) return;
  Scanner scanner(last_row_, survey_.delimiter);
  bool of_sums = false;
  bool of_means = false;
  do {
    const std::string cell = lower_case(scanner.cell());
    of_sums |=
        cell.starts_with("total") || cell.starts_with("grand total") || cell.starts_with("sum");
    of_means |= std::ranges::count(kLabels, cell) > 0;
  } while (scanner.next_cell());
  if (!of_sums && !of_means) return;

  std::vector<double> sums(plan_.slots);
  std::vector<double> counts(plan_.slots);
  const auto holds = [&](const float* row, bool means) {
    std::int64_t agree = 0;
    std::int64_t numbers = 0;
    for (std::int32_t slot = 0; slot < plan_.slots; ++slot) {
      // People round a mean, but seldom a sum.
      const double value = means ? sums[slot] / counts[slot] : sums[slot];
      numbers += std::abs(row[slot]) > 0;
      agree += std::abs(row[slot] - value) < (means ? 5e-3 : 1e-4) * std::abs(value);
    }
    return 2 * agree > numbers;
  };
  const float* row = table_.numbers_.get();
  for (std::int64_t r = 0; r < table_.rows_; ++r, row += plan_.slots) {
    const std::int64_t below = table_.rows_ - 1 - r;
    const bool totals = r >= 2 && of_sums && below == 0 && holds(row, false);
    if (totals || (r >= 2 && of_means && below < kMostRows && holds(row, true))) {
      plan_.source.reject(fmt::format("line {} holds the {} of the rows above it; remove it{}",
                                      table_.line(r), totals ? "totals" : "means",
                                      below > 0 ? ", and any other summaries below it" : ""));
    }
    for (std::int32_t slot = 0; slot < plan_.slots; ++slot) {
      sums[slot] += std::isnan(row[slot]) ? 0 : row[slot];
      counts[slot] += std::isnan(row[slot]) ? 0 : 1;
    }
  }
}

void DataTableReader::describe_columns() {
  const auto names = std::make_shared<NameIndex>();
  for (PlannedColumn& planned : columns_) {
    const Field& field = planned.field;
    DataColumn column = {.name = planned.name, .kind = ColumnKind::dropped};
    if (field.text >= 0) {
      column.text = std::move(dictionaries_[field.text].column);
      column.missing = std::ranges::count(column.text->codes, -1);
      column.kind = column.missing == table_.rows_ ? ColumnKind::empty : ColumnKind::text;
    }
    if (field.slot >= 0) {
      const Tally& tally = tallies_[field.slot];
      const std::int64_t line = tally.stray_row < 0 ? 0 : table_.line(tally.stray_row);
      column.missing = tally.missing;
      column.kind = judge_column(plan_, planned, tally, table_.rows_, line);
      if (column.kind == ColumnKind::text && planned.use == ColumnUse::automatic) {
        const std::int64_t numbers = tally.numbers(table_.rows_);
        notice(
            numbers > 0 ? TableNotice::Kind::mixed_column : TableNotice::Kind::text_column,
            column.name,
            fmt::format("column {} is left out, since it holds text, such as {} on line {}{}",
                        quote(column.name), quote(tally.stray), line,
                        numbers > 0 ? fmt::format(", and numbers in only {} rows", numbers) : ""));
      }
    }
    const bool vacant = column.kind == ColumnKind::empty || column.kind == ColumnKind::dropped;
    if ((!planned.named || planned.repeated) && vacant) continue;
    if (planned.row_names) {
      table_.row_names_ = std::move(column.text);
      notice(TableNotice::Kind::row_names, {},
             "the first column has no name, and is read as the names of the rows");
      continue;
    }
    names->add(column.name, std::ssize(table_.columns_));
    table_.slots_.push_back(column.kind == ColumnKind::text ? -1 : field.slot);
    table_.columns_.push_back(std::move(column));
  }
  table_.names_ = names;
}

DataTable read_table(const std::filesystem::path& path, const DataTableOptions& options,
                     std::size_t piece_bytes) {
  const StandardFloatMode mode;
  check_options(options);
  return DataTableReader(path, options, piece_bytes).read();
}

}  // namespace cpn::detail

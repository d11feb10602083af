#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>

#include "cpu/parallel.hpp"
#include "io/formats.hpp"
#include "network/float_mode.hpp"
#include "network/storage.hpp"
#include "rules/input.hpp"

namespace cpn::detail {
namespace {

/// Room for any number and its separator.
constexpr int kCell = 32;
constexpr std::int64_t kPieceCells = 1 << 16;

template <std::integral T>
char* print(char* out, T value) {
  return std::to_chars(out, out + kCell, value).ptr;
}

template <std::floating_point T>
char* print(char* out, T value) {
  if (std::isnan(value)) return std::copy_n("nan", 3, out);
  // Pixels and counts print several times faster as integers, and 100000 does not become 1e+05.
  if (std::abs(value) <= 0x1p24F) {
    const auto whole = static_cast<std::int32_t>(value);
    if (static_cast<T>(whole) == value && (whole != 0 || !std::signbit(value))) {
      return print(out, whole);
    }
  }
  return std::to_chars(out, out + kCell, value).ptr;
}

char* print(char* out, Float16 value) { return print(out, rules::to_float(value)); }
char* print(char* out, BFloat16 value) { return print(out, rules::to_float(value)); }

/// Prints `count` cells, from the `first` in row-major order on, and returns the end of their text.
char* print_cells(char* out, InputView rows, std::int64_t first, std::int64_t count) {
  return rules::with_element_type(rows.dtype(), rows.data(), [=](const auto* data) mutable {
    std::int64_t r = first / rows.cols();
    std::int64_t c = first % rows.cols();
    for (; count > 0; --count) {
      out = print(out, data[r * rows.row_stride() + c * rows.col_stride()]);
      if (++c == rows.cols()) {
        c = 0;
        ++r;
      }
      *out++ = c == 0 ? '\n' : ',';
    }
    return out;
  });
}

/// Lets numbered tasks through one at a time, in order.
class Turn {
 public:
  Turn(std::atomic<std::int64_t>& current, std::int64_t task) : current_(current) {
    for (std::int64_t seen = current; seen != task; seen = current) current.wait(seen);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    ++current_;
    current_.notify_all();
  }

 private:
  std::atomic<std::int64_t>& current_;
};

}  // namespace

// Printing a float takes longer than recalling it, so threads share the pieces. They take them in
// ascending order, so the piece whose turn it is to be written always has a thread.
void write_csv_rows(OutputFile& file, InputView rows, int threads) {
  const StandardFloatMode mode;
  const std::int64_t cells = rows.rows() * rows.cols();
  const std::int64_t pieces = cpu::ceil_div(cells, kPieceCells);
  const std::int64_t room_each = std::min(cells, kPieceCells) * kCell;
  Storage<char> room(std::min<std::int64_t>(threads, pieces) * room_each);
  std::atomic<std::int64_t> written = 0;
  cpu::parallel_for(threads, pieces, [&](std::int64_t piece, int worker) {
    const std::int64_t first = piece * kPieceCells;
    char* const text = room.data() + worker * room_each;
    const char* const end = print_cells(text, rows, first, std::min(kPieceCells, cells - first));
    const Turn turn(written, piece);
    file.write(std::string_view(text, end));
  });
}

}  // namespace cpn::detail

// A caller's rows, and how a backend is to read them.
#pragma once

#include <cfloat>

#include "cpn/view.hpp"
#include "rules/input.hpp"

namespace cpn::detail {

/// A block of columns. Each row of it is converted to float32, checked value by value with
/// `rules::check_value`, normalised if asked, and multiplied by `scale`, in that order.
struct Part {
  InputView values = {};
  const char* name = "x";  ///< for messages; a literal
  float largest = FLT_MAX;
  /// A null row is then a fault. One with nothing observed is not, and stays all NaN.
  bool normalise = false;
  float scale = 1;

  int dim() const { return static_cast<int>(values.cols()); }
};

/// Rows of one part, or of two side by side: the x and y of a full network.
struct Rows {
  Part first = {};
  Part second = {};  ///< may be left out
  bool masked = false;
  const char* operation = "recall";  ///< for messages; a literal
  std::int64_t first_row = 0;        ///< the number that messages give to row 0

  std::int64_t count() const { return first.values.rows(); }
  int dim() const { return first.dim() + second.dim(); }
  int part_count() const { return second.values.given() ? 2 : 1; }
  const Part& part(int index) const { return index == 0 ? first : second; }
  Part& part(int index) { return index == 0 ? first : second; }

  Rows slice(std::int64_t from, std::int64_t rows) const {
    Rows some = *this;
    some.first.values = first.values.slice(from, rows);
    some.second.values = second.values.slice(from, rows);
    some.first_row += from;
    return some;
  }
};

/// Rows to be read as they are, like outputs.
/// @throws InvalidArgument if `values` is no array, or has no columns or too many
Rows plain_rows(const char* operation, const char* name, InputView values, Missing missing);

/// @throws InvalidArgument unless there is one row of `y` for each of `x`
void require_paired(const Rows& x, const Rows& y);

/// Rows that compete under `activation`.
Rows competing_rows(Rows plain, Activation activation);

/// Competing rows of x and of y, to be scored together under `joint_activation`.
Rows joint_rows(const Rows& x, float x_scale, const Rows& y, float y_scale);

/// Two halves of length 1 do not make a whole of length 1.
inline Activation joint_activation(Activation activation) {
  return activation == Activation::cosine ? Activation::dot : activation;
}

/// `like`, over float32 values that have been read already.
inline Rows staged_rows(const Rows& like, MatrixView<const float> values) {
  return {.first = {.values = values, .name = like.first.name},
          .masked = like.masked,
          .operation = like.operation};
}

/// Gives length 1 to each part of a unit that `rows` normalise. False if one of them is null.
bool normalise_unit(const Rows& rows, float* unit);

/// Why a row is refused. Of several, a backend reports the lowest row's; within a row, the first
/// part's before the second's, values by column before `null_vector`, and `too_faint` last.
struct BadRow {
  rules::Fault fault = rules::Fault::none;
  std::int64_t row = 0;  ///< within the `Rows`
  int part = 0;
  int col = 0;  ///< within the part; only for the faults of one value
};

/// Throws the InvalidArgument that every backend gives for `bad`. It reads no values.
[[noreturn]] void refuse(const Rows& rows, const BadRow& bad);

}  // namespace cpn::detail

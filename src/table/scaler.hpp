// Between the user's units and the network's.
#pragma once

#include <vector>

#include "cpn/table_model.hpp"

namespace cpn::detail {

/// A value becomes (value - centre) / spread, in double precision, and is rounded once. Under `snv`
/// its row's own mean and deviation take those places. NaN stays NaN, and the rows have a column
/// stride of 1 and no infinity.
struct Scaler {
  /// Sums run over fixed blocks of rows, so that threads change no bit.
  static Scaler fit(Scaling kind, MatrixView<const float> rows, int threads);
  static Scaler identity(std::int64_t cols);

  void apply(MatrixView<float> rows) const;
  /// Leaves rows as they are under `snv`.
  void undo(MatrixView<float> rows) const;

  Scaling kind = Scaling::none;
  /// NaN for a column that was never observed, which is so masked in every later row too.
  std::vector<double> centre = {};
  /// Above 0. A constant column has 1: it adds nothing to a distance until a row differs in it.
  std::vector<double> spread = {};
};

}  // namespace cpn::detail

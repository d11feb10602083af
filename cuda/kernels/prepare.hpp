// The kernels that get rows and units ready to be scored. Each function only queues its work.
#pragma once

#include "data.hpp"

namespace cpn::gpu {

/// A caller's rows, with every part in device memory.
struct DeviceRows {
  detail::Rows rows;
  /// For each part, the row of it that each of these takes; null takes them in order.
  const std::int64_t* picks[2];
  std::int64_t first;  ///< the number that a fault gives to row 0
  int count;

  DeviceRows slice(int from, int rows_taken) const {
    DeviceRows some = {rows, {}, first + from, rows_taken};
    for (int p = 0; p < 2; ++p) {
      InputView& values = some.rows.part(p).values;
      if (picks[p] != nullptr) {
        some.picks[p] = picks[p] + from;
      } else {
        values = values.slice(from, rows_taken);
      }
    }
    return some;
  }
};

struct StageArgs {
  DeviceRows from;
  float* out = nullptr;  ///< null only checks
  std::int64_t out_stride = 0;
  Ledger* ledger = nullptr;
  // The rest is for rows that compete, which without an `out` must be plain float32.
  RowState* states = nullptr;
  Activation activation = Activation::euclidean;
  float faint_limit = 0;
  RoundedUnits units = {};
  RoundedRows rounded = {};
  bool only_doubtful = false;  ///< whether to skip the rows that `states` calls whole already
};

/// Converts, checks, normalises and scales rows as `detail::Part` says, and rounds the whole ones.
/// A bad row is entered in `Ledger::fault`. Starts the ledger's counts for a search.
void stage_rows(const Queue& queue, const StageArgs& args);

struct ScatterArgs {
  const std::uint32_t* from;  ///< as many cells as `to` has, end to end
  MatrixView<std::uint32_t> to;
};

void scatter_cells(const Queue& queue, const ScatterArgs& args);

/// @throws DeviceError if this build has no code that the current GPU can run
void require_kernels();

/// Chooses the centre and the scale for a layer. All its units must be rounded afterwards.
void set_frame(const Queue& queue, const DeviceLayer& layer, const RoundedUnits& rounded);

struct RoundUnitsArgs {
  DeviceLayer layer;
  RoundedUnits rounded;
  std::int64_t first;  ///< units past the layer's last become padding
  std::int64_t count;
  const std::int32_t* picks = nullptr;  ///< if given, the units are these; -1 is none
};

void round_units(const Queue& queue, const RoundUnitsArgs& args);

}  // namespace cpn::gpu

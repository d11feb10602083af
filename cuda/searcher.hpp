// Staging and searching a chunk: the scratch that they need, and the kernels that they queue.
#pragma once

#include "kernels/scan.hpp"
#include "kernels/search.hpp"
#include "workspace.hpp"

namespace cpn::gpu {

/// Makes float32 rows of a caller's, where they are not so already.
class Stager {
 public:
  /// @param picked whether the rows will be picked, rather than taken in order
  explicit Stager(const detail::Rows& rows, bool picked = false);

  void lay_out(Layout& layout, int rows);

  /// For rows that have been checked and do not compete.
  StagedRows stage(const Workspace& workspace, const DeviceRows& rows) const;
  /// @param args all but `out` and its stride
  StagedRows stage(const Queue& queue, StageArgs args) const;

  bool copies() const { return copies_; }
  /// Where the rows are once they have been staged.
  StagedRows staged(const DeviceRows& rows, const RowState* states) const;

 private:
  int dim_;
  bool copies_;
  float* values_ = nullptr;
};

/// What a search is asked.
struct Question {
  DeviceLayer layer;
  int k;
  bool needs_costs = true;  ///< if not, the key of a lone winner may have any cost
  float faint_limit = 0;
};

class Searcher {
 public:
  /// The search is direct until `screen_with` is called.
  Searcher(const Workspace& workspace, const Question& question, const detail::Rows& rows,
           bool picked = false);

  /// Whether a screen can serve this many rows at a time, and `search` wants it to.
  static bool screen_suits(Search search, const DeviceLayer& layer, int k, std::int64_t rows);
  void screen_with(const RoundedUnits& units);
  /// Screens in int8 instead, where `scan_suits`.
  void scan_with(const QuantisedUnits& units) { scans_ = true, scan_.units = units; }
  void search_directly() { screens_ = scans_ = false; }
  bool is_direct() const { return !screens_ && !scans_; }

  void lay_out(Layout& layout, int rows);

  /// Queues the staging of `rows`, and the search for their winners.
  Contest run(const DeviceRows& rows) const;

  // The first steps of `run`.
  Contest stage(const DeviceRows& rows, bool only_doubtful = false) const;
  ScreenArgs screen_args(const Contest& contest) const;
  /// The first pass's tuning as last laid out; null if it uses `mma.sync`.
  const WgmmaTuning* wgmma() const { return wgmma_; }

 private:
  Contest contest_for(const DeviceRows& rows) const;
  void lay_out_screen(Layout& layout, int rows);
  void lay_out_scan(Layout& layout, int rows);
  Contest scan(const DeviceRows& rows) const;
  void choose_splits(int rows);

  const Workspace& workspace_;
  Question question_;
  bool rescales_;
  Stager stager_;
  RowState* states_ = nullptr;
  Key* keys_ = nullptr;
  Key* partial_ = nullptr;
  std::int64_t partial_lists_ = 0;
  bool scans_ = false;
  ScanArgs scan_ = {};
  bool screens_ = false;
  ScreenArgs screen_ = {};
  const WgmmaTuning* offered_wgmma_ = nullptr;  ///< for chunks of enough rows
  const WgmmaTuning* wgmma_ = nullptr;
};

}  // namespace cpn::gpu

// Which kernel searches a block of rows, and how a call's rows are shared out.
#pragma once

#include "cpu/machine.hpp"
#include "cpu/packed.hpp"

namespace cpn::cpu {

/// A block of rows with its winners found. The rows are sorted: complete, partial, then empty.
struct Searched {
  Contest complete;
  Contest incomplete;  ///< follows `complete` in `x`, in `best` and in `origins`
  const int* origins;  ///< each row's place in the selection
};

/// The search of one layer in one call.
class Searcher {
 public:
  /// Plans for `count` rows, and takes scratch with `fixed` more bytes for each thread.
  Searcher(Machine& machine, const Layer& layer, const Rows& rows, std::int64_t count, int k,
           std::int64_t fixed);

  const Share& share() const { return share_; }
  /// Whether there are so few rows that the threads should share out the units instead.
  bool splits_units() const { return splits_units_; }

  /// Brings the screen's copy of the layer up to date on all threads, where `run` would use one.
  void refresh() const;

  /// Stages rows and searches the units from `first` to `last`, all in one worker's scratch.
  Searched run(Selection selection, Checks checks, std::int64_t first, std::int64_t last,
               int worker) const;

 private:
  enum class Method : std::uint8_t { scan, direct, screen, sweep };

  /// Whether sorting the layer pays within `count` rows, which would otherwise take `method`.
  bool sweep_pays(Method method, int sample, std::int64_t count) const;
  bool can_screen(bool partial) const;
  int screened_dim(bool partial) const;
  /// An estimate of one thread's time for a block.
  double cycles(Method method, int count, bool partial) const;
  double rescoring_cycles() const;
  Method fastest(int count, bool partial, bool with_screen) const;
  bool try_screen(const Contest& contest, Method otherwise, Workspace& workspace) const;
  bool try_sweep(const Contest& contest, Method otherwise) const;
  void search(const Contest& contest, Workspace& workspace) const;

  Machine& machine_;
  const Layer& layer_;
  const Rows& rows_;
  int k_;
  bool tiles_fit_ = false;
  bool screens_ = false;
  bool sweeps_ = false;
  bool splits_units_ = false;
  Share share_ = {};
};

}  // namespace cpn::cpu

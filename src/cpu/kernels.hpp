// What one SIMD target offers. simd.cpp compiles these once for each target.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "cpu/workspace.hpp"
#include "network/backend.hpp"
#include "rules/bound.hpp"

namespace cpn::cpu {

using detail::Layer;
using detail::Query;
using detail::Rows;
using detail::Table;
using rules::Key;

struct Packed;
struct Sorted;

enum class Observed : std::uint8_t { all, some, none };

/// The rows that a block takes: `picks[0]` onwards if given, or else `first` onwards.
struct Selection {
  std::int64_t first;
  int count;
  const std::int64_t* picks = nullptr;

  std::int64_t operator[](int index) const { return picks ? picks[index] : first + index; }
};

/// Rows as float32, in the caller's memory where they lie there as such.
struct Staged {
  const float** x;
  Observed* observed;
};

/// What staging looks for.
struct Checks {
  bool values = true;  ///< false for rows that have been checked
  Activation activation = Activation::euclidean;
  float faint_limit = 0;
};

/// A search of some units for a block's rows, which all have NaN or all have none.
struct Contest {
  const Layer* layer;
  std::int32_t first;  ///< for a screen, a multiple of `kGroupUnits`
  std::int32_t last;   ///< one past
  const float* const* x;
  int count;
  bool partial;
  int k;
  Key* best;  ///< out: [count, k], best first
  /// The rows that the thread is likely to read next.
  std::span<const std::byte> upcoming = {};
};

/// The longest list that the direct kernel and the screen keep.
inline constexpr int kMaxTiledK = 256;

/// The rows whose sum `Kernels::sum_columns` takes at once.
inline constexpr int kSummedRows = 256;

/// An upper bound on what a kernel takes from a workspace.
struct Scratch {
  std::int64_t fixed;
  std::int64_t per_row;
};

struct Kernels {
  const char* name;
  int lanes;      ///< floats in a vector
  int tile_rows;  ///< rows that the direct kernel and the screen take at once
  int per_word;   ///< components in a 32-bit word of the screen: 4, 2, or 0 for no screen

  // As in primitives.hpp.
  std::uint32_t (*peak_bits)(const float* values, int dim);
  bool (*normalise)(float* values, int dim);
  float (*squared_distance)(const float* x, const float* w, int dim);

  /// Reads rows as `Part` describes, or refuses the first bad one.
  Staged (*stage)(const Rows& rows, Selection selection, Checks checks, Workspace& workspace);

  /// Scores every unit, a row at a time.
  void (*scan)(const Contest& contest);
  /// The lowest key of one row among `units`.
  Key (*best_of)(const Layer& layer, const float* x, bool partial,
                 std::span<const std::int32_t> units);
  /// Scores every unit, a tile of rows at a time.
  void (*direct)(const Contest& contest, Workspace& workspace);
  /// Scores the units that lie near enough on one axis. For whole rows under `euclidean`, all
  /// units,
  /// and up to `kMaxTiledK` winners. It loses patience as `screen` does.
  bool (*sweep)(const Contest& contest, const Sorted& sorted, std::int64_t patience);
  /// Rounds `units`, which ascend, into `packed`.
  void (*pack)(const Layer& layer, std::span<const std::int32_t> units, Packed& packed,
               Workspace& workspace);
  /// Scores the units that the screen cannot rule out. Not for partial rows under `cosine`.
  /// Returns false, with `best` unspecified, rather than rescore more than `patience` units a row.
  bool (*screen)(const Contest& contest, const Packed& packed, std::int64_t patience,
                 Workspace& workspace);

  /// For `direct`, `pack` and `screen` together, with rows counted up to a whole vector.
  Scratch (*tile_scratch)(int dim, int k);

  /// Writes the results of the query's row `first + origins[r]` from row r of a finished contest.
  void (*finish)(const Query& query, const Contest& contest, std::int64_t first, const int* origins,
                 Workspace& workspace);

  /// Sums each column of up to `kSummedRows` rows, skipping NaN, and counts the values. A sum is
  /// exact, or else NaN. The outputs have room for `dim` rounded up to 16.
  void (*sum_columns)(const float* const* x, int count, int dim, double* sums,
                      std::int32_t* counts);
  /// `rules::step` on each component. `out` may be `weights`.
  void (*step)(const float* weights, const float* target, float rate, int dim, float* out);
};

/// The targets that this processor can run, best first; none if it has no fused multiply-add.
const std::vector<Kernels>& available_kernels();

/// Each Highway target that was compiled and that this processor has, with and without VNNI.
std::vector<Kernels> compiled_kernels();

}  // namespace cpn::cpu

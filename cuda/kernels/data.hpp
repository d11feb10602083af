// What the kernels hand one another. Every pointer here leads to device memory.
#pragma once

#include "network/rows.hpp"
#include "rules/bound.hpp"
#include "tuning.hpp"

namespace cpn::gpu {

using rules::Key;

/// The winners that one search finds. More take several.
inline constexpr int kMaxPlaces = 32;

/// Rows that are kept after a table's last, so that a kernel may read whole groups of units.
inline constexpr int kSpareUnits = 16;

struct DeviceLayer {
  Activation activation;
  std::int64_t units;
  int dim;
  const float* instar;
  const float* ceilings;
  float top_ceiling;  ///< none is higher
  bool has_thresholds;

  CPN_RULE const float* row(std::int64_t unit) const { return instar + unit * dim; }
};

enum class RowState : std::uint8_t {
  whole,
  partial,  ///< some components are missing
  absent,   ///< nothing is observed, or the row is refused; no unit wins it
};

/// Rows as float32, ready to be scored.
struct StagedRows {
  const float* values;
  std::int64_t stride;
  int count;
  int dim;
  const RowState* states;

  CPN_RULE const float* row(std::int64_t index) const { return values + index * stride; }
};

/// Eight fp16 columns of one vector.
using Octet = uint4;
inline constexpr int kSliceOctets = kSliceColumns / 8;

CPN_RULE int slices_of(int dim) { return (dim + kSliceColumns - 1) / kSliceColumns; }

/// Where a vector's first octet lies; the next are `kTile` apart. A tile's slice is so one run of
/// memory, made of the 8 x 8 matrices that `ldmatrix` reads without bank conflicts.
CPN_RULE std::int64_t octet_offset(std::int64_t vector, int slices) {
  return vector / kTile * kTile * slices * kSliceOctets + vector % kTile;
}

/// How a layer's units were rounded. All but `centre_length` are maxima, kept as the bits of
/// floats.
struct Frame {
  float centre_length;
  unsigned peak;      ///< of the centred components when the frame was set; it fixes the scale
  unsigned length;    ///< of the units, as in `rules::Rounded`
  unsigned residual;  ///< not finite once a unit has outgrown the scale
};

/// A layer in fp16, padded to whole tiles and slices.
struct RoundedUnits {
  Octet* values;
  float* bias;    ///< where each unit's score starts
  float* centre;  ///< [dim]
  Frame* frame;
};

/// The bias of a unit that cannot win. It is finite, so that its low bits can carry a number.
inline constexpr float kOutcast = -0x1p100F;
/// Below every score but an outcast's.
inline constexpr float kLowestBar = -0x1p99F;

struct alignas(16) RowMeasure {
  rules::Rounded rounded;  ///< the residual is not finite if fp16 cannot hold the row
  float dot_centre;
  float scale;
};

struct RoundedRows {
  Octet* values;  ///< null where the rows are not screened
  RowMeasure* measures;
};

/// A `detail::BadRow` as one number, which is highest for the fault to report; 0 is none.
using FaultCode = unsigned long long;

CPN_RULE FaultCode encode(const detail::BadRow& bad) {
  const bool of_a_value = bad.fault < rules::Fault::null_vector;
  return ~(FaultCode(bad.row) << 29 | FaultCode(bad.part) << 28 |
           FaultCode(of_a_value ? bad.col : 1 << 24) << 3 | FaultCode(bad.fault));
}

inline detail::BadRow decode(FaultCode code) {
  const FaultCode bits = ~code;
  return {static_cast<rules::Fault>(bits & 7), static_cast<std::int64_t>(bits >> 29),
          static_cast<int>(bits >> 28 & 1), static_cast<int>(bits >> 3 & 0xFFFFFF)};
}

/// What a context's kernels tell one another and the host. It starts as zeros.
struct Ledger {
  FaultCode fault;           ///< of the call in progress
  FaultCode deferred_fault;  ///< the first of the calls that were only queued
  detail::Rows deferred_rows;
  unsigned long long screened_rows;
  unsigned long long second_pass_rows;
  unsigned long long direct_rows;
  int close_count;     ///< of the search in progress: rows for the second pass
  int leftover_count;  ///< and rows for the direct kernel
};

}  // namespace cpn::gpu

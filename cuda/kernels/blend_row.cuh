// How a crew, of 16 lanes or of one, turns a row's keys into its units, scores and outputs.
#pragma once

#include "rules/shares.hpp"
#include "search.hpp"
#include "team.cuh"

namespace cpn::gpu {

template <int kWidth>
struct alignas(kWidth * sizeof(float)) Columns {
  float values[kWidth];
};

/// A team of one.
struct Solo : rules::SerialTeam {
  static constexpr int kLanes = 1;

  static __device__ int lane() { return 0; }
  static __device__ std::int64_t index() { return thread_in_grid(); }
  static __device__ unsigned ballot(bool vote) { return vote ? 1 : 0; }
};

/// Whether the shares need more than the winners' keys.
inline bool reads_instars(const BlendArgs& args) {
  return (args.outputs[0].outstar != nullptr || args.outputs[1].outstar != nullptr) &&
         args.contest.k > 1 && args.blend != Blend::proportional &&
         (args.blend == Blend::barycentric ||
          args.contest.layer.activation != Activation::euclidean);
}

/// Whether a row has too little work for 16 lanes.
inline bool suits_solo(const BlendArgs& args) {
  const std::int64_t outputs = args.outputs[0].values.cols() + args.outputs[1].values.cols();
  return args.contest.k <= kSoloPlaces && outputs <= kSoloOutputs && !reads_instars(args);
}

template <class Crew, int kWidth>
__device__ inline void mix_outstars(const BlendOutput& output, std::int64_t row, const Key* winners,
                                    const float* shares, int count) {
  const auto dim = static_cast<int>(output.values.cols());
  for (int i = Crew::lane() * kWidth; i < dim; i += Crew::kLanes * kWidth) {
    Columns<kWidth> y;
#pragma unroll
    for (float& value : y.values) value = count > 0 ? rules::kEmptyOutput : rules::not_a_number();
    for (int j = 0; j < count; ++j) {
      const auto v = *reinterpret_cast<const Columns<kWidth>*>(
          output.outstar + std::int64_t{rules::unit_of(winners[j])} * dim + i);
#pragma unroll
      for (int c = 0; c < kWidth; ++c)
        y.values[c] = rules::mix(y.values[c], shares[j], v.values[c]);
    }
#pragma unroll
    for (float& value : y.values)
      value = output.class_scores ? rules::clip_class_score(value) : value;
    *reinterpret_cast<Columns<kWidth>*>(&output.values(row, i)) = y;
  }
}

/// Hands the fault of a call that does not wait to the next call that does.
__device__ inline void defer_fault(Ledger& ledger, const detail::Rows& rows) {
  if (ledger.fault != 0 && ledger.deferred_fault == 0) {
    ledger.deferred_fault = ledger.fault;
    ledger.deferred_rows = rows;
  }
  ledger.fault = 0;
}

/// A row that has its winners, and the scratch that blends them, in any kind of memory.
struct DecidedRow {
  const float* x;
  RowState state;
  const Key* winners;
  float* shares;  ///< [k]
  double* gram;   ///< [rules::share_scratch]
};

/// Of `args.contest`, this reads only the layer and k.
template <class Crew>
__device__ __forceinline__ void blend_row(const BlendArgs& args, std::int64_t row,
                                          const DecidedRow& decided) {
  const Contest& contest = args.contest;
  const DeviceLayer& layer = contest.layer;
  const auto [x, state, winners, shares, gram] = decided;
  int count = 0;
  for (int first = 0; first < contest.k; first += Crew::kLanes) {
    const int place = first + Crew::lane();
    const bool exists = place < contest.k;
    const Key key = exists && state != RowState::absent ? winners[place] : rules::kNoWinner;
    if (exists && args.units.given()) args.units(row, place) = rules::unit_of(key);
    if (exists && args.scores.given())
      args.scores(row, place) = rules::score_of(layer.activation, key);
    count += __popc(Crew::ballot(key != rules::kNoWinner));
  }
  if (args.outputs[0].outstar == nullptr && args.outputs[1].outstar == nullptr) return;

  if (count > 0) {
    rules::find_shares<Crew>(
        args.blend,
        {layer.activation, x, state == RowState::partial, layer.instar, layer.dim, winners, count},
        gram, shares);
  }
#pragma unroll 1
  for (const BlendOutput& output : args.outputs) {
    if (output.outstar == nullptr) continue;
    const MatrixView<float>& values = output.values;
    if (values.cols() % 4 == 0 && values.col_stride() == 1 && holds_quads(values.row(row))) {
      mix_outstars<Crew, 4>(output, row, winners, shares, count);
    } else {
      mix_outstars<Crew, 1>(output, row, winners, shares, count);
    }
  }
}

}  // namespace cpn::gpu

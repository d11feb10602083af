// Turns each row's keys into its units, scores and outputs.
//
// Work split  A team to a row. It finds the shares by the rules, and its lanes then take the
// output's
//             columns, four at a time where both the outstars and the caller's row allow that.
//             Where a row has too little work for 16 lanes, one thread takes it.
#include "rules/shares.hpp"
#include "search.hpp"
#include "team.cuh"

namespace cpn::gpu {
namespace {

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

template <class Crew, int kWidth>
__device__ void mix_outstars(const BlendOutput& output, std::int64_t row, const Key* winners,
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
__device__ void defer_fault(Ledger& ledger, const detail::Rows& rows) {
  if (ledger.fault != 0 && ledger.deferred_fault == 0) {
    ledger.deferred_fault = ledger.fault;
    ledger.deferred_rows = rows;
  }
  ledger.fault = 0;
}

template <class Crew, int kSharedPlaces>
__global__ void __launch_bounds__(kTeamBlockThreads)
    blend_kernel(const __grid_constant__ BlendArgs args) {
  __shared__ float few_shares[kTeamBlockThreads / Crew::kLanes][kSharedPlaces + 1];
  const Contest& contest = args.contest;
  const DeviceLayer& layer = contest.layer;
  if (args.defers && thread_in_grid() == 0) defer_fault(*contest.ledger, args.rows);
  const std::int64_t row = Crew::index();
  if (row >= contest.rows.count) return;

  const RowState state = contest.rows.states[row];
  const Key* winners = contest.keys + row * contest.k;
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

  float* shares = contest.k <= kSharedPlaces ? few_shares[threadIdx.x / Crew::kLanes]
                                             : args.shares + row * contest.k;
  if (count > 0) {
    rules::find_shares<Crew>(args.blend,
                             {layer.activation, contest.rows.row(row), state == RowState::partial,
                              layer.instar, layer.dim, winners, count},
                             args.gram + row * rules::share_scratch(args.blend, contest.k), shares);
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

}  // namespace

void blend_rows(const Queue& queue, const BlendArgs& args) {
  const Contest& contest = args.contest;
  const std::int64_t outputs = args.outputs[0].values.cols() + args.outputs[1].values.cols();
  const bool reads_instars =
      outputs > 0 && contest.k > 1 && args.blend != Blend::proportional &&
      (args.blend == Blend::barycentric || contest.layer.activation != Activation::euclidean);
  if (contest.k <= kSoloPlaces && outputs <= kSoloOutputs && !reads_instars) {
    launch(queue, blend_kernel<Solo, kSoloPlaces>, ceil_div(contest.rows.count, kTeamBlockThreads),
           kTeamBlockThreads, args);
  } else {
    launch(queue, blend_kernel<Team, kMaxPlaces>, Team::blocks_for(contest.rows.count),
           kTeamBlockThreads, args);
  }
}

}  // namespace cpn::gpu

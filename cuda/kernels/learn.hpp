// The kernels of learning. Each function only queues its work.
#pragma once

#include "data.hpp"
#include "rules/exact_sum.hpp"
#include "rules/grid.hpp"

namespace cpn::gpu {

/// Rows in order of their winners, and in their own order for each winner. Winner -1 comes last.
struct SortedRows {
  std::uint32_t* winners;  ///< null stands for all rows in order, won by unit 0
  std::int32_t* rows;
  // Room for the sort.
  std::int32_t* unsorted_rows;
  void* scratch;
  std::size_t scratch_bytes;
};

std::size_t sort_scratch_bytes(int count, std::int64_t units);

/// @param layout a `Layout`
template <class Layout>
SortedRows lay_out_sort(Layout& layout, int count, std::int64_t units) {
  const std::size_t bytes = sort_scratch_bytes(count, units);
  return {layout.template take<std::uint32_t>(count), layout.template take<std::int32_t>(count),
          layout.template take<std::int32_t>(count), layout.template take<std::byte>(bytes), bytes};
}

void sort_by_winner(const Queue& queue, const std::int32_t* winners, int count, std::int64_t units,
                    const SortedRows& sorted);

/// Exact sums for a block of units and columns.
struct Sums {
  /// The digits of rules/exact_sum.hpp, and then the number of values.
  static constexpr int kPlanes = rules::kDigits + 1;

  std::int64_t first_unit;
  std::int64_t units;
  int first_col;
  int cols;
  std::int64_t* planes;  ///< [kPlanes, units, cols]
  std::int64_t* wins;    ///< [units]
  unsigned* used;        ///< a bit for each digit that something was added to

  CPN_RULE std::int64_t cells() const { return units * cols; }
};

void add_to_sums(const Queue& queue, const StagedRows& rows, const SortedRows& sorted,
                 const Sums& sums);
/// @param means [units, cols]
void find_means(const Queue& queue, const Sums& sums, float* means);

struct DistanceArgs {
  StagedRows rows;
  const std::int32_t* winners;  ///< null for unit 0
  const float* table;
  float* distances;
};

void find_distances(const Queue& queue, const DistanceArgs& args);

struct OutstarArgs {
  StagedRows rows;  ///< one for each step
  SortedRows sorted;
  const float* rates;
  std::int64_t units;
  float* outstar;
};

void move_outstars(const Queue& queue, const OutstarArgs& args);

struct BenchArgs {
  std::int64_t units;
  const std::int64_t* wins;
  std::int64_t allowed_wins;
  float* ceilings;
  const float* own_bias;  ///< null without a screen
  float* bias;
};

/// Makes the units that have won too much look removed to a search.
void bench_units(const Queue& queue, const BenchArgs& args);

/// Some steps of a `detail::Walk`.
struct WalkArgs {
  Activation activation;
  std::int64_t units;
  float* instar;
  std::int64_t* wins;
  StagedRows rows;    ///< one for each step; at most `kWalkRows` if there are lists
  const Key* listed;  ///< [rows, kWalkListed], each row's best units before these steps; or null
  int first_part_dim;
  bool normalise[2];
  const float* rates[2];
  double share;
  std::int64_t seen;
  float* spare;  ///< [dim]
  std::int32_t* winners;
  float* distances;
  rules::Reach reach;  ///< with weights only if there are no lists
};

void walk_rows(const Queue& queue, const WalkArgs& args);

}  // namespace cpn::gpu

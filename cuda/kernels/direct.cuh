// What the kernels of the direct search share.
#pragma once

#include "search.hpp"
#include "steps.cuh"

namespace cpn::gpu {

/// How the rows and units are shared out. Every kernel of a round works it out for itself, since
/// only the device knows how many rows a screen has left over.
class DirectPlan {
 public:
  __device__ explicit DirectPlan(const DirectArgs& args)
      : args_(args),
        rows_(args.leftover_rows == nullptr ? args.contest.rows.count
                                            : args.contest.ledger->leftover_count),
        row_groups_((rows_ + args.rows_per_worker - 1) / args.rows_per_worker) {
    const std::int64_t units = args.contest.layer.units;
    const std::int64_t wanted =
        min(std::int64_t{args.workers / max(row_groups_, 1)}, args.partial_lists / max(rows_, 1));
    split_units_ = round_up(ceil_div(units, max(wanted, std::int64_t{1})), kSpareUnits);
    splits_ = static_cast<int>(ceil_div(units, split_units_));
  }

  __device__ int rows() const { return rows_; }
  __device__ int splits() const { return splits_; }

  // A piece is one worker's rows against one split. Neighbouring pieces share the split.
  __device__ int pieces() const { return row_groups_ * splits_; }
  __device__ int first_row(int piece) const { return piece % row_groups_ * args_.rows_per_worker; }
  __device__ std::int64_t first_unit(int piece) const { return piece / row_groups_ * split_units_; }
  __device__ std::int64_t end_unit(int piece) const {
    return min(first_unit(piece) + split_units_, args_.contest.layer.units);
  }

  /// The staged row with this index in the search. Indexes past the end repeat the last.
  __device__ std::int64_t row(int index) const {
    index = min(index, rows_ - 1);
    return args_.leftover_rows == nullptr ? index : args_.leftover_rows[index];
  }

  /// This round's places among a row's winners.
  __device__ Key* winners(int index) const {
    return args_.contest.keys + row(index) * args_.contest.k + args_.first_place;
  }
  __device__ Key* partial(int index, int split) const {
    return args_.partial + (std::int64_t{index} * splits_ + split) * args_.places;
  }
  /// Where a piece leaves a row's list.
  __device__ Key* list(int index, int piece) const {
    return splits_ == 1 ? winners(index) : partial(index, piece / row_groups_);
  }

  __device__ void enter_statistics() const {
    if (thread_in_grid() != 0 || args_.first_place != 0) return;
    args_.contest.ledger->direct_rows += rows_;
    args_.contest.ledger->screened_rows += args_.contest.rows.count - rows_;
  }

 private:
  const DirectArgs& args_;
  int rows_;
  int row_groups_;
  std::int64_t split_units_;
  int splits_;
};

/// The grid that covers the rows where the host knows them, and otherwise fills the GPU.
inline std::int64_t direct_blocks(const DirectArgs& args, int workers_per_block) {
  const std::int64_t groups = ceil_div(args.contest.rows.count, args.rows_per_worker);
  const std::int64_t most_pieces = groups * ceil_div(args.contest.layer.units, kSpareUnits);
  const std::int64_t filling = min(most_pieces, std::int64_t{args.workers});
  return ceil_div(args.leftover_rows == nullptr ? max(groups, filling) : filling,
                  workers_per_block);
}

}  // namespace cpn::gpu

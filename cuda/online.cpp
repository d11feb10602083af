// The online rule. The host only queues blocks of steps; it learns no winner until the walk is
// over.
#include <algorithm>
#include <bit>

#include "kernels/learn.hpp"
#include "mirrors.hpp"
#include "operations.hpp"
#include "rules/step.hpp"
#include "searcher.hpp"
#include "self_check.hpp"

namespace cpn::gpu {
namespace {

/// Without lists, a block of steps is as long as keeps one kernel brief.
constexpr int kUnlistedWalkRows = 4096;
/// A block ends early where benched units return, unless they do so more often than this.
constexpr double kShortestSeason = 32;

template <class T>
std::int64_t bytes_of(std::span<T> values) {
  return static_cast<std::int64_t>(values.size_bytes());
}

/// A walk's own copy of a layer, which moves while the shared ones stay as they are.
class MovingLayer {
 public:
  MovingLayer(const Queue& queue, const detail::Layer& layer, const detail::Walk& walk)
      : reach(walk.reach), queue_(queue) {
    float* weights = nullptr;
    const std::int64_t values = layer.units() * layer.dim();
    memory_ = allocate_for([&](Layout& layout) {
      instar = layout.take<float>(values + kSpareUnits * layer.dim());
      counts = layout.take<std::int64_t>(layer.units());
      spare = layout.take<float>(layer.dim());
      weights = layout.take<float>(reach.size());
      ceilings_ = layout.take<float>(layer.units());
      searched_ceilings_ = layout.take<float>(layer.units());
    });
    clear_async(instar + values, kSpareUnits * layer.dim() * sizeof(float), queue.stream);
    copy_async(instar, layer.row(0), values * sizeof(float), queue.stream);
    copy_async(counts, walk.wins.data(), bytes_of(walk.wins), queue.stream);
    if (reach.weights != nullptr) {
      copy_async(weights, reach.weights, reach.size() * sizeof(float), queue.stream);
      reach.weights = weights;
    }
    copy_async(ceilings_, layer.ceilings().data(), bytes_of(layer.ceilings()), queue.stream);
    copy_async(searched_ceilings_, ceilings_, bytes_of(layer.ceilings()), queue.stream);
    whole_ = {layer.activation(), layer.units(),     layer.dim(), instar,
              ceilings_,          rules::infinity(), false};
  }

  /// The layer as a search sees it, without the units on the bench.
  DeviceLayer searched() const {
    DeviceLayer layer = whole_;
    layer.ceilings = searched_ceilings_;
    return layer;
  }

  /// Keeps an fp16 copy from now on, and returns it as a search sees it.
  RoundedUnits start_rounding(bool benches) {
    rounded_memory_ = allocate_for([&](Layout& layout) {
      rounded_ = lay_out_rounded(layout, whole_.units, whole_.dim);
      searched_bias_ = benches ? layout.take<float>(round_up(whole_.units, kTile)) : rounded_.bias;
    });
    round_layer(queue_, whole_, rounded_);
    if (benches) {  // For the padding.
      copy_async(searched_bias_, rounded_.bias, round_up(whole_.units, kTile) * sizeof(float),
                 queue_.stream);
    }
    RoundedUnits searched = rounded_;
    searched.bias = searched_bias_;
    return searched;
  }

  void bench(std::int64_t allowed_wins) const {
    bench_units(queue_, {whole_.units, counts, allowed_wins, searched_ceilings_, rounded_.bias,
                         searched_bias_});
  }

  /// Rounds the winners of a block again. Ever more rarely, the frame follows the units too.
  void round_moved(const std::int32_t* winners, int count) {
    if (rounded_.values == nullptr) return;
    if (std::has_single_bit(++blocks_)) return round_layer(queue_, whole_, rounded_);
    round_units(queue_, {whole_, rounded_, 0, count, winners});
  }

  float* instar = nullptr;
  std::int64_t* counts = nullptr;
  float* spare = nullptr;
  rules::Reach reach;

 private:
  Queue queue_;
  Block memory_;
  Block rounded_memory_;
  DeviceLayer whole_ = {};
  float* ceilings_ = nullptr;
  float* searched_ceilings_ = nullptr;
  RoundedUnits rounded_ = {};
  float* searched_bias_ = nullptr;
  std::uint64_t blocks_ = 0;
};

/// How many of the next `most` steps make a block. Within it, the bench should only grow: a list
/// has to name the units that return, and is soon used up if they are still sitting out.
int block_length(double share, std::int64_t seen, int most) {
  if (share * kShortestSeason > 1) return most;
  int length = 1;
  const std::int64_t allowed = rules::allowed_wins(share, seen);
  while (length < most && rules::allowed_wins(share, seen + length) == allowed) ++length;
  return length;
}

/// Copies the units that have moved from the GPU to the layer.
void write_back(Workspace& workspace, const detail::Walk& walk, const float* instar,
                detail::Layer& layer) {
  std::vector<bool> has_won(layer.units());
  std::vector<bool> has_moved(layer.units());
  std::vector<std::int64_t> moved;
  for (const std::int32_t winner : walk.winners) {
    if (winner < 0 || has_won[winner]) continue;
    has_won[winner] = true;
    walk.reach.around(winner, [&](std::int32_t unit, float /*weight*/) {
      if (!has_moved[unit]) moved.push_back(unit);
      has_moved[unit] = true;
    });
  }
  if (moved.empty()) return;
  detail::Table values(std::ssize(moved), layer.dim());
  const MatrixView<const float> on_device(instar, layer.units(), layer.dim(), Memory::device);
  read(workspace, detail::staged_rows(walk.rows, on_device), moved, values.overwrite());
  for (std::int64_t i = 0; i < values.units(); ++i) layer.set(moved[i], values.row(i));
}

}  // namespace

void learn_instars(Workspace& workspace, Search search, const detail::Walk& walk,
                   detail::Layer& layer) {
  if (walk.order.empty()) return;
  const detail::Rows& rows = walk.rows;
  workspace.require_live_stream("to wait for the GPU");
  workspace.require_reachable(rows);
  const Queue& queue = workspace.queue();
  MovingLayer moving(queue, layer, walk);
  const bool benches = walk.share < 1;
  const bool lists = walk.reach.weights == nullptr &&
                     (layer.units() > kMaxUnlistedUnits || search == Search::screen);
  const int block_rows = lists ? kWalkRows : kUnlistedWalkRows;

  Searcher searcher(workspace, {moving.searched(), kWalkListed}, rows, true);
  Stager stager(rows, true);
  RowState* states = nullptr;
  const Workspace::LayOut lay_out = [&](Layout& layout, int chunk_rows) {
    const int count = std::min(chunk_rows, block_rows);
    if (lists) return searcher.lay_out(layout, count);
    stager.lay_out(layout, count);
    states = layout.take<RowState>(count);
  };
  // Beside its row, a step has two rates, a winner and a distance.
  const Batch batch = {rows.operation, std::ssize(walk.order), cargo_of(rows, walk.order) + 4 * 4};
  if (lists && Searcher::screen_suits(search, moving.searched(), kWalkListed, kWalkRows) &&
      screen_is_sound(workspace)) {
    searcher.screen_with(moving.start_rounding(benches));
    if (!workspace.fits(batch, lay_out)) searcher.search_directly();
  }

  Conveyor& chunk = workspace.conveyor();
  workspace.run(workspace.plan(batch, lay_out), [&] {
    const DeviceRows steps = chunk.bring(rows, walk.order);
    const float* first_rates = chunk.bring(walk.rates[0]);
    const float* second_rates = rows.part_count() == 2 ? chunk.bring(walk.rates[1]) : first_rates;
    std::int32_t* winners = chunk.send(column_of(walk.winners)).data();
    float* distances = chunk.send(column_of(walk.distances)).data();
    for (int first = 0, count = 0; first < chunk.count(); first += count) {
      const std::int64_t seen = walk.seen + chunk.first() + first;
      count = std::min(block_rows, chunk.count() - first);
      Contest found = {};
      if (lists) {
        count = block_length(walk.share, seen, count);
        if (benches) moving.bench(rules::allowed_wins(walk.share, seen + count - 1));
        found = searcher.run(steps.slice(first, count));
      } else {
        found.rows = stager.stage(
            queue,
            {.from = steps.slice(first, count), .ledger = workspace.ledger(), .states = states});
      }
      const ProfileRange range("walk");
      walk_rows(queue, {.activation = layer.activation(),
                        .units = layer.units(),
                        .instar = moving.instar,
                        .wins = moving.counts,
                        .rows = found.rows,
                        .listed = found.keys,
                        .first_part_dim = rows.first.dim(),
                        .normalise = {rows.first.normalise, rows.second.normalise},
                        .rates = {first_rates + first, second_rates + first},
                        .share = walk.share,
                        .seen = seen,
                        .spare = moving.spare,
                        .winners = winners + first,
                        .distances = distances + first,
                        .reach = moving.reach});
      moving.round_moved(winners + first, count);
    }
  });
  copy_async(walk.wins.data(), moving.counts, bytes_of(walk.wins), queue.stream);
  workspace.finish(rows, walk.order);
  write_back(workspace, walk, moving.instar, layer);
}

void learn_outstars(Workspace& workspace, const detail::Rows& rows, Picks order,
                    std::span<const std::int32_t> winners, std::span<const float> rates,
                    MatrixView<float> outstar) {
  if (order.empty()) return;
  workspace.require_live_stream("to wait for the GPU");
  workspace.require_reachable(rows);
  const Queue& queue = workspace.queue();
  const Block moving = Block::on_device(outstar.rows() * outstar.cols() * sizeof(float));
  copy_async(moving.data(), outstar.data(), moving.bytes(), queue.stream);

  Stager stager(rows, true);
  SortedRows sorted = {};
  // Beside its row, a step has a winner and a rate.
  const Route route =
      workspace.plan({rows.operation, std::ssize(order), cargo_of(rows, order) + 2 * 4},
                     [&](Layout& layout, int chunk_rows) {
                       stager.lay_out(layout, chunk_rows);
                       sorted = lay_out_sort(layout, chunk_rows, outstar.rows());
                     });
  Conveyor& chunk = workspace.conveyor();
  workspace.run(route, [&] {
    ProfileRange range("sort");
    sort_by_winner(queue, chunk.bring(winners), chunk.count(), outstar.rows(), sorted);
    range.next("move outstars");
    move_outstars(queue, {stager.stage(workspace, chunk.bring(rows, order)), sorted,
                          chunk.bring(rates), outstar.rows(), moving.data<float>()});
  });
  copy_async(outstar.data(), moving.data(), moving.bytes(), queue.stream);
  workspace.finish(rows, order);
}

}  // namespace cpn::gpu

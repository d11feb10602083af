#include "cpu/search.hpp"

#include <cmath>
#include <numeric>

#include "cpu/sorted.hpp"

namespace cpn::cpu {
namespace {

/// The screen names a candidate by unit and lane in 31 bits.
constexpr std::int64_t kMaxScreenedUnits = (1 << 27) - kGroupUnits;
/// Four tiles share each panel of units, which takes the screen off the memory bus.
constexpr int kMostBlockRows = 256;

/// True once for each layer.
bool first_to_ask(const Layer& layer) {
  struct Asked : detail::Mirror {
    bool before = false;
  };
  bool first = false;
  layer.mirror<Asked>(0, [&](Asked& asked, const detail::Changes& /*changes*/) {
    first = !std::exchange(asked.before, true);
  });
  return first;
}

/// The memory of the block that follows `selection`, if it lies in one piece.
std::span<const std::byte> rows_after(const Rows& rows, Selection selection) {
  const InputView& values = rows.first.values;
  const std::int64_t next = selection.first + selection.count;
  if (selection.picks != nullptr || values.col_stride() != 1 ||
      values.row_stride() != values.cols()) {
    return {};
  }
  const std::int64_t count = std::min<std::int64_t>(selection.count, values.rows() - next);
  return {static_cast<const std::byte*>(values.row(next)),
          static_cast<std::size_t>(count * values.cols() * size_of(values.dtype()))};
}

}  // namespace

Searcher::Searcher(Machine& machine, const Layer& layer, const Rows& rows, std::int64_t count,
                   int k, std::int64_t fixed)
    : machine_(machine), layer_(layer), rows_(rows), k_(k) {
  const Kernels& kernels = machine.kernels;
  const std::int64_t dim = layer.dim();
  const std::int64_t per_row = staged_bytes(rows) + std::int64_t{sizeof(Key)} * k + sizeof(int);
  Scratch tiled = kernels.tile_scratch(screened_dim(rows.masked), std::min(k, kMaxTiledK));
  tiled = {fixed + tiled.fixed + tiled.per_row * kernels.lanes, per_row + tiled.per_row};
  tiles_fit_ = k <= kMaxTiledK && machine.affords(tiled.fixed + tiled.per_row * kernels.lanes);

  const int sample = static_cast<int>(std::min<std::int64_t>(count, kMostBlockRows));
  Method method = fastest(sample, /*partial=*/false, /*with_screen=*/true);
  if (method == Method::screen && machine.search != Search::screen) {
    // Rounding the layer pays over many calls, but a few rows may be all that is ever asked.
    const Method exact = fastest(sample, /*partial=*/false, /*with_screen=*/false);
    const double saved = (cycles(exact, sample, false) - cycles(method, sample, false)) / sample;
    if (saved * count < static_cast<double>(layer.units() * dim) && first_to_ask(layer))
      method = exact;
  }
  if (sweep_pays(method, sample, count)) method = Method::sweep;
  screens_ = method == Method::screen;
  sweeps_ = method == Method::sweep;
  const int threads =
      threads_for(cycles(method, sample, false) / sample * count, machine.threads());
  splits_units_ = threads > 1 && !sweeps_ && k <= kMaxTiledK &&
                  count < std::int64_t{kernels.tile_rows} * threads &&
                  layer.units() > 512 * std::int64_t{threads};

  // Several blocks for each thread even out the load, while whole tiles keep the kernels at speed.
  std::int64_t block_rows = count;
  if (threads > 1 && !splits_units_) {
    const int grain = method == Method::scan ? 1 : kernels.lanes;
    block_rows = std::min(round_up(ceil_div(count, threads), grain),
                          round_up(ceil_div(count, 8 * threads), kernels.tile_rows));
  }
  // A small layer stays in the cache anyway, and then the rows should too.
  const bool small = layer.units() * dim < 1 << 19;
  const std::int64_t most = method == Method::scan && small
                                ? std::clamp<std::int64_t>(2048 / dim, 1, 16) * 4
                            : small ? kernels.tile_rows
                                    : kMostBlockRows;
  const Share wanted = {threads, static_cast<int>(std::min(block_rows, most))};
  share_ = tiles_fit_
               ? machine.fit(rows.operation, wanted, kernels.lanes, tiled.fixed, tiled.per_row)
               : machine.fit(rows.operation, wanted, 1, fixed, per_row);
}

void Searcher::refresh() const {
  if (screens_) packed_layer(layer_, machine_.kernels, false, machine_.workspaces(share_.threads));
}

bool Searcher::sweep_pays(Method method, int sample, std::int64_t count) const {
  if (layer_.dim() > kMaxSweptDim || layer_.activation() != Activation::euclidean ||
      k_ > kMaxTiledK || machine_.search != Search::automatic) {
    return false;
  }
  constexpr double kSortingCycles = 250;  // For each unit, on one thread.
  const double saved =
      (cycles(method, sample, false) - cycles(Method::sweep, sample, false)) / sample;
  return saved * count > kSortingCycles * layer_.units() * machine_.threads();
}

bool Searcher::can_screen(bool partial) const {
  return tiles_fit_ && machine_.kernels.per_word != 0 && machine_.search != Search::direct &&
         !(partial && layer_.activation() == Activation::cosine) &&
         screened_dim(partial) <= rules::kMaxScreenedDim && layer_.units() <= kMaxScreenedUnits;
}

int Searcher::screened_dim(bool partial) const {
  return partial && layer_.activation() == Activation::euclidean ? 2 * layer_.dim() : layer_.dim();
}

// These estimates are fitted to Zen 5. They only have to rank the methods.
double Searcher::rescoring_cycles() const {
  const bool cached = layer_.units() * layer_.dim() <= 1 << 18;
  return (cached ? 2.0 : 4.0) * layer_.dim() / machine_.kernels.lanes + 30;
}

double Searcher::cycles(Method method, int count, bool partial) const {
  const Kernels& kernels = machine_.kernels;
  const auto units = static_cast<double>(layer_.units());
  const double dim = method == Method::screen ? screened_dim(partial) : layer_.dim();
  const auto vectors = static_cast<double>(ceil_div(count, kernels.lanes));
  // The units that enter a list on the way, and the time to stream a layer that no L2 cache holds.
  const double entries = std::min(units, k_ * 4.0);
  const auto streaming = [](double bytes) { return bytes > 1 << 20 ? bytes / 10 : 0; };

  if (method == Method::sweep) {
    // The units within the k-th distance on one axis, were they spread evenly.
    const double near = std::min(units, 1.5 * units * std::pow(k_ / units, 1 / dim) + kSlabUnits);
    return count * (near / kernels.lanes * (dim + 2) + entries * 60 + 300);
  }
  if (method == Method::scan) {
    return std::max(count * (units * (0.7 * dim / kernels.lanes + 6) + entries * 15),
                    streaming(4 * units * dim));
  }
  if (method == Method::direct) {
    const double per_unit = 0.6 * dim + std::min(dim, 16.0) + 2;
    const double lists = std::min(units, entries * kernels.lanes) * (2 * k_ + 3);
    return std::max(vectors * (units * per_unit + lists + 10 * dim), streaming(4 * units * dim));
  }
  const double per_unit = (kernels.per_word == 4 ? dim / 8 : dim / 3.5) + 3;
  const double rescored = std::min(units, units < 12 * k_ ? units : 1.5 * k_ + 0.5);
  return std::max(vectors * (units * per_unit + std::min(units, 1024.0) * 2 + 8 * dim + 300) +
                      count * rescored * rescoring_cycles(),
                  streaming(4 * units * dim / kernels.per_word));
}

Searcher::Method Searcher::fastest(int count, bool partial, bool with_screen) const {
  const auto time = [&](Method method) { return cycles(method, count, partial); };
  const Method exact =
      tiles_fit_ && time(Method::direct) < time(Method::scan) ? Method::direct : Method::scan;
  if (!with_screen || !can_screen(partial)) return exact;
  const bool forced = machine_.search == Search::screen;
  return forced || time(Method::screen) < time(exact) ? Method::screen : exact;
}

bool Searcher::try_screen(const Contest& contest, Method otherwise, Workspace& workspace) const {
  const bool forced = machine_.search == Search::screen;

  const Packed& packed = packed_layer(layer_, machine_.kernels, contest.partial, {&workspace, 1});
  if (packed.overflows) return false;

  // The rescorings for each row that would use up what the screen saves.
  const double saved = cycles(otherwise, contest.count, contest.partial) -
                       cycles(Method::screen, contest.count, contest.partial);
  const double part = static_cast<double>(contest.last - contest.first) / layer_.units();
  const auto patience =
      static_cast<std::int64_t>(part * saved / contest.count / rescoring_cycles());
  const std::int64_t close_calls = workspace.statistics.second_pass_rows;
  const bool done = machine_.kernels.screen(
      contest, packed, forced ? kMaxScreenedUnits * 4 : patience + 2 * k_, workspace);
  if (contest.first != 0) workspace.statistics.second_pass_rows = close_calls;
  return done;
}

bool Searcher::try_sweep(const Contest& contest, Method otherwise) const {
  const double per_unit = (layer_.dim() + 2.0) / machine_.kernels.lanes;
  const double patience = cycles(otherwise, contest.count, false) / contest.count / per_unit;
  return machine_.kernels.sweep(contest, sorted_layer(layer_),
                                static_cast<std::int64_t>(patience) + kSlabUnits);
}

void Searcher::search(const Contest& contest, Workspace& workspace) const {
  if (contest.count == 0) return;
  const int counted = contest.first == 0 ? contest.count : 0;  // Once, where units are shared out.

  const Method exact = fastest(contest.count, contest.partial, /*with_screen=*/false);
  const bool sweeps = sweeps_ && !contest.partial;
  const bool screens = screens_ && fastest(contest.count, contest.partial, true) == Method::screen;
  if ((sweeps || screens) &&
      (machine_.search == Search::screen || workspace.blocks_to_skip-- <= 0)) {
    const bool done = sweeps ? try_sweep(contest, exact) : try_screen(contest, exact, workspace);
    // On data in which few units can be ruled out, try ever more rarely.
    workspace.blocks_to_skip = done ? 0 : workspace.next_skip;
    workspace.next_skip = done ? 1 : std::min(4 * workspace.next_skip, 32);
    if (done) {
      workspace.statistics.screened_rows += counted;
      return;
    }
  }
  exact == Method::direct ? machine_.kernels.direct(contest, workspace)
                          : machine_.kernels.scan(contest);
  workspace.statistics.direct_rows += counted;
}

Searched Searcher::run(Selection selection, Checks checks, std::int64_t first, std::int64_t last,
                       int worker) const {
  Workspace& workspace = machine_.workspace(worker);
  const int count = selection.count;
  const Staged staged = machine_.kernels.stage(rows_, selection, checks, workspace);
  int* origins = workspace.get<int>(Workspace::kOrigins, count);
  std::iota(origins, origins + count, 0);
  // Moves the rows of one kind to the front of those from `from` on, and returns their end.
  const auto gather = [&](int from, Observed kind) {
    for (int r = from; r < count; ++r) {
      if (staged.observed[r] != kind) continue;
      std::swap(staged.observed[r], staged.observed[from]);
      std::swap(staged.x[r], staged.x[from]);
      std::swap(origins[r], origins[from++]);
    }
    return from;
  };
  const int complete = rows_.masked ? gather(0, Observed::all) : count;
  const int observed = gather(complete, Observed::some);

  const std::int64_t k = k_;
  Key* best = workspace.get<Key>(Workspace::kKeys, count * k);
  const auto contest = [&](int from, int to, bool partial) {
    return Contest{&layer_,
                   static_cast<std::int32_t>(first),
                   static_cast<std::int32_t>(last),
                   staged.x + from,
                   to - from,
                   partial,
                   k_,
                   best + from * k};
  };
  Contest whole_rows = contest(0, complete, false);
  whole_rows.upcoming = rows_after(rows_, selection);
  search(whole_rows, workspace);
  search(contest(complete, observed, true), workspace);
  std::fill(best + observed * k, best + count * k, rules::kNoWinner);
  return {whole_rows, contest(complete, count, true), origins};
}

}  // namespace cpn::cpu

// Recall on the CPU: threads take blocks of rows, or with few rows, ranges of units.
#include <numeric>

#include "cpu/search.hpp"
#include "cpu/top_k.hpp"
#include "rules/shares.hpp"

namespace cpn::cpu {
namespace {

void finish(Machine& machine, const Query& query, const Searched& found, std::int64_t first,
            int worker) {
  Workspace& workspace = machine.workspace(worker);
  machine.kernels.finish(query, found.complete, first, found.origins, workspace);
  if (found.incomplete.count == 0) return;
  machine.kernels.finish(query, found.incomplete, first, found.origins + found.complete.count,
                         workspace);
}

/// Each thread searches a range of units for all of one block, and their lists are merged.
void recall_by_units(Machine& machine, const Query& query, const Searcher& searcher,
                     Selection block, Checks checks) {
  const int threads = searcher.share().threads;
  const std::int64_t units = query.layer->units();
  const std::int64_t range = round_up(ceil_div(units, threads), kGroupUnits);
  std::vector<Searched> parts(ceil_div(units, range));
  // A part's lists must outlive its task, so each has a workspace of its own.
  parallel_for(threads, std::ssize(parts), [&](std::int64_t part, int /*worker*/) {
    parts[part] = searcher.run(block, checks, part * range, std::min((part + 1) * range, units),
                               static_cast<int>(part));
  });
  const int k = query.k;
  for (const Searched& part : std::span(parts).subspan(1)) {
    for (int at = 0; at < block.count * k; ++at) {
      insert(parts[0].complete.best + at / k * k, k, part.complete.best[at]);
    }
  }
  finish(machine, query, parts[0], block.first, 0);
}

/// The scratch that `Kernels::finish` takes.
std::int64_t blending_bytes(const Query& query) {
  std::int64_t bytes = 8 * rules::share_scratch(query.blend, query.k) + 4 * std::int64_t{query.k};
  for (const detail::Output& output : query.outputs) bytes += 4 * output.values.cols();
  return bytes;
}

}  // namespace

void recall(Machine& machine, const Query& query) {
  const Layer& layer = *query.layer;
  const std::int64_t count = query.rows.count();
  Searcher searcher(machine, layer, query.rows, count, query.k, blending_bytes(query));
  searcher.refresh();

  const Checks checks = {.activation = layer.activation(), .faint_limit = layer.faint_limit()};
  const Share share = searcher.share();
  const int threads = searcher.splits_units() ? 1 : share.threads;
  const std::int64_t blocks = ceil_div(count, share.block_rows);
  // A run of blocks at a time, so that the hardware's prefetcher can follow each thread.
  const std::int64_t run = std::clamp<std::int64_t>(blocks / (32 * threads), 1, 64);
  parallel_for(threads, ceil_div(blocks, run), [&](std::int64_t task, int worker) {
    for (std::int64_t index = task * run; index < std::min((task + 1) * run, blocks); ++index) {
      const Selection block = block_of(index, share.block_rows, count);
      if (searcher.splits_units()) {
        recall_by_units(machine, query, searcher, block, checks);
      } else {
        finish(machine, query, searcher.run(block, checks, 0, layer.units(), worker), block.first,
               worker);
      }
    }
  });
}

void blend(Machine& machine, const Query& query, std::span<const Key> winners) {
  const Rows& rows = query.rows;
  const std::int64_t k = query.k;
  const std::int64_t outputs = query.outputs[0].values.cols() + query.outputs[1].values.cols();
  const Share wanted = {
      threads_for(0.5 * rows.count() * k * (rows.dim() + outputs + 64), machine.threads()), 64};
  const Share share =
      machine.fit(rows.operation, wanted, 1, blending_bytes(query), staged_bytes(rows) + 4);
  const std::int64_t blocks = ceil_div(rows.count(), share.block_rows);
  parallel_for(share.threads, blocks, [&](std::int64_t index, int worker) {
    Workspace& workspace = machine.workspace(worker);
    const Selection block = block_of(index, share.block_rows, rows.count());
    const Staged staged = machine.kernels.stage(rows, block, {.values = false}, workspace);
    int* origins = workspace.get<int>(Workspace::kOrigins, block.count);
    std::iota(origins, origins + block.count, 0);
    const auto partial = [&](int r) { return rows.masked && staged.observed[r] != Observed::all; };
    // The rows of a contest all have gaps, or none has.
    for (int from = 0, to = 0; from < block.count; from = to) {
      while (to < block.count && partial(to) == partial(from)) ++to;
      const std::int64_t first = block.first + from;
      // Finishing only reads the keys.
      Key* best = const_cast<Key*>(&winners[first * k]);
      machine.kernels.finish(
          query, {query.layer, 0, 0, staged.x + from, to - from, partial(from), query.k, best},
          first, origins, workspace);
    }
  });
}

}  // namespace cpn::cpu

// Recall on the CPU: threads take blocks of rows, or with few rows, ranges of units.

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

}  // namespace

void recall(Machine& machine, const Query& query) {
  const Layer& layer = *query.layer;
  std::int64_t blending =
      8 * rules::share_scratch(query.blend, query.k) + 4 * std::int64_t{query.k};
  for (const detail::Output& output : query.outputs) blending += 4 * output.values.cols();
  const std::int64_t count = query.rows.count();
  Searcher searcher(machine, layer, query.rows, count, query.k, blending);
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

}  // namespace cpn::cpu

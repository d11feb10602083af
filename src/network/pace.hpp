// Long work in stretches, between which the caller hears of it and can cancel.
#pragma once

#include <algorithm>
#include <chrono>

#include "network/backend.hpp"
#include "network/fail.hpp"

namespace cpn::detail {

/// Tells the context's callback, if it has one. @throws Cancelled
inline void report(const Backend& backend, const Progress& progress) {
  const ProgressCallback& callback = backend.options().progress;
  if (callback && !callback(progress)) fail<Cancelled>("{}: cancelled", progress.stage);
}

/// Calls `work(first, count)` on stretches that cover `rows` rows. With a progress callback, they
/// are sized to take about a fifth of a second; work that fits the first one reports nothing.
///
/// @param layer    what each row is searched against
/// @param longest  the most rows in a stretch
/// @param before   the progress of the whole job before these rows
/// @param advances whether these rows count towards it
template <class Work>
void in_stretches(const Backend& backend, const Layer& layer, std::int64_t rows,
                  std::int64_t longest, Progress before, bool advances, Work work) {
  using Clock = std::chrono::steady_clock;
  const bool paced = static_cast<bool>(backend.options().progress);
  std::int64_t shortest = std::int64_t{256} * backend.options().threads;
  const std::int64_t brief = (std::int64_t{1} << 31) / ((layer.units() + 64) * (layer.dim() + 16));
  std::int64_t stretch = std::min(paced ? std::max(shortest, brief) : rows, longest);
  if (paced && stretch < rows) {
    shortest = std::max(shortest, backend.shortest_stretch(layer));
    stretch = std::min(std::max(stretch, shortest), longest);
  }
  if (stretch >= rows) return work(0, rows);
  for (std::int64_t first = 0; first < rows;) {
    const Clock::time_point start = Clock::now();
    const std::int64_t count = std::min(stretch, rows - first);
    work(first, count);
    first += count;
    if (!paced) continue;
    report(backend, {before.stage, before.done + (advances ? first : 0), before.total});
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    const auto fitting = static_cast<std::int64_t>(count * std::min(0.2 / seconds, 16.0));
    stretch = std::min(std::max(shortest, fitting), longest);
  }
}

/// Runs a query, in stretches unless it only has to be queued.
inline void run_paced(Backend& backend, const Query& query, Progress before, bool advances = true) {
  if (query.views_in(Memory::host) == 0) return backend.recall(query);
  const std::int64_t rows = query.rows.count();
  in_stretches(backend, *query.layer, rows, rows, before, advances,
               [&](std::int64_t first, std::int64_t count) {
                 backend.recall(count == rows ? query : query.slice(first, count));
               });
}

}  // namespace cpn::detail

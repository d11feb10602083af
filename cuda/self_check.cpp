#include "self_check.hpp"

#include <map>
#include <mutex>
#include <random>

#include "mirrors.hpp"
#include "searcher.hpp"

namespace cpn::gpu {
namespace {

struct Verdicts {
  std::mutex mutex;
  std::map<int, bool> sound;
};

Verdicts& verdicts() {
  static Verdicts all;
  return all;
}

constexpr int kRows = 32;
constexpr int kUnits = 128;
constexpr int kWinners = 3;

/// Whole numbers, in pairs of opposite rows, near one pattern. Their mean is 0 and fp16 holds them,
/// so the bound has only the tensor cores' sums to cover, which cancel to a thousandth of their
/// size.
detail::Table near_ties(int rows, int dim, unsigned seed) {
  std::minstd_rand noise(seed);
  detail::Table table(rows, dim);
  const MatrixView<float> values = table.overwrite();
  for (int row = 0; row < rows; row += 2) {
    for (int i = 0; i < dim; ++i) {
      values(row, i) = static_cast<float>(i * 389 % 1801 - 900 + static_cast<int>(noise() % 64));
      values(row + 1, i) = -values(row, i);
    }
  }
  return table;
}

std::vector<Key> winners(Workspace& workspace, const detail::Layer& layer,
                         const detail::Table& queries, bool screened) {
  const detail::Rows rows = {.first = {.values = queries.view()}};
  const DeviceLayer on_device = layer_on_device(workspace, layer);
  Searcher searcher(workspace, {on_device, kWinners}, rows);
  if (screened) searcher.screen_with(rounded_on_device(workspace, layer, on_device));
  const Route route = workspace.plan({"check", kRows, cargo_of(rows)},
                                     [&](Layout& layout, int n) { searcher.lay_out(layout, n); });
  std::vector<Key> keys(kRows * kWinners);
  Conveyor& chunk = workspace.conveyor();
  workspace.run(route, [&] {
    copy_async(&keys[chunk.first() * kWinners], searcher.run(chunk.bring(rows)).keys,
               chunk.count() * std::int64_t{kWinners * sizeof(Key)}, workspace.stream());
  });
  workspace.finish(rows);
  return keys;
}

bool check_screen(int device) {
  const Stream stream = make_stream();
  Workspace workspace({.threads = 1, .stream = stream.get()}, device);
  int screened = 0;
  for (const int dim : {32, 320}) {  // One for each tuning.
    const detail::Layer layer(Activation::euclidean, near_ties(kUnits, dim, 1));
    const detail::Table queries = near_ties(kRows, dim, 2);
    if (winners(workspace, layer, queries, true) != winners(workspace, layer, queries, false)) {
      return false;
    }
    screened += kRows;
  }
  // A screen that only ever gives up would agree too.
  return workspace.statistics().screened_rows == screened;
}

}  // namespace

bool screen_is_sound(const Workspace& workspace) {
  Verdicts& known = verdicts();
  const std::lock_guard lock(known.mutex);
  if (!known.sound.contains(workspace.device())) {
    workspace.require_live_stream("to check the GPU's tensor cores");
    const bool sound = check_screen(workspace.device());
    known.sound[workspace.device()] = sound;
  }
  return known.sound[workspace.device()];
}

bool screen_has_failed(int device) {
  Verdicts& known = verdicts();
  const std::lock_guard lock(known.mutex);
  return known.sound.contains(device) && !known.sound[device];
}

void set_screen_verdict(int device, bool sound) {
  Verdicts& known = verdicts();
  const std::lock_guard lock(known.mutex);
  known.sound[device] = sound;
}

}  // namespace cpn::gpu

#include "self_check.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <random>

#include "mirrors.hpp"
#include "searcher.hpp"

namespace cpn::gpu {
namespace {

struct Verdicts {
  std::recursive_mutex mutex;  ///< the check's own searches ask for verdicts
  std::map<int, bool> sound;
  std::map<int, bool> wgmma_sound;
};

Verdicts& verdicts() {
  static Verdicts all;
  return all;
}

constexpr int kWinners = 3;

/// Whole numbers, in pairs of opposite rows, near one pattern. Their mean is 0 and fp16 holds them,
/// so the bound has only the tensor cores' sums to cover, which cancel to a thousandth of their
/// size.
detail::Table near_ties(int rows, int dim, int spread, unsigned seed) {
  std::minstd_rand noise(seed);
  detail::Table table(rows, dim);
  const MatrixView<float> values = table.overwrite();
  for (int row = 0; row < rows; row += 2) {
    for (int i = 0; i < dim; ++i) {
      values(row, i) =
          static_cast<float>(i * 389 % 1801 - 900 + static_cast<int>(noise() % spread));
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
  const Route route = workspace.plan({"check", rows.count(), cargo_of(rows)},
                                     [&](Layout& layout, int n) { searcher.lay_out(layout, n); });
  std::vector<Key> keys(rows.count() * kWinners);
  Conveyor& chunk = workspace.conveyor();
  workspace.run(route, [&] {
    copy_async(&keys[chunk.first() * kWinners], searcher.run(chunk.bring(rows)).keys,
               chunk.count() * std::int64_t{kWinners * sizeof(Key)}, workspace.stream());
  });
  workspace.finish(rows);
  return keys;
}

struct Trial {
  const char* tuning;
  int rows;
  int dim;
  int spread;      ///< of the components about the pattern
  int most_close;  ///< more close calls than this mean that the first pass is broken
};

// Each `mma.sync` kernel, whose second pass also serves `wgmma`.
constexpr Trial kMmaTrials[] = {{kScreenTunings[0].name, 32, 32, 64, 16},
                                {kScreenTunings[1].name, 32, 320, 64, 32}};
// Rows for both warpgroups, which stay and which stream. The second goes round both rings.
constexpr Trial kWgmmaTrials[] = {{kWgmmaTunings[0].name, kTile + 32, 32, 64, 80},
                                  {kWgmmaTunings[0].name, kTile + 32, 384, 256, 80}};

bool passes(int device, const Trial& trial) {
  const Stream stream = make_stream();
  Workspace workspace({.threads = 1, .stream = stream.get(), .tuning = trial.tuning}, device);
  const detail::Layer layer(Activation::euclidean, near_ties(kTile, trial.dim, trial.spread, 1));
  const detail::Table queries = near_ties(trial.rows, trial.dim, trial.spread, 2);
  if (winners(workspace, layer, queries, true) != winners(workspace, layer, queries, false)) {
    return false;
  }
  // A screen that only ever gives up would agree too.
  const Statistics found = workspace.statistics();
  return found.screened_rows == trial.rows && found.second_pass_rows <= trial.most_close;
}

bool passes(int device, std::span<const Trial> trials) {
  return std::ranges::all_of(trials, [&](const Trial& trial) { return passes(device, trial); });
}

}  // namespace

bool screen_is_sound(const Workspace& workspace) {
  Verdicts& known = verdicts();
  const std::lock_guard lock(known.mutex);
  const int device = workspace.device();
  const auto verdict = [&](std::map<int, bool>& on_device, std::span<const Trial> trials) {
    if (on_device.contains(device)) return on_device[device];
    workspace.require_live_stream("to check the GPU's tensor cores");
    const ProfileRange range("self-check");
    const bool sound = passes(device, trials);
    return on_device[device] = sound;
  };
  if (!verdict(known.sound, kMmaTrials)) return false;
  // A context that names an `mma.sync` tuning never starts the `wgmma` kernel, even to check it.
  if (workspace.has_wgmma() && !workspace.tuning().starts_with("mma")) {
    verdict(known.wgmma_sound, kWgmmaTrials);
  }
  return true;
}

bool screen_has_failed(int device) {
  Verdicts& known = verdicts();
  const std::lock_guard lock(known.mutex);
  return known.sound.contains(device) && !known.sound[device];
}

bool wgmma_has_failed(int device) {
  Verdicts& known = verdicts();
  const std::lock_guard lock(known.mutex);
  return known.wgmma_sound.contains(device) && !known.wgmma_sound[device];
}

void set_wgmma_verdict(int device, bool sound) {
  Verdicts& known = verdicts();
  const std::lock_guard lock(known.mutex);
  known.wgmma_sound[device] = sound;
}

void set_screen_verdict(int device, bool sound) {
  Verdicts& known = verdicts();
  const std::lock_guard lock(known.mutex);
  known.sound[device] = sound;
}

}  // namespace cpn::gpu

// A CCN memory's copy on a GPU, and the cues' way there and back.
#include "../mirrors.hpp"
#include "../operations.hpp"
#include "answer.hpp"
#include "ccn/neurons.hpp"

namespace cpn {
namespace gpu {
namespace {

struct Mirror {
  Block memory;
  ccn::BandsView<ccn::ZoneView> bands;
};

std::shared_ptr<const Mirror> upload(const ccn::Population& population, cudaStream_t stream) {
  const ccn::BandsView<ccn::ZoneIndex> host = population.bands();
  const int zones = population.zones();
  const auto mirror = std::make_shared<Mirror>();
  std::vector<ccn::ZoneView> views(zones);
  mirror->memory = allocate_for([&](Layout& layout) {
    const auto put = [&]<class T>(const T* values, std::int64_t count) {
      T* there = layout.take<T>(count);
      if (there != nullptr) copy_async(there, values, count * sizeof(T), stream);
      return there;
    };
    for (int zone = 0; zone < zones; ++zone) {
      const ccn::ZoneIndex& index = host.zones[zone];
      views[zone] = {put(index.buckets.data(), std::ssize(index.buckets)),
                     put(index.lists.data(), index.used), index.bits};
    }
    mirror->bands = {put(host.centres, std::int64_t{population.extent()} * zones),
                     put(views.data(), zones), host.thresholds, host.grid};
    mirror->bands.thresholds.zone = put(host.thresholds.zone, zones);
  });
  wait_for(stream);
  return mirror;
}

/// Complete before the lock is released, so that any stream may read it.
const Mirror& mirror_of(const ccn::Neurons& neurons, Workspace& workspace) {
  ccn::Mirrors& mirrors = neurons.mirrors();
  const std::lock_guard lock(mirrors.mutex);
  std::shared_ptr<const void>& mirror = mirrors.by_device[workspace.device()];
  if (!mirror) mirror = upload(neurons.trained(), workspace.stream());
  return *static_cast<const Mirror*>(mirror.get());
}

void run(Workspace& workspace, const ccn::Neurons& neurons, const ccn::Task& task) {
  workspace.require_live_stream("host memory");
  const cudaStream_t stream = workspace.stream();
  AnswerArgs args = {mirror_of(neurons, workspace).bands, task.cues, 0, task.rule, nullptr};

  const std::int64_t width = std::int64_t{task.cues.zones} * task.cues.per_zone;
  const MatrixView frequencies(task.cues.frequencies, task.rows, width);
  const auto amplitudes = task.cues.amplitudes == nullptr
                              ? MatrixView<const float>()
                              : MatrixView(task.cues.amplitudes, task.rows, width);
  constexpr std::int64_t kTallyWords = sizeof(ccn::Tally) / sizeof(std::int32_t);
  const MatrixView tallies(reinterpret_cast<std::int32_t*>(task.tallies), task.rows, kTallyWords);

  // Lists are results of any length, and so are not scratch within the budget.
  const bool lists = task.tallies == nullptr;
  const std::int64_t listed = lists ? task.offsets[task.rows] - task.offsets[0] : 0;
  std::vector<std::int64_t> starts(lists ? task.rows : 0);
  std::int64_t* cursors = nullptr;
  Block results;
  if (lists) {
    results = allocate_for([&](Layout& layout) {
      cursors = layout.take<std::int64_t>(task.rows);
      args.lists = layout.take<std::int32_t>(listed);
    });
    for (std::int64_t row = 0; row < task.rows; ++row) {
      starts[row] = task.offsets[row] - task.offsets[0];
    }
    copy_async(cursors, starts.data(), task.rows * sizeof(std::int64_t), stream);
  }

  const std::int64_t cargo = cargo_of(frequencies) + cargo_of(amplitudes) + sizeof(ccn::Tally);
  const Route route = workspace.plan({"recall", task.rows, cargo}, [&](Layout& layout, int rows) {
    args.turns = layout.take<ccn::Turn>(std::int64_t{rows} * task.cues.zones);
  });
  Conveyor& chunk = workspace.conveyor();
  workspace.run(route, [&] {
    args.rows = chunk.count();
    args.cues.frequencies = static_cast<const float*>(chunk.bring(frequencies).data());
    args.cues.amplitudes = static_cast<const float*>(chunk.bring(amplitudes).data());
    if (lists) {
      args.cursors = cursors + chunk.first();
    } else {
      args.tallies = reinterpret_cast<ccn::Tally*>(chunk.send(tallies).data());
    }
    answer_cues(workspace.queue(), args);
  });
  if (lists) {
    copy_async(task.lists + task.offsets[0], args.lists, listed * sizeof(std::int32_t), stream);
  }
  workspace.finish();
}

}  // namespace
}  // namespace gpu

void ccn::run_on_gpu(detail::Backend& backend, const Neurons& neurons, const Task& task) {
  gpu::Workspace& workspace = gpu::workspace_of(backend);
  const gpu::DeviceScope scope(workspace.device());
  const gpu::ProfileRange range("cpn ccn recall");
  gpu::run(workspace, neurons, task);
}

}  // namespace cpn

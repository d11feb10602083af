// The CUDA backend. Each call makes its GPU current, and hands the work to operations.hpp.
#include <numeric>

#include "mirrors.hpp"
#include "network/fail.hpp"
#include "network/split/streaming.hpp"
#include "operations.hpp"
#include "self_check.hpp"

namespace cpn {
namespace gpu {
namespace {

using detail::Rows;

/// Unmeasured. Searching this many rows should take as long as bringing the units from the host.
constexpr std::int64_t kStreamedStretchRows = 1 << 17;

/// What every call holds while it uses the GPU.
struct Call {
  Call(const Workspace& workspace, const char* name)
      : scope(workspace.device()), range(name), attempt(workspace) {}

  DeviceScope scope;
  ProfileRange range;
  Workspace::Attempt attempt;
};

/// Whether one core would finish a query before it could reach a GPU and come back.
bool is_sooner_done_on_host(const detail::Query& query) {
  return query.views_in(Memory::device) == 0 && static_cast<double>(query.rows.count()) *
                                                        static_cast<double>(query.layer->units()) *
                                                        query.layer->dim() <=
                                                    kMaxHostWork;
}

/// The rows of some steps, in that order and on the host, where they read as they do on the GPU.
struct HostSteps {
  HostSteps(Workspace& workspace, const Rows& all, Picks picks) : rows(all), order(picks.size()) {
    std::iota(order.begin(), order.end(), 0);
    for (int p = 0; p < all.part_count(); ++p) {
      values[p] = detail::Table(std::ssize(picks), all.part(p).dim());
      const Rows plain = {.first = {.values = all.part(p).values}, .masked = all.masked};
      read(workspace, plain, picks, values[p].overwrite());
      rows.part(p).values = values[p].view();
    }
  }

  Rows rows;
  std::vector<std::int64_t> order;
  std::array<detail::Table, 2> values = {detail::Table(), detail::Table()};
};

class CudaBackend final : public detail::Backend {
 public:
  CudaBackend(const ContextOptions& options, int device)
      : Backend(options), workspace_(options, device), host_(detail::make_cpu_backend(options)) {}

  std::string device() const override { return fmt::format("cuda:{}", workspace_.device()); }

  std::string description() const override {
    return fmt::format("{} ({}{})", device(), workspace_.device_name(),
                       screen_has_failed(workspace_.device())
                           ? "; its tensor cores failed the check, so they are not used"
                       : wgmma_has_failed(workspace_.device())
                           ? "; wgmma failed the check, so the screen uses mma.sync"
                           : "");
  }

  Statistics statistics() override {
    const Call call(workspace_, "cpn statistics");
    Statistics all = workspace_.statistics();
    Statistics on_host = host_->statistics();
    on_host.scratch_bytes = 0;  // The budget is for device and pinned memory.
    detail::add_to(all, on_host);
    return all;
  }

  void set_stream(void* stream) override {
    const Call call(workspace_, "cpn set_stream");
    workspace_.set_stream(static_cast<cudaStream_t>(stream));
  }

  void synchronize() override {
    const Call call(workspace_, "cpn synchronize");
    workspace_.finish();
  }

  Memory memory() const override { return Memory::device; }

  std::shared_ptr<void> allocate(std::int64_t bytes) override {
    const Call call(workspace_, "cpn allocate");
    const auto block = std::make_shared<Block>(Block::on_device(std::max<std::int64_t>(bytes, 1)));
    return {block, block->data()};
  }

  InputView hold(InputView values, std::shared_ptr<void>& owner) override {
    const std::int64_t cargo = cargo_of(values);
    if (cargo == 0 || values.rows() == 0) return values;
    const Call call(workspace_, "cpn hold");
    workspace_.require_live_stream("host memory");
    workspace_.require_reachable("train", "the data", values);
    const std::shared_ptr<void> held = allocate(values.rows() * cargo);
    Conveyor& chunk = workspace_.conveyor();
    workspace_.run(workspace_.plan({"train", values.rows(), cargo}, [](Layout&, int) {}), [&] {
      copy_async(static_cast<std::byte*>(held.get()) + chunk.first() * cargo,
                 chunk.bring(values).data(), chunk.count() * cargo, workspace_.stream());
    });
    owner = held;
    return {held.get(), values.dtype(), values.rows(), values.cols(), values.cols(),
            1,          Memory::device};
  }

  InputView keep(InputView values, std::shared_ptr<void>& owner) override {
    if (cargo_of(values) == 0) return values;
    // Each row will need a winner and a distance there, and the network some room too.
    const bool fits = values.rows() * (cargo_of(values) + 8) <= room() / 4 * 3;
    return fits ? hold(values, owner) : values;
  }

  std::int64_t room() const override {
    const DeviceScope scope(workspace_.device());
    return workspace_.room();
  }

  std::int64_t missing_bytes(const detail::Query& query) const override {
    const DeviceScope scope(workspace_.device());
    return gpu::missing_bytes(workspace_, options().search, query);
  }

  std::int64_t shortest_stretch(const detail::Layer& layer) const override {
    const MatrixView<const float> shape(nullptr, kStreamedStretchRows, layer.dim());
    return fits({&layer, {.first = {.values = shape}}}) ? 1 : kStreamedStretchRows;
  }

  void fetch(const void* from, void* to, std::int64_t bytes) override {
    const Call call(workspace_, "cpn fetch");
    workspace_.require_live_stream("to wait for the GPU");
    copy_async(to, from, bytes, workspace_.stream());
    workspace_.finish();
  }

  void read(const Rows& rows, Picks picks, MatrixView<float> out) override {
    if (on_host(rows) && out.memory() == Memory::host) {
      return host_->read(rows, picks, out);
    }
    const Call call(workspace_, "cpn read");
    gpu::read(workspace_, rows, picks, out);
  }

  void recall(const detail::Query& query) override {
    if (options().device == "auto" && is_sooner_done_on_host(query)) return host_->recall(query);
    const Call call(workspace_, "cpn recall");
    if (query.views_in(Memory::host) > 0) workspace_.require_live_stream("host memory");
    if (needs_streaming(*this, query)) return recall_streamed(*this, query);
    gpu::recall(workspace_, options().search, query);
  }

  void blend(const detail::Query& query, std::span<const Key> winners) override {
    if (query.views_in(Memory::device) == 0) return host_->blend(query, winners);
    const Call call(workspace_, "cpn blend");
    gpu::blend(workspace_, *host_, query, winners);
  }

  detail::PartialSums sum_by_winner(const Rows& rows, const std::int32_t* winners,
                                    std::int64_t units) override {
    const Call call(workspace_, "cpn sum_by_winner");
    return gpu::sum_by_winner(workspace_, rows, winners, units);
  }

  void mean_by_winner(const Rows& rows, const std::int32_t* winners, MatrixView<float> means,
                      MatrixView<std::int64_t> counts) override {
    const Call call(workspace_, "cpn mean_by_winner");
    gpu::mean_by_winner(workspace_, rows, winners, means, counts);
  }

  void distance_to_winner(const Rows& rows, const std::int32_t* winners, const detail::Table& table,
                          float* distances) override {
    const Call call(workspace_, "cpn distance_to_winner");
    if (winners != nullptr && table.units() > detail::kFewestStreamedUnits &&
        !workspace_.has_room(gpu::missing_bytes(workspace_, table, Form::values))) {
      return distance_to_gathered_winner(*this, rows, winners, table, distances);
    }
    gpu::distance_to_winner(workspace_, rows, winners, table, distances);
  }

  void learn_instars(const detail::Walk& walk, detail::Layer& layer) override {
    const Call call(workspace_, "cpn learn_instars");
    // A walk needs every unit at each step: in float32, in fp16, and with some counts.
    if (walk.order.empty() || workspace_.has_room(layer.units() * (6 * layer.dim() + 160))) {
      return gpu::learn_instars(workspace_, options().search, walk, layer);
    }
    if (on_host(walk.rows)) return host_->learn_instars(walk, layer);
    const HostSteps steps(workspace_, walk.rows, walk.order);
    detail::Walk copied = walk;
    copied.rows = steps.rows;
    copied.order = steps.order;
    host_->learn_instars(copied, layer);
  }

  void learn_outstars(const Rows& rows, Picks order, std::span<const std::int32_t> winners,
                      std::span<const float> rates, MatrixView<float> outstar) override {
    const Call call(workspace_, "cpn learn_outstars");
    if (order.empty() || workspace_.has_room(outstar.rows() * outstar.cols() * 4)) {
      return gpu::learn_outstars(workspace_, rows, order, winners, rates, outstar);
    }
    if (on_host(rows)) return host_->learn_outstars(rows, order, winners, rates, outstar);
    const HostSteps steps(workspace_, rows, order);
    host_->learn_outstars(steps.rows, steps.order, winners, rates, outstar);
  }

  Workspace& workspace() { return workspace_; }

 private:
  Workspace workspace_;
  std::unique_ptr<Backend> host_;  ///< for work that never has to reach the GPU
};

}  // namespace

Workspace& workspace_of(detail::Backend& backend) {
  return static_cast<CudaBackend&>(backend).workspace();
}

}  // namespace gpu

int cuda_device_count() {
  try {
    return gpu::count_devices();
  } catch (const DeviceError&) {
    return 0;
  }
}

std::vector<std::string> cuda_tunings() {
  std::vector<std::string> names;
  for (const gpu::ScreenTuning& tuning : gpu::kScreenTunings) names.emplace_back(tuning.name);
  for (const gpu::WgmmaTuning& tuning : gpu::kWgmmaTunings) names.emplace_back(tuning.name);
  return names;
}

std::unique_ptr<detail::Backend> detail::make_cuda_backend(const ContextOptions& options,
                                                           int device) {
  const int count = gpu::count_devices();
  if (device >= count) {
    fail<DeviceError>("there is no GPU cuda:{}: CUDA sees {}, numbered from 0", device, count);
  }
  const gpu::DeviceScope scope(device);
  return std::make_unique<gpu::CudaBackend>(options, device);
}

}  // namespace cpn

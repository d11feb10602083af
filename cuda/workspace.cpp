#include "workspace.hpp"

#include <algorithm>

#include "kernels/search.hpp"
#include "network/fail.hpp"

namespace cpn::gpu {
namespace {

using detail::fail;

/// Keeps every index within a chunk, and every grid, well inside 32 bits.
constexpr std::int64_t kMaxChunkRows = 1 << 22;

constexpr std::int64_t kMostSlackBytes = 64 << 20;

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "asking about the device");
  return value;
}

}  // namespace

Workspace::Attempt::~Attempt() {
  if (std::uncaught_exceptions() == exceptions_) return;
  const cudaStream_t stream = workspace_.stream();
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(stream, &capture) == cudaSuccess &&
      capture == cudaStreamCaptureStatusNone) {
    cudaMemsetAsync(&workspace_.ledger()->fault, 0, sizeof(FaultCode), stream);
    cudaStreamSynchronize(stream);
  }
  cudaGetLastError();  // The exception already says what went wrong.
}

Workspace::Workspace(const ContextOptions& options, int device)
    : device_(device),
      budget_(options.memory_budget),
      tuning_(options.tuning),
      conveyor_(options.threads) {
  cudaDeviceProp properties = {};
  check(cudaGetDeviceProperties(&properties, device), "asking about the device");
  name_ = properties.name;
  if (properties.major < 8) {
    fail<DeviceError>(
        "cuda:{} ({}) has compute capability {}.{}, but cpn needs 8.0 or more; use device \"cpu\"",
        device, name_, properties.major, properties.minor);
  }
  queue_ = {static_cast<cudaStream_t>(options.stream), properties.multiProcessorCount,
            attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, device)};
  require_kernels();
  has_wgmma_ = runs_wgmma();
  // On a stream of its own, so that a new context does not wait for the caller's work.
  const Stream own = make_stream();
  clear_async(ledger(), sizeof(Ledger), own.get());
  wait_for(own.get());
}

std::int64_t Workspace::graph_bytes() const {
  std::int64_t bytes = scratch_is_in_graph_ ? scratch_.bytes() : 0;
  for (const Block& block : graph_scratch_) bytes += block.bytes();
  return bytes;
}

Workspace::Needs Workspace::needs(const Batch& batch, int chunk_rows, const LayOut& lay_out) {
  Needs needs = {};
  if (batch.cargo > 0) {
    needs.slot_bytes =
        round_up(batch.cargo * chunk_rows, Layout::kAlignment) + Conveyor::kSlotSlack;
    needs.slots = chunk_rows < batch.rows ? 2 : 1;
  }
  Layout layout;
  lay_out(layout, chunk_rows);
  needs.device = needs.pinned() + layout.bytes();
  return needs;
}

bool Workspace::affordable(const Needs& needs) const {
  const bool reuses = scratch_is_in_graph_ && needs.device <= scratch_.bytes();
  return graph_bytes() + (reuses ? needs.pinned() : needs.total()) <= budget_;
}

std::int64_t Workspace::room() const {
  require_live_stream("to copy the network to the GPU");
  const std::int64_t free = free_memory();
  const std::int64_t usable = free + scratch_.bytes();
  // The driver rounds each allocation up to its pages, and loads kernels at their first launch.
  const std::int64_t slack = std::min(free / 16, kMostSlackBytes);
  return std::max<std::int64_t>(std::min(free, usable - std::min(budget_, usable / 4)) - slack, 0);
}

std::int64_t Workspace::scratch_room(std::int64_t wanted) {
  wanted = std::min(wanted, budget_);
  if (wanted <= scratch_.bytes()) return wanted;
  // Half of what is left stays free, for the next shard of a network.
  if (!is_capturing(stream())) scratch_limit_ = (free_memory() + scratch_.bytes()) / 2;
  return std::min(wanted, std::max(scratch_limit_, scratch_.bytes()));
}

bool Workspace::fits(const Batch& batch, const LayOut& lay_out) const {
  return affordable(needs(batch, 1, lay_out));
}

Route Workspace::plan(const Batch& batch, const LayOut& lay_out) {
  const std::int64_t longest = std::clamp<std::int64_t>(
      batch.cargo > 0 ? kSlotBytes / batch.cargo : batch.rows, 1, kMaxChunkRows);
  std::int64_t limit = -1;
  // Chunks of one size, so that none is a stub that leaves the GPU idle.
  for (std::int64_t chunks = ceil_div(batch.rows, longest);; chunks += ceil_div(chunks, 4)) {
    const auto chunk_rows = static_cast<int>(ceil_div(batch.rows, chunks));
    const Needs needed = needs(batch, chunk_rows, lay_out);
    if (limit < 0 && affordable(needed)) limit = scratch_room(needed.device);
    if (affordable(needed) && (needed.device <= limit || chunk_rows == 1)) {
      reserve(needed);
      Layout layout(scratch_.data());
      auto* slots = layout.take<std::byte>(needed.pinned());
      lay_out(layout, chunk_rows);
      return {batch.rows, chunk_rows, needed.slot_bytes, slots, pinned_.data()};
    }
    if (chunk_rows == 1) {
      fail("{}: one row needs {} bytes of scratch memory, but memory_budget is {}; raise it",
           batch.operation, graph_bytes() + needed.total(), budget_);
    }
  }
}

void Workspace::reserve(const Needs& needs) {
  const bool grows = needs.device > scratch_.bytes();
  if (!grows && needs.pinned() <= pinned_.bytes()) return;
  require_live_stream("more scratch memory");
  // Growing geometrically keeps a run of ever larger calls amortised.
  const auto grown = [](const Block& block, std::int64_t bytes) {
    return bytes <= block.bytes() ? block.bytes() : std::max(bytes, block.bytes() * 3 / 2);
  };
  std::int64_t device = grown(scratch_, needs.device);
  if (grows) device = std::min(device, std::max(needs.device, scratch_limit_));
  std::int64_t pinned = grown(pinned_, needs.pinned());
  const bool stays = scratch_is_in_graph_ && !grows;
  if (graph_bytes() + (stays ? 0 : device) + pinned > budget_) {
    device = stays ? device : needs.device;
    pinned = needs.pinned();
  }
  wait_for(stream());
  if (pinned != pinned_.bytes()) pinned_ = {};
  if (device != scratch_.bytes()) {
    if (scratch_is_in_graph_) graph_scratch_.push_back(std::move(scratch_));
    scratch_is_in_graph_ = false;
    scratch_ = {};
    scratch_ = Block::on_device(device);
  }
  if (pinned != pinned_.bytes()) pinned_ = Block::pinned(pinned);
}

void Workspace::require_reachable(const char* operation, const char* name, InputView view) const {
  if (view.data() == nullptr || view.rows() == 0) return;
  cudaPointerAttributes attributes = {};
  check(cudaPointerGetAttributes(&attributes, view.data()), "looking at a pointer");
  if (attributes.type == cudaMemoryTypeManaged) return;
  const bool on_device = attributes.type == cudaMemoryTypeDevice;
  if (on_device != (view.memory() == Memory::device)) {
    const char* actual = on_device ? "device" : "host";
    fail("{}: {} is marked as {} memory, but points to {} memory; mark it as that", operation, name,
         on_device ? "host" : "device", actual);
  }
  if (on_device && attributes.device != device_) {
    fail("{0}: {1} is on cuda:{2}, but the context is on cuda:{3}; copy it, or use device cuda:{2}",
         operation, name, attributes.device, device_);
  }
}

void Workspace::require_reachable(const detail::Rows& rows) const {
  for (int p = 0; p < rows.part_count(); ++p) {
    require_reachable(rows.operation, rows.part(p).name, rows.part(p).values);
  }
}

void Workspace::require_live_stream(const char* needs) const {
  if (!is_capturing(stream())) return;
  fail(
      "the context's stream is being captured, but this call needs {}; capture only a recall whose "
      "views are all in device memory, after making the same call once outside the capture",
      needs);
}

void Workspace::leave_queued() {
  if (is_capturing(stream())) {
    scratch_is_in_graph_ = true;
    return;
  }
  check(cudaEventRecord(queued_.get(), stream()), "recording an event");
  has_queued_ = true;
}

void Workspace::set_stream(cudaStream_t stream) {
  if (has_queued_ && stream != queue_.stream) {
    if (is_capturing(stream)) {
      // A graph cannot wait for work outside it, so the host does, which a capture has to allow.
      cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
      check(cudaThreadExchangeStreamCaptureMode(&mode), "relaxing the capture");
      const cudaError_t status = cudaEventSynchronize(queued_.get());
      cudaThreadExchangeStreamCaptureMode(&mode);
      check(status, "running queued work");
      has_queued_ = false;
    } else {
      check(cudaStreamWaitEvent(stream, queued_.get()), "ordering two streams");
    }
  }
  queue_.stream = stream;
}

const Ledger& Workspace::read_ledger() {
  require_live_stream("to wait for the GPU");
  copy_async(host_ledger_.data(), ledger(), sizeof(Ledger), stream());
  wait_for(stream());
  has_queued_ = false;
  return *host_ledger_.data<Ledger>();
}

void Workspace::finish(const detail::Rows& rows, Picks picks) {
  const Ledger& found = read_ledger();
  if (found.fault == 0 && found.deferred_fault == 0) return;
  clear_async(ledger(), offsetof(Ledger, deferred_rows), stream());
  wait_for(stream());
  if (found.deferred_fault != 0) refuse(found.deferred_rows, decode(found.deferred_fault));
  detail::BadRow bad = decode(found.fault);
  if (!picks.empty()) bad.row = picks[bad.row];
  refuse(rows, bad);
}

Statistics Workspace::statistics() {
  const Ledger& found = read_ledger();
  return {.screened_rows = static_cast<std::int64_t>(found.screened_rows),
          .second_pass_rows = static_cast<std::int64_t>(found.second_pass_rows),
          .direct_rows = static_cast<std::int64_t>(found.direct_rows),
          .scratch_bytes =
              graph_bytes() + (scratch_is_in_graph_ ? 0 : scratch_.bytes()) + pinned_.bytes()};
}

}  // namespace cpn::gpu

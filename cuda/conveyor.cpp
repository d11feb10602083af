#include "conveyor.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/parallel.hpp"

namespace cpn::gpu {
namespace {

std::int64_t row_bytes(InputView view) { return view.cols() * size_of(view.dtype()); }

bool lies_end_to_end(InputView view) {
  return (view.col_stride() == 1 || view.cols() == 1) &&
         (view.row_stride() == view.cols() || view.rows() == 1);
}

bool is_pinned(const void* pointer) {
  cudaPointerAttributes attributes = {};
  check(cudaPointerGetAttributes(&attributes, pointer), "looking at a pointer");
  return attributes.type == cudaMemoryTypeHost;
}

/// Whether the GPU can copy these host rows as they lie.
bool reachable(InputView view) {
  return lies_end_to_end(view) && is_pinned(view.data()) &&
         is_pinned(static_cast<const std::byte*>(view.data()) + view.rows() * row_bytes(view) - 1);
}

template <int kSize>
void copy_cells(std::byte* to, std::int64_t to_stride, const std::byte* from,
                std::int64_t from_stride, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride * kSize, from + i * from_stride * kSize, kSize);
  }
}

/// Copies rows between host views of one type.
/// @param picks if any, the rows of `from` to take
void copy_rows(InputView to, InputView from, Picks picks) {
  const auto writable = [&](std::int64_t row) {
    return static_cast<std::byte*>(const_cast<void*>(to.row(row)));
  };
  if (picks.empty() && lies_end_to_end(to) && lies_end_to_end(from)) {
    std::memcpy(writable(0), from.data(), to.rows() * row_bytes(to));
    return;
  }
  const std::int64_t size = size_of(to.dtype());
  const auto copy_strided = size == 1   ? copy_cells<1>
                            : size == 2 ? copy_cells<2>
                            : size == 4 ? copy_cells<4>
                                        : copy_cells<8>;
  for (std::int64_t row = 0; row < to.rows(); ++row) {
    const auto* source = static_cast<const std::byte*>(from.row(picks.empty() ? row : picks[row]));
    if (to.col_stride() == 1 && from.col_stride() == 1) {
      std::memcpy(writable(row), source, row_bytes(to));
    } else {
      copy_strided(writable(row), to.col_stride(), source, from.col_stride(), to.cols());
    }
  }
}

/// One core copies more slowly than the bus.
void copy_rows(int threads, InputView to, InputView from, Picks picks = {}) {
  const ProfileRange range("host copy");
  constexpr std::int64_t kTaskBytes = 256 << 10;
  const std::int64_t task_rows = ceil_div(kTaskBytes, row_bytes(to));
  cpu::parallel_for(
      threads, ceil_div(to.rows(), task_rows), [&](std::int64_t task, int /*worker*/) {
        const std::int64_t first = task * task_rows;
        const std::int64_t count = std::min(task_rows, to.rows() - first);
        picks.empty() ? copy_rows(to.slice(first, count), from.slice(first, count), picks)
                      : copy_rows(to.slice(first, count), from, picks.subspan(first, count));
      });
}

InputView packed_like(InputView view, const void* data, std::int64_t rows, Memory memory) {
  return {data, view.dtype(), rows, view.cols(), view.cols(), 1, memory};
}

}  // namespace

std::int64_t cargo_of(InputView view) {
  return view.memory() == Memory::host ? row_bytes(view) : 0;
}

std::int64_t cargo_of(const detail::Rows& rows, Picks picks) {
  return cargo_of(rows.first.values) + cargo_of(rows.second.values) +
         (picks.empty() ? 0 : std::int64_t{sizeof(picks[0])});
}

Conveyor::Conveyor(int threads) : threads_(threads) {}

void Conveyor::run(const Route& route, cudaStream_t stream, const std::function<void()>& work) {
  route_ = route;
  compute_ = stream;
  const bool overlaps = route.slot_bytes > 0 && route.rows > route.chunk_rows;
  uploads_ = overlaps ? up_.get() : stream;
  downloads_ = overlaps ? down_.get() : stream;
  slot_ = 0;
  try {
    order_after(uploads_, compute_, handover_);  // Earlier calls may still use the memory.
    for (first_ = 0; first_ < route.rows; first_ += route.chunk_rows, slot_ = 1 - slot_) {
      count_ = static_cast<int>(std::min<std::int64_t>(route.chunk_rows, route.rows - first_));
      unload(slots_[slot_]);
      slot_used_ = 0;
      work();
      if (route.slot_bytes > 0) dispatch(slots_[slot_]);
    }
    unload(slots_[slot_]);
    unload(slots_[1 - slot_]);
  } catch (...) {
    // No copy may outlive the caller's memory.
    if (route.slot_bytes > 0) {
      for (cudaStream_t busy : {uploads_, compute_, downloads_}) cudaStreamSynchronize(busy);
    }
    for (Slot& slot : slots_) slot.busy = false, slot.deliveries.clear();
    throw;
  }
}

std::int64_t Conveyor::take(std::int64_t bytes) {
  const std::int64_t offset = slot_ * route_.slot_bytes + slot_used_;
  slot_used_ += round_up(bytes, Layout::kAlignment);
  return offset;
}

InputView Conveyor::bring(InputView view, Picks picks) {
  if (cargo_of(view) == 0) return view.slice(first_, count_);
  const std::int64_t bytes = count_ * row_bytes(view);
  const std::int64_t offset = take(bytes);
  const InputView source = picks.empty() ? view.slice(first_, count_) : view;
  const bool as_it_lies = picks.empty() && reachable(source);
  if (!as_it_lies) {
    copy_rows(threads_, packed_like(view, route_.pinned + offset, count_, Memory::host), source,
              picks.empty() ? picks : picks.subspan(first_, count_));
  }
  copy_async(route_.device + offset, as_it_lies ? source.data() : route_.pinned + offset, bytes,
             uploads_);
  order_after(compute_, uploads_, handover_);
  return packed_like(view, route_.device + offset, count_, Memory::device);
}

DeviceRows Conveyor::bring(const detail::Rows& rows, Picks picks) {
  DeviceRows brought = {rows, {}, first_, count_};
  const std::int64_t* device_picks = nullptr;
  for (int p = 0; p < rows.part_count(); ++p) {
    InputView& values = brought.rows.part(p).values;
    if (picks.empty() || values.memory() == Memory::host) {
      values = bring(values, picks);
      continue;
    }
    if (device_picks == nullptr) device_picks = bring(picks);
    brought.picks[p] = device_picks;
  }
  return brought;
}

std::byte* Conveyor::expect(InputView view) {
  const InputView to = view.slice(first_, count_);
  const std::int64_t offset = take(count_ * row_bytes(view));
  slots_[slot_].deliveries.push_back(
      {to, route_.device + offset, reachable(to) ? nullptr : route_.pinned + offset});
  return route_.device + offset;
}

void Conveyor::dispatch(Slot& slot) {
  order_after(downloads_, compute_, handover_);
  for (const Delivery& delivery : slot.deliveries) {
    copy_async(delivery.pinned != nullptr ? delivery.pinned : const_cast<void*>(delivery.to.data()),
               delivery.device, delivery.to.rows() * row_bytes(delivery.to), downloads_);
  }
  check(cudaEventRecord(slot.done.get(), downloads_), "recording an event");
  slot.busy = true;
}

void Conveyor::unload(Slot& slot) {
  if (!slot.busy) return;
  check(cudaEventSynchronize(slot.done.get()), "running queued work");
  for (const auto& [to, device, pinned] : slot.deliveries) {
    if (pinned != nullptr)
      copy_rows(threads_, to, packed_like(to, pinned, to.rows(), Memory::host));
  }
  slot.busy = false;
  slot.deliveries.clear();
}

}  // namespace cpn::gpu

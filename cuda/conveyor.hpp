// Takes a batch through the GPU in chunks, whichever of its views are on the host.
//
// Host rows travel through two slots, each a pinned buffer and its twin on the device. While one
// chunk is computed, the host fills the other slot, and two more streams carry chunks up and down.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "kernels/prepare.hpp"
#include "runtime.hpp"

namespace cpn::gpu {

using Picks = std::span<const std::int64_t>;

/// The bytes of each row that have to travel.
std::int64_t cargo_of(InputView view);
std::int64_t cargo_of(const detail::Rows& rows, Picks picks = {});

template <class T>
MatrixView<T> column_of(std::span<T> values) {
  return {values.data(), std::ssize(values), 1};
}

/// How a batch is cut up, and the memory of its two slots.
struct Route {
  std::int64_t rows;
  int chunk_rows;
  std::int64_t slot_bytes;  ///< 0 if nothing travels, and then nothing waits
  std::byte* device;
  std::byte* pinned;
};

class Conveyor {
 public:
  /// Enough for the alignment of every view of a chunk.
  static constexpr std::int64_t kSlotSlack = 8 * Layout::kAlignment;

  /// @param threads those that may copy on the host
  explicit Conveyor(int threads);

  /// Calls `work()` for each chunk in turn, to queue it on `stream`. If anything travels, all host
  /// outputs have arrived by the end.
  void run(const Route& route, cudaStream_t stream, const std::function<void()>& work);

  // The rest is for `work`. It takes views of the whole batch, and gives the chunk's on the device.

  std::int64_t first() const { return first_; }
  int count() const { return count_; }

  /// @param picks if any, the rows of a host view that make up the batch
  InputView bring(InputView view, Picks picks = {});
  DeviceRows bring(const detail::Rows& rows, Picks picks = {});
  template <class T>
  const T* bring(std::span<const T> values) {
    return static_cast<const T*>(bring(column_of(values)).data());
  }

  /// Where `work` is to write what belongs in `view`.
  template <class T>
  MatrixView<T> send(MatrixView<T> view) {
    if (cargo_of(view) == 0) return view.slice(first_, count_);
    return {reinterpret_cast<T*>(expect(view)), count_, view.cols(), Memory::device};
  }

 private:
  /// A chunk of an output, on its way to the host.
  struct Delivery {
    InputView to;
    std::byte* device;
    std::byte* pinned;  ///< null if `to` can take the copy itself
  };

  struct Slot {
    Event done = make_event();
    bool busy = false;
    std::vector<Delivery> deliveries = {};
  };

  /// Room in the current slot, as an offset into either of the route's buffers.
  std::int64_t take(std::int64_t bytes);
  std::byte* expect(InputView view);
  void dispatch(Slot& slot);
  void unload(Slot& slot);

  int threads_;
  Stream up_ = make_stream();
  Stream down_ = make_stream();
  Event handover_ = make_event();
  std::array<Slot, 2> slots_;

  Route route_ = {};
  cudaStream_t compute_ = nullptr;
  cudaStream_t uploads_ = nullptr;
  cudaStream_t downloads_ = nullptr;
  std::int64_t first_ = 0;
  int count_ = 0;
  int slot_ = 0;
  std::int64_t slot_used_ = 0;
};

}  // namespace cpn::gpu

// What one context has on its GPU: a stream, scratch memory within a budget, and a ledger.
#pragma once

#include <exception>
#include <string>

#include "conveyor.hpp"
#include "cpn/context.hpp"

namespace cpn::gpu {

/// A batch, as far as scratch memory cares.
struct Batch {
  const char* operation;
  std::int64_t rows;
  std::int64_t cargo;  ///< the bytes of each row that travel to or from the host
};

/// All calls need a `DeviceScope` for `device()`.
class Workspace {
 public:
  /// Takes a call's arrays for chunks of that many rows. It runs several times, at first only to
  /// measure; the pointers that it took last are the real ones.
  using LayOut = std::function<void(Layout&, int chunk_rows)>;

  /// If an exception ends its scope, this waits for what has been queued, which may use memory that
  /// is about to go, and forgets the bad rows that the abandoned call had found.
  class Attempt {
   public:
    explicit Attempt(const Workspace& workspace) : workspace_(workspace) {}
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt();

   private:
    const Workspace& workspace_;
    int exceptions_ = std::uncaught_exceptions();
  };

  Workspace(const ContextOptions& options, int device);

  int device() const { return device_; }
  const std::string& device_name() const { return name_; }
  bool has_wgmma() const { return has_wgmma_; }
  const Queue& queue() const { return queue_; }
  cudaStream_t stream() const { return queue_.stream; }
  Ledger* ledger() const { return ledger_.data<Ledger>(); }
  Conveyor& conveyor() { return conveyor_; }
  std::int64_t budget() const { return budget_; }
  /// Whether the context's options name this tuning, or none.
  bool allows(std::string_view tuning) const { return tuning_.empty() || tuning_ == tuning; }
  const std::string& tuning() const { return tuning_; }

  /// As `detail::Backend::room`.
  std::int64_t room() const;
  bool has_room(std::int64_t bytes) const { return bytes == 0 || bytes <= room(); }
  /// As much of `wanted` bytes of scratch as the budget and the GPU's free memory allow.
  std::int64_t scratch_room(std::int64_t wanted);

  /// Whether the budget holds a chunk of one row.
  bool fits(const Batch& batch, const LayOut& lay_out) const;
  /// Lays out the largest chunks that `scratch_room` holds.
  /// @throws InvalidArgument if the budget holds none
  Route plan(const Batch& batch, const LayOut& lay_out);
  /// Calls `work` for each chunk, which `conveyor()` then describes.
  void run(const Route& route, const std::function<void()>& work) {
    conveyor_.run(route, stream(), work);
  }

  /// @throws InvalidArgument unless the view's memory is of the kind that it says, and on this GPU
  void require_reachable(const char* operation, const char* name, InputView view) const;
  void require_reachable(const detail::Rows& rows) const;
  /// @throws InvalidArgument if the stream is being captured, which forbids what the call `needs`
  void require_live_stream(const char* needs) const;

  /// Ends a call that does not wait.
  void leave_queued();
  /// Waits, and refuses the first bad row of the queued calls, or else of this call's `rows`.
  void finish(const detail::Rows& rows = {}, Picks picks = {});
  Statistics statistics();
  void set_stream(cudaStream_t stream);

 private:
  struct Needs {
    std::int64_t slot_bytes;
    std::int64_t slots;
    std::int64_t device;

    std::int64_t pinned() const { return slot_bytes * slots; }
    std::int64_t total() const { return device + pinned(); }
  };

  static Needs needs(const Batch& batch, int chunk_rows, const LayOut& lay_out);
  bool affordable(const Needs& needs) const;
  void reserve(const Needs& needs);
  std::int64_t graph_bytes() const;
  const Ledger& read_ledger();

  int device_;
  std::int64_t budget_;
  std::string tuning_;
  std::string name_;
  bool has_wgmma_ = false;
  Queue queue_;
  Conveyor conveyor_;
  Block ledger_ = Block::on_device(sizeof(Ledger));
  Block host_ledger_ = Block::pinned(sizeof(Ledger));
  Event queued_ = make_event();  ///< the end of the last call that did not wait
  bool has_queued_ = false;

  Block scratch_;
  Block pinned_;
  std::int64_t scratch_limit_ = INT64_MAX;  ///< by the free memory, when that was last looked at
  bool scratch_is_in_graph_ = false;
  /// Outgrown scratch that a captured graph may still use. It stays, and counts against the budget.
  std::vector<Block> graph_scratch_;
};

}  // namespace cpn::gpu

// Training and recall over several processes. cpn/mpi.hpp connects them; this header needs no MPI.
#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "cpn/network.hpp"

namespace cpn {

/// One rank's stretch of some rows or units, which lie in the order of the ranks.
struct Portion {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t total = 0;  ///< on all ranks

  bool holds(std::int64_t index) const { return index >= first && index < first + count; }
};

/// Processes that work on one job, and give the bits that one process would.
///
/// Every call that is not const is collective: all ranks make it, in the same order, from one
/// thread each. If it fails on any rank, it throws the same error on all, and can be tried again.
class CPN_API Ranks {
 public:
  /// This process by itself. Threads may share it.
  static Ranks& alone();

  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// This rank's part of an even split.
  Portion portion(std::int64_t total) const;
  /// Where this rank's `count` rows lie among everyone's.
  Portion locate(std::int64_t count);

  /// A context for this rank. The ranks on a machine take its GPUs in turn, unless `device` names
  /// one, and divide its cores, unless `threads` or OMP_NUM_THREADS is set.
  Context context(ContextOptions options = {});

  /// `Network::train` on the rows of all ranks, by the batch rule. Every rank gets the network.
  ///
  /// The options must be the same everywhere, but for `on_epoch`, with which any rank can end
  /// training. Only rank 0 reads and writes the checkpoint, which resumes on any number of ranks.
  ///
  /// @param x this rank's rows; it may have none, but has the width of the others'
  Network train(Context& context, InputView x, const Targets& y = {},
                const TrainOptions& options = {});

  /// `Network::recall_into` for this rank's rows, by a network that every rank holds. Messages
  /// number the rows of all ranks, from `cue.first_row`.
  void recall_into(Context& context, const Network& network, const Cue& cue, const Results& results,
                   const RecallOptions& options = {});

  /// Runs `work`, which may make collective calls. If it throws on any rank, the others leave it at
  /// their next such call, and all throw the error of the lowest rank that failed.
  void together(const std::function<void()>& work);

  /// @throws InvalidArgument that shows both texts, if a rank's differs from rank 0's
  void require_same(std::string_view what, std::string_view text);

  // The collectives that the calls above are made of. They take any number of bytes.

  void sum(std::span<std::int64_t> values);
  void max(std::span<std::int64_t> values);
  /// Merges everyone's ascending lists of `k` keys, and keeps the lowest `k` of each.
  void keep_lowest(std::span<std::uint64_t> lists, int k);
  /// Gives every rank the bytes of `root`.
  void broadcast(std::vector<std::byte>& bytes, int root = 0);

  enum class To : std::uint8_t { all, first };
  /// Puts everyone's bytes end to end in `all`, which is ignored on ranks that get nothing.
  void gather(std::span<const std::byte> own, std::span<std::byte> all, To to);

  template <class T>
  std::vector<T> gather(const std::vector<T>& own) {
    std::vector<T> all(locate(std::ssize(own)).total);
    gather(std::as_bytes(std::span(own)), std::as_writable_bytes(std::span(all)), To::all);
    return all;
  }

 protected:
  /// @param machine    a number that exactly the ranks on this machine have in common
  /// @param most_bytes the most that one of the calls below is given, if that holds one item
  Ranks(int rank, int size, int machine, int most_bytes);

  enum class Reduction : std::uint8_t { sum, max };
  virtual void reduce_piece(std::int64_t* values, int count, Reduction reduction) = 0;
  /// Reduces by `merge_lists`.
  virtual void merge_piece(std::uint64_t* lists, int count, int k) = 0;
  virtual void broadcast_piece(std::byte* bytes, int count, int root) = 0;
  /// Rank r's `counts[r]` bytes go to `all + offsets[r]`.
  virtual void gather_piece(const std::byte* own, std::byte* all, const int* counts,
                            const int* offsets, To to) = 0;

  static void merge_lists(const std::uint64_t* from, std::uint64_t* into, int count, int k);

 private:
  enum class Call : std::uint8_t;

  void meet(Call call, std::int64_t extent);
  /// Takes this rank out of work that another has left.
  [[noreturn]] void abandon();
  void leave(const std::exception_ptr& error);
  void reduce(std::span<std::int64_t> values, Reduction reduction);
  std::vector<std::int64_t> starts(std::int64_t count);

  int rank_;
  int size_;
  int machine_;
  int most_bytes_;
  int depth_ = 0;  ///< of `together`
  /// Whether the error on its way out only follows from another rank's, however it is reworded.
  bool abandoned_ = false;
};

/// A network whose units are spread over ranks, for one that no machine could hold or search fast
/// enough. It answers with the bits of the whole. Calls that are not const are collective.
class CPN_API ShardedNetwork {
 public:
  /// Numbers everyone's units in the order of the ranks. A rank's network may be empty, but has the
  /// widths, activation, classes and scales of the others. `ranks` must outlive this.
  ShardedNetwork(Ranks& ranks, Network own);

  /// Each rank takes an even share of the units in a model file, and holds no others.
  static ShardedNetwork load(Ranks& ranks, const std::filesystem::path& path);

  /// As `Network::recall_into`, with the same cue and options on every rank. Each rank gets the
  /// results that it asks for, if any. The views are on the host.
  void recall_into(Context& context, const Cue& cue, const Results& results,
                   const RecallOptions& options = {});

  /// As `Network::set_thresholds`, for the units of all ranks.
  void set_thresholds(std::span<const float> thresholds);

  const Portion& units() const { return units_; }
  /// This rank's units, numbered from 0. A rank with none holds one removed unit.
  const Network& own() const { return own_; }

 private:
  Ranks* ranks_;
  Network own_;
  Portion units_;
};

}  // namespace cpn

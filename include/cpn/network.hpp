#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "cpn/context.hpp"
#include "cpn/matrix.hpp"
#include "cpn/options.hpp"
#include "cpn/training.hpp"

namespace cpn {

namespace detail {
struct Model;
}
class ShardedNetwork;

/// [rows, 1] whole numbers on the host, each of which names a class.
struct Labels {
  InputView values;
};

/// What rows are paired with: [rows, outputs] values, `Labels`, or nothing, which pairs each row
/// with itself.
struct Targets {
  Targets() = default;
  template <std::convertible_to<InputView> Values>
  Targets(const Values& y) : values(y) {}
  Targets(Labels y) : values(y.values), labels(true) {}

  InputView values;
  bool labels = false;
};

/// What a recall starts from: `x`, or in a full network `y` or both.
struct Cue {
  InputView x = {};  ///< [rows, inputs]
  InputView y = {};  ///< [rows, outputs]
  /// The number that messages give to the first row, for a caller that works in chunks.
  std::int64_t first_row = 0;
};

/// Where a recall writes. What is left out is not computed.
struct Results {
  MatrixView<std::int32_t> units = {};  ///< [rows, k] best first; -1 where no unit takes the place
  MatrixView<float> scores = {};        ///< [rows, k]; NaN beside unit -1
  MatrixView<float> y = {};             ///< [rows, outputs]; NaN where a row has no winner
  MatrixView<float> x = {};             ///< [rows, inputs], from a full network
};

struct Winners {
  Matrix<std::int32_t> units;  ///< [rows, k]
  Matrix<float> scores;        ///< [rows, k]
};

/// A counterpropagation network: hidden units that compete on their instars and answer with their
/// outstars.
///
/// A network works with any context, and gives the same bits on each. Its weights live on the host;
/// a device gets its own copy at the first recall there. Const calls may run in many threads at
/// once. A call that throws leaves the network as it was.
class CPN_API Network {
 public:
  /// Makes one unit for each pair, without training.
  ///
  /// @param x [units, inputs]; no rows makes an empty network to `add` to, unless y is labels
  /// @throws InvalidArgument for a bad shape, or a bad value with its row and column
  static Network store(Context& context, InputView x, const Targets& y = {},
                       const StoreOptions& options = {});

  /// Learns a codebook of instars from `x`, and each unit's output from `y`.
  /// A unit that ends without having learned an output is removed.
  static Network train(Context& context, InputView x, const Targets& y = {},
                       const TrainOptions& options = {});

  /// @throws FileError if the file is not a whole, unaltered model
  static Network load(const std::filesystem::path& path);
  static Network from_bytes(std::span<const std::byte> bytes);

  Network(const Network&);
  Network(Network&&) noexcept;
  Network& operator=(const Network&);
  Network& operator=(Network&&) noexcept;
  ~Network();

  /// Writes one safetensors file. `path` holds its old content or the whole new one at all times.
  void save(const std::filesystem::path& path) const;
  std::vector<std::byte> to_bytes() const;

  /// Finds each row's `options.k` winners, and blends their outstars.
  ///
  /// Winners come best first, and equal scores go to the lower unit. When every view is in device
  /// memory, the call queues its work on the context's stream and returns; a row with a bad value
  /// then gets unit -1, and the context's next synchronising call throws.
  ///
  /// @throws InvalidArgument for a bad shape or option, with nothing written; or for a bad value,
  ///         with its row and column, after which the results are unspecified
  void recall_into(Context& context, const Cue& cue, const Results& results,
                   const RecallOptions& options = {}) const;

  /// The winners of each row of `x`, on the host.
  Winners winners(Context& context, InputView x, const RecallOptions& options = {}) const;

  /// [rows, outputs] on the host. With k = 1, each row is its winner's outstar, bit for bit.
  Matrix<float> recall(Context& context, InputView x, const RecallOptions& options = {}) const;

  /// [rows, inputs] on the host, recalled from `y` by a full network.
  Matrix<float> recall_reverse(Context& context, InputView y,
                               const RecallOptions& options = {}) const;

  /// For each row, the index in `classes()` of its highest class score (the first among equals), or
  /// -1 if it has no winner.
  std::vector<std::int32_t> classify(Context& context, InputView x,
                                     const RecallOptions& options = {}) const;

  /// Appends a unit for each pair, in amortised time proportional to the pairs' size, and returns
  /// the number of the first. New labels are appended to `classes()`. A map has no room for more.
  std::int32_t add(Context& context, InputView x, const Targets& y = {},
                   Missing missing = Missing::error);

  /// Gives `units` new pairs. A removed unit comes back, with no threshold.
  void replace(Context& context, std::span<const std::int32_t> units, InputView x,
               const Targets& y = {}, Missing missing = Missing::error);

  /// Takes `units` out of the competition. The others keep their numbers.
  void remove(std::span<const std::int32_t> units);

  /// Sets the worst score with which each unit may win a recall from x: the highest under
  /// `euclidean`, otherwise the lowest. NaN is no threshold.
  ///
  /// @param thresholds one for each unit, one for all, or none to clear them
  void set_thresholds(std::span<const float> thresholds);

  /// One step of the mini-batch rule, for streams: each winner moves to the running mean of all the
  /// rows that it has won.
  void partial_fit(Context& context, InputView x, const Targets& y = {},
                   Missing missing = Missing::error);

  std::int64_t units() const;  ///< removed ones included
  std::int64_t live_units() const;
  std::int64_t inputs() const;
  std::int64_t outputs() const;
  Activation activation() const;
  bool full() const;
  float balance() const;
  bool autoassociative() const;
  /// The grid that the units were trained on, which is not `given()` if there was none.
  Map map() const;
  bool removed(std::int32_t unit) const;
  /// One for each unit, with NaN for none.
  std::vector<float> thresholds() const;

  // These views are on the host, and last until the network changes.
  MatrixView<const float> instar() const;           ///< [units, inputs]
  MatrixView<const float> outstar() const;          ///< [units, outputs]
  MatrixView<const float> reverse_instar() const;   ///< [units, outputs]; left out unless full
  MatrixView<const float> reverse_outstar() const;  ///< [units, inputs]; left out unless full
  /// The label of each output; empty unless y was `Labels`.
  std::span<const std::int64_t> classes() const;
  /// How many rows each unit stands for: 1 for a stored pair, and on a map its hits.
  std::span<const std::int64_t> wins() const;

 private:
  friend class ShardedNetwork;
  explicit Network(detail::Model&& model);

  std::unique_ptr<detail::Model> model_;
};

}  // namespace cpn

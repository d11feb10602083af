// A network that speaks in a table's terms: named columns, their own units, and classes as text.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cpn/network.hpp"

namespace cpn {

namespace detail {
struct Fitted;
}

/// What is done to a row before it meets the units.
enum class Scaling : std::uint8_t {
  /// `standard`, but `range` where most columns plainly share one bounded scale, as pixels and
  /// fingerprint bits do. A deviation would there blow up the columns that are seldom set.
  automatic,
  standard,  ///< each column to mean 0 and standard deviation 1
  range,     ///< each column to [0, 1]
  snv,       ///< each row to mean 0 and standard deviation 1, as for spectra
  none,
};

/// What decides the winners in training. A prediction is always from x alone.
enum class WinnersOn : std::uint8_t {
  automatic,  ///< `xy` for classes under `euclidean`, and otherwise `x`
  x,
  xy,  ///< as `TrainOptions::full`
};

/// What a table's columns are called, and what they hold.
struct Schema {
  /// In training, no names stand for V1, V2 and so on.
  std::vector<std::string> inputs = {};
  /// Without targets, a model answers with the inputs. In training, no names stand for Y1 and on.
  std::vector<std::string> targets = {};
  /// The labels of the only target; empty if the targets are numbers.
  std::vector<std::string> classes = {};
  /// For the reading of later tables: the columns that name rows, and the marks of missing cells.
  std::vector<std::string> ids = {};
  std::vector<std::string> missing = {};

  bool operator==(const Schema&) const = default;
};

/// Rows on the host, in the user's units. NaN is a missing cell.
struct Samples {
  InputView x;  ///< [rows, inputs]
  /// [rows, targets]; with classes, [rows, 1] indices into them. May be left out.
  InputView y = {};
  Schema schema = {};
};

struct TableOptions {
  Scaling scaling = Scaling::automatic;
  WinnersOn winners_on = WinnersOn::automatic;
  /// The weight of y under `xy`, in (0, 1). x has the larger say, since it alone will predict.
  float balance = 0.3F;
  /// How predictions are made unless they say otherwise. What is left open is chosen in training.
  std::optional<std::int64_t> k = {};
  Blend blend = Blend::automatic;
  /// The share, in (0, 1], of rows like those of training that are to be in the domain.
  double coverage = 0.95;
};

/// What is left open is as the model has it.
struct PredictOptions {
  std::optional<std::int64_t> k = {};
  Blend blend = Blend::automatic;
  /// The number that messages give to the first row, for a caller that works in chunks.
  std::int64_t first_row = 0;
};

/// One entry for each row. A row with nothing observed has NaN, -1 and false.
struct Predictions {
  /// [rows, outputs]: the targets in the user's units, class scores that sum to 1, or the inputs.
  Matrix<float> outputs;
  /// With classes: the index of the highest score, and the first among equals.
  std::vector<std::int32_t> classes;
  std::vector<std::int32_t> units;  ///< the winner
  /// To the winner, after scaling, and not squared. Missing cells count as the observed ones' mean.
  std::vector<float> distances;
  std::vector<std::uint8_t> in_domain;
};

/// Where predictions can be trusted: near a unit, and with enough of the row observed.
struct Domain {
  float max_distance = 0;
  std::int64_t min_observed = 1;
};

/// A network with its columns' names, their scaling and its domain. See docs/tables.md.
///
/// It never changes, so copies share their memory and threads may share one. It has the same bits,
/// and gives the same bits, on every backend.
class CPN_API TableModel {
 public:
  /// Fits the scaling, trains a network and calibrates the domain. Rows without an input, or
  /// without a target where there are targets, take no part.
  ///
  /// @param training its `missing` and `balance` are ignored, its `full` asks for `WinnersOn::xy`,
  ///                 and its initial weights are in the user's units
  /// @throws InvalidArgument for a bad shape or option, or a bad value with its row and column
  static TableModel train(Context& context, const Samples& samples,
                          const TableOptions& options = {}, const TrainOptions& training = {});

  /// As `train`, with a unit for each row that takes part.
  static TableModel store(Context& context, const Samples& samples,
                          const TableOptions& options = {},
                          Activation activation = Activation::euclidean);

  /// A good `TrainOptions::units` for so many rows: 4 sqrt(rows), but at least 256.
  static std::int64_t usual_units(std::int64_t rows);

  /// @throws FileError if the file is not a whole, unaltered table model
  static TableModel load(const std::filesystem::path& path);
  static TableModel from_bytes(std::span<const std::byte> bytes);
  /// Whether a regular file's header says that it holds one. Nothing more is read or checked.
  static bool is_in(const std::filesystem::path& path);

  /// Writes one safetensors file. `path` holds its old content or the whole new one at all times.
  void save(const std::filesystem::path& path) const;
  std::vector<std::byte> to_bytes() const;

  /// @param x [rows, inputs] on the host, in the user's units and the order of `schema().inputs`.
  ///          A number among `schema().missing` is a missing cell, as NaN is.
  /// @throws InvalidArgument for a bad shape or option, or a bad value with its row and column
  Predictions predict(Context& context, InputView x, const PredictOptions& options = {}) const;

  /// It takes scaled rows. Its output i is class i of the schema.
  const Network& network() const;
  const Schema& schema() const;
  /// The classes, or else the targets, or else the inputs.
  const std::vector<std::string>& output_names() const;
  Scaling scaling() const;  ///< never `automatic`
  std::int64_t k() const;
  Blend blend() const;
  Domain domain() const;

  /// [units, inputs] in the user's units, but as they are under `snv`, which cannot be undone.
  /// A column that training never observed is NaN.
  Matrix<float> instar() const;
  /// [units, outputs] in the user's units.
  Matrix<float> outstar() const;

 private:
  explicit TableModel(detail::Fitted&& fitted);

  std::shared_ptr<const detail::Fitted> fitted_;
};

}  // namespace cpn

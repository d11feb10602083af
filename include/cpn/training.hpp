// The choices of training.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "cpn/map.hpp"
#include "cpn/options.hpp"
#include "cpn/view.hpp"

namespace cpn {

enum class Rule : std::uint8_t {
  batch,      ///< each epoch, every instar moves to the mean of the rows that it won
  minibatch,  ///< after every `batch_size` rows, to the running mean of all that it has won
  online,     ///< after every row, its winner moves a step towards it
};

/// Where the instars start, unless `initial_instar` gives them.
enum class Start : std::uint8_t {
  kmeans_plus_plus,  ///< "kmeans++": rows, each drawn by its squared distance to those before it
  rows,              ///< rows drawn at random
  classes,           ///< the mean of each class, then k-means++ for the units that remain
  unit_vectors,      ///< random vectors of length 1
};

enum class Decay : std::uint8_t {
  constant,      ///< `start` throughout
  linear,        ///< from `start` at the first row to `end` at the last, in equal steps
  exponential,   ///< likewise, in equal ratios
  inverse_wins,  ///< 1 / the unit's wins, which keeps it at the mean of its rows
};

/// A learning rate or a radius over the course of training. Rates lie in (0, 1]; a number is a
/// constant.
struct Schedule {
  constexpr Schedule(double rate) : start(rate), end(rate) {}
  constexpr Schedule(Decay shape, double first = 1, double last = 1)
      : decay(shape), start(first), end(last) {}

  /// From "0.1", "linear:0.5:0.01", "exponential:0.5:0.01" or "inverse_wins".
  CPN_API static Schedule parse(std::string_view text);

  /// The value once the part `done` of training, from 0 to 1, has passed. Not for `inverse_wins`.
  CPN_API double at(double done) const;

  Decay decay = Decay::constant;
  double start;
  double end;
};

/// What an epoch did. Errors are means, over the rows, of squared distances to their winners.
struct Epoch {
  std::int64_t number = 0;        ///< from 1; the online rule's outstar epochs continue the count
  double quantisation_error = 0;  ///< from x to the instar, as it was when it won
  double output_error = 0;        ///< from y to the outstar; NaN while no outstar is learning
  std::int64_t dead_units = 0;    ///< units that won no row
};

/// Returning false ends training, which then returns the network as far as it has come.
using EpochCallback = std::function<bool(const Epoch&)>;

struct TrainOptions {
  /// The most hidden units. A start that draws rows makes no more units than there are rows, and
  /// k-means++ no more than there are distinct rows.
  std::int64_t units = 256;
  Activation activation = Activation::euclidean;
  Rule rule = Rule::batch;
  /// The most passes over the rows. The batch rule stops sooner once no winner changes.
  std::int64_t epochs = 20;
  Start init = Start::kmeans_plus_plus;
  /// [units, inputs] starting instars, which override `units` and `init`.
  /// A full network takes [units, inputs + outputs].
  InputView initial_instar = {};
  /// [units, outputs] starting outstars of the online rule. Without them, an outstar starts at the
  /// y of its first win.
  InputView initial_outstar = {};
  std::uint64_t seed = 0;
  Missing missing = Missing::error;

  /// Whether winners are chosen on x and y together, so that the network also recalls from y.
  bool full = false;
  /// The weight of y, in (0, 1), in a full `euclidean` network's score.
  float balance = 0.5F;

  /// A grid for the units, which overrides `units`. The winner's neighbours then learn with it, on
  /// both layers, by the batch or the online rule.
  Map map = {};
  Neighbourhood neighbourhood = Neighbourhood::gaussian;
  /// In steps between neighbours. If absent, it shrinks from one that spans the map.
  std::optional<Schedule> radius = {};

  /// Online rule: the rate of the instars for x.
  Schedule alpha = {Decay::linear, 0.3, 0.01};
  /// Online rule: the rate of the outstars for y.
  Schedule beta = Decay::inverse_wins;
  /// Online rule, full network: the rate of the instars for y, if not `alpha`.
  std::optional<Schedule> alpha_y = {};
  /// Online rule, full network: the rate of the outstars for x, if not `beta`.
  std::optional<Schedule> beta_x = {};
  /// Online rule: whether outstars learn along with the instars, rather than in `epochs` more
  /// epochs after them.
  bool together = false;
  /// Online rule: a unit sits out while it has won more than this multiple of its even share of
  /// the rows so far. At least 1, or 0 for no conscience.
  double conscience = 0;

  /// Online and mini-batch rules: whether each epoch takes the rows in a new order.
  bool shuffle = true;
  /// Mini-batch rule: rows to a step.
  std::int64_t batch_size = 4096;
  /// Batch and mini-batch rules: whether units that won nothing move to the worst-served rows.
  bool restart_dead = true;

  /// Training stops once an epoch's output error is at most this. 0 turns the test off.
  double tolerance = 0;
  EpochCallback on_epoch = {};

  /// A file to which the state of training is saved, atomically, every `checkpoint_every` epochs.
  std::filesystem::path checkpoint = {};
  std::int64_t checkpoint_every = 1;
  /// Whether to go on from `checkpoint`, if it exists. The data and options must be the same, and
  /// the result has the bits of a run that was never interrupted.
  bool resume = false;
};

}  // namespace cpn

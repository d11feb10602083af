// The differential equations behind the layers. `Network` computes what they settle on.
//
// Each function below returns one layer under a constant stimulus, and `evolve` integrates it. To
// change the stimulus, pass the state on to another system. Constants are positive unless a comment
// says otherwise, and every function throws InvalidArgument for a value or size it cannot take.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "cpn/export.hpp"

namespace cpn::dynamics {

using Vector = std::vector<double>;

/// The equations x_i' = rate(x)_i, for `size` variables.
struct System {
  std::size_t size = 0;
  std::function<Vector(const Vector& state)> rate;
};

/// The state that `state` has become after `duration`.
///
/// Steps adapt so that each adds an error of about 1e-10 of the largest variable at most.
/// @throws InvalidArgument if the state overflows, or a million steps do not reach the end
CPN_API Vector evolve(const System& system, Vector state, double duration);

struct InputConstants {
  double decay = 1;    ///< A
  double ceiling = 1;  ///< B
  double floor = 0;    ///< C, which may be 0; activities stay in [-C, B]
};

/// x_i' = -A x_i + (B - x_i) I_i - (x_i + C) sum of the other I_k.
/// It keeps the pattern of `input`, which is not negative, and discounts its intensity.
CPN_API System input_layer(Vector input, const InputConstants& constants = {});

/// A variable that leaks at `decay` times its value, and is driven at `gain` times its stimulus.
/// With the two equal, it settles on the stimulus.
struct Leak {
  double decay = 1;
  double gain = 1;
};

/// y_j' = -a y_j + b net_j: the outputs of instars with these net inputs.
CPN_API System instar_output(Vector net, const Leak& output = {});

/// w' = -c w + d I y, while y' = -a y + b (w . I). The state is w and then y.
/// Without an input, it forgets.
CPN_API System hebbian_instar(Vector input, const Leak& weights = {}, const Leak& output = {});

/// w' = -c w + d I while w . I > 0. Otherwise the weights stay as they are.
CPN_API System gated_instar(Vector input, const Leak& weights = {});

/// What a competing unit with activity x sends to itself and against the others.
using Signal = std::function<double(double x)>;

/// x, which stores a pattern.
CPN_API Signal linear_signal();
/// x^2, which leaves one winner.
CPN_API Signal quadratic_signal();
/// x^2 / (half^2 + x^2), which quenches weak activities and keeps the rest.
CPN_API Signal sigmoid_signal(double half);

struct CompetitionConstants {
  double decay = 0.1;  ///< A
  double ceiling = 1;  ///< B
};

/// x_i' = -A x_i + (B - x_i)(f(x_i) + net_i) - x_i sum of the other f(x_k) + net_k.
/// `net` is not negative; all zeros removes the input.
CPN_API System competition(Vector net, Signal signal, const CompetitionConstants& constants = {});

struct OutstarConstants {
  double decay = 1;          ///< a
  double training_gain = 1;  ///< b
  double recall_gain = 1;    ///< c
};

/// out_i' = -a out_i + b y_i + c w_i z, where `z` is the hidden unit's activity.
/// An empty `y` is recall, with no training input.
CPN_API System outstar_output(Vector weights, double z, const Vector& y = {},
                              const OutstarConstants& constants = {});

/// w_i' = -d w_i + e y_i z while z > 0. Otherwise the weights stay as they are.
CPN_API System outstar_weights(Vector y, double z, const Leak& weights = {});

}  // namespace cpn::dynamics

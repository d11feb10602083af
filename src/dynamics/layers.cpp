// The layers' equations. All are made of two forms: a leaky variable, and a shunting field.

#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>

#include "cpn/dynamics.hpp"
#include "network/fail.hpp"

namespace cpn::dynamics {
namespace {

using detail::fail;

/// Checks one layer's arguments, and names the layer and the argument that is wrong.
struct Check {
  std::string_view layer;

  void positive(std::string_view name, double value) const {
    if (!(std::isfinite(value) && value > 0)) {
      fail("{}: {} is {}, but must be finite and positive", layer, name, value);
    }
  }

  void not_negative(std::string_view name, double value) const {
    if (!(std::isfinite(value) && value >= 0)) {
      fail("{}: {} is {}, but must be finite and not negative", layer, name, value);
    }
  }

  void finite(std::string_view name, const Vector& values) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!std::isfinite(values[i])) {
        fail("{}: {}[{}] is {}, but must be finite", layer, name, i, values[i]);
      }
    }
  }

  void not_negative(std::string_view name, const Vector& values) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      not_negative(fmt::format("{}[{}]", name, i), values[i]);
    }
  }

  void positive(std::string_view name, const Leak& leak) const {
    positive(fmt::format("{}.decay", name), leak.decay);
    positive(fmt::format("{}.gain", name), leak.gain);
  }
};

/// -decay x_i + gain stimulus_i, for as many of `x` as there are stimuli.
Vector leaky_rate(const Vector& x, Vector stimulus, double decay, double gain) {
  for (std::size_t i = 0; i < stimulus.size(); ++i) stimulus[i] = gain * stimulus[i] - decay * x[i];
  return stimulus;
}

System leaky(Vector stimulus, double decay, double gain) {
  return {stimulus.size(), [stimulus = std::move(stimulus), decay, gain](const Vector& x) {
            return leaky_rate(x, stimulus, decay, gain);
          }};
}

/// Each unit is excited towards the ceiling by its own drive, and inhibited towards the floor by
/// all the others'.
Vector shunting_rate(const Vector& x, Vector drive, const InputConstants& constants) {
  const double total = std::accumulate(drive.begin(), drive.end(), 0.0);
  for (std::size_t i = 0; i < drive.size(); ++i) {
    drive[i] = -constants.decay * x[i] + (constants.ceiling - x[i]) * drive[i] -
               (x[i] + constants.floor) * (total - drive[i]);
  }
  return drive;
}

double net_input(const Vector& input, const Vector& weights) {
  return std::inner_product(input.begin(), input.end(), weights.begin(), 0.0);
}

}  // namespace

System input_layer(Vector input, const InputConstants& constants) {
  const Check check{"input_layer"};
  check.not_negative("input", input);
  check.positive("decay", constants.decay);
  check.positive("ceiling", constants.ceiling);
  check.not_negative("floor", constants.floor);
  return {input.size(), [input = std::move(input), constants](const Vector& x) {
            return shunting_rate(x, input, constants);
          }};
}

System instar_output(Vector net, const Leak& output) {
  const Check check{"instar_output"};
  check.finite("net", net);
  check.positive("output", output);
  return leaky(std::move(net), output.decay, output.gain);
}

System hebbian_instar(Vector input, const Leak& weights, const Leak& output) {
  const Check check{"hebbian_instar"};
  check.finite("input", input);
  check.positive("weights", weights);
  check.positive("output", output);
  return {input.size() + 1, [input = std::move(input), weights, output](const Vector& state) {
            const double y = state.back();
            Vector rate = leaky_rate(state, input, weights.decay, weights.gain * y);
            rate.push_back(output.gain * net_input(input, state) - output.decay * y);
            return rate;
          }};
}

System gated_instar(Vector input, const Leak& weights) {
  const Check check{"gated_instar"};
  check.finite("input", input);
  check.positive("weights", weights);
  return {input.size(), [input = std::move(input), weights](const Vector& w) {
            return net_input(input, w) > 0 ? leaky_rate(w, input, weights.decay, weights.gain)
                                           : Vector(w.size());
          }};
}

Signal linear_signal() {
  return [](double x) { return x; };
}

Signal quadratic_signal() {
  return [](double x) { return x * x; };
}

Signal sigmoid_signal(double half) {
  Check{"sigmoid_signal"}.positive("half", half);
  return [half](double x) { return x * x / (half * half + x * x); };
}

System competition(Vector net, Signal signal, const CompetitionConstants& constants) {
  const Check check{"competition"};
  check.not_negative("net", net);
  check.positive("decay", constants.decay);
  check.positive("ceiling", constants.ceiling);
  if (!signal) fail("competition: the signal is empty; pass one such as quadratic_signal()");
  return {net.size(), [net = std::move(net), f = std::move(signal), constants](const Vector& x) {
            Vector drive = net;
            for (std::size_t i = 0; i < drive.size(); ++i) drive[i] += f(x[i]);
            return shunting_rate(x, std::move(drive), {constants.decay, constants.ceiling});
          }};
}

System outstar_output(Vector weights, double z, const Vector& y,
                      const OutstarConstants& constants) {
  const Check check{"outstar_output"};
  check.finite("weights", weights);
  check.not_negative("z", z);
  check.finite("y", y);
  check.positive("decay", constants.decay);
  check.positive("training_gain", constants.training_gain);
  check.positive("recall_gain", constants.recall_gain);
  if (!y.empty() && y.size() != weights.size()) {
    fail("outstar_output: y has {} values but there are {} weights", y.size(), weights.size());
  }
  Vector drive = std::move(weights);
  for (double& value : drive) value *= constants.recall_gain * z;
  for (std::size_t i = 0; i < y.size(); ++i) drive[i] += constants.training_gain * y[i];
  return leaky(std::move(drive), constants.decay, 1);
}

System outstar_weights(Vector y, double z, const Leak& weights) {
  const Check check{"outstar_weights"};
  check.finite("y", y);
  check.not_negative("z", z);
  check.positive("weights", weights);
  return leaky(std::move(y), z > 0 ? weights.decay : 0, weights.gain * z);
}

}  // namespace cpn::dynamics

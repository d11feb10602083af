// The classical Runge-Kutta method, with steps sized by comparing one step with two half steps.

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpn/dynamics.hpp"
#include "network/fail.hpp"

namespace cpn::dynamics {
namespace {

using detail::fail;

constexpr double kTolerance = 1e-10;
constexpr int kMostSteps = 1'000'000;

Vector rate_of(const System& system, const Vector& state) {
  Vector rate = system.rate(state);
  if (rate.size() != state.size()) {
    fail("evolve: the system gave {} rates for {} variables", rate.size(), state.size());
  }
  return rate;
}

Vector moved(Vector state, const Vector& rate, double time) {
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += time * rate[i];
  return state;
}

Vector runge_kutta(const System& system, Vector state, double step) {
  const Vector k1 = rate_of(system, state);
  const Vector k2 = rate_of(system, moved(state, k1, step / 2));
  const Vector k3 = rate_of(system, moved(state, k2, step / 2));
  const Vector k4 = rate_of(system, moved(state, k3, step));
  for (std::size_t i = 0; i < state.size(); ++i) {
    state[i] += step / 6 * (k1[i] + 2 * (k2[i] + k3[i]) + k4[i]);
  }
  return state;
}

/// The largest difference as a multiple of what is allowed; infinite if either state is not finite.
double disagreement(const Vector& coarse, const Vector& fine) {
  double largest = std::numeric_limits<double>::min() / kTolerance;  // Denormals count as zero.
  double difference = 0;
  for (std::size_t i = 0; i < fine.size(); ++i) {
    if (!std::isfinite(fine[i] - coarse[i])) return std::numeric_limits<double>::infinity();
    largest = std::max(largest, std::abs(fine[i]));
    difference = std::max(difference, std::abs(fine[i] - coarse[i]));
  }
  return difference / (kTolerance * largest);
}

}  // namespace

Vector evolve(const System& system, Vector state, double duration) {
  if (!system.rate) fail("evolve: the system has no rate function");
  if (state.size() != system.size) {
    fail("evolve: the state has {} values but the system has {}", state.size(), system.size);
  }
  if (!(std::isfinite(duration) && duration >= 0)) {
    fail("evolve: the duration is {}, but must be finite and not negative", duration);
  }
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (!std::isfinite(state[i])) fail("evolve: state[{}] is {}, but must be finite", i, state[i]);
  }

  double time = 0;
  double step = duration;
  for (int attempts = 0; time < duration; ++attempts) {
    if (time + step == time) fail("evolve: the state overflows or jumps at time {}", time);
    if (attempts == kMostSteps) {
      fail(
          "evolve: {} steps reached only time {} of {}; the system is fast, so shorten the "
          "duration",
          kMostSteps, time, duration);
    }
    const bool last = step >= duration - time;
    if (last) step = duration - time;
    Vector fine = runge_kutta(system, runge_kutta(system, state, step / 2), step / 2);
    const double error = disagreement(runge_kutta(system, state, step), fine);
    if (error <= 1) {
      state = std::move(fine);
      time = last ? duration : time + step;
    }
    // A step's error grows with its fifth power.
    step *= std::clamp(0.9 * std::pow(error, -0.2), 0.1, 4.0);
  }
  return state;
}

}  // namespace cpn::dynamics

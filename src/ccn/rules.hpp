// What one neuron makes of one cue, and which of two neurons answers. For host and device alike.
#pragma once

#include "rules/arithmetic.hpp"

namespace cpn::ccn {

/// One row of signals, `per_zone` to each zone. A NaN frequency lies in no band.
struct Cue {
  const float* frequencies;
  const float* amplitudes;  ///< null if all are 1
  int zones;
  int per_zone;

  CPN_RULE float frequency(int zone, int signal) const {
    return frequencies[zone * per_zone + signal];
  }
  /// 0 where there is no signal.
  CPN_RULE float amplitude(int zone, int signal) const {
    if (rules::is_nan(frequency(zone, signal))) return 0;
    return amplitudes == nullptr ? 1 : amplitudes[zone * per_zone + signal];
  }
  CPN_RULE float loudest(int zone) const {
    float most = 0;
    for (int signal = 0; signal < per_zone; ++signal) {
      if (amplitude(zone, signal) > most) most = amplitude(zone, signal);
    }
    return most;
  }
  /// The cue that lies `rows` further on.
  CPN_RULE Cue operator+(std::int64_t rows) const {
    const std::int64_t offset = rows * zones * per_zone;
    return {frequencies + offset, amplitudes == nullptr ? nullptr : amplitudes + offset, zones,
            per_zone};
  }
};

/// A `Sensitivity` with a threshold for each zone. Every threshold is above 0.
struct Thresholds {
  float tolerance;
  const float* zone;
  float body;
};

struct Rule {
  bool every_zone;  ///< whether a neuron needs a winner in each zone that gets a signal
  bool by_index;    ///< whether the lowest index answers, whatever its sum
};

CPN_RULE float distance(float frequency, float centre) {
  return fabsf(rules::sub(frequency, centre));
}

/// Competition: the strongest signal that the zone hears, of equals the first, or else -1.
CPN_RULE int zone_winner(const Cue& cue, int zone, float centre, const Thresholds& thresholds) {
  int winner = -1;
  float strongest = 0;
  for (int signal = 0; signal < cue.per_zone; ++signal) {
    const float amplitude = cue.amplitude(zone, signal);
    if (amplitude >= thresholds.zone[zone] && amplitude > strongest &&
        distance(cue.frequency(zone, signal), centre) <= thresholds.tolerance) {
      winner = signal;
      strongest = amplitude;
    }
  }
  return winner;
}

/// Cooperation: the sum of the winning amplitudes in zone order, or 0 if the neuron is not active.
CPN_RULE float activation(const Cue& cue, const float* centres, const Thresholds& thresholds,
                          bool every_zone) {
  float sum = 0;
  for (int zone = 0; zone < cue.zones; ++zone) {
    const int winner = zone_winner(cue, zone, centres[zone], thresholds);
    if (winner >= 0) {
      sum = rules::add(sum, cue.amplitude(zone, winner));
    } else if (every_zone && cue.loudest(zone) > 0) {
      return 0;
    }
  }
  return sum >= thresholds.body ? sum : 0;
}

/// The answer among some active neurons. Tallies join to the same result in any order.
struct Tally {
  std::int32_t neuron = -1;
  std::int32_t ties = 0;
  float sum = 0;

  CPN_RULE void join(const Tally& other, bool by_index) {
    if (other.ties == 0) return;
    if (ties == 0 || (!by_index && other.sum > sum)) {
      *this = other;
    } else if (by_index || other.sum == sum) {
      ties += other.ties;
      if (other.neuron < neuron) *this = {other.neuron, ties, other.sum};
    }
  }
};

}  // namespace cpn::ccn

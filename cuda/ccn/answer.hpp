#pragma once

#include "../kernels/launch.hpp"
#include "ccn/walk.hpp"

namespace cpn::gpu {

/// Everything is on the device. One of `tallies` and `lists` is null.
struct AnswerArgs {
  ccn::BandsView<ccn::ZoneView> bands;
  ccn::Cue cues;
  int rows;
  ccn::Rule rule;
  ccn::Turn* turns;  ///< scratch: [rows, zones]
  ccn::Tally* tallies = nullptr;
  std::int32_t* lists = nullptr;
  std::int64_t* cursors = nullptr;  ///< [rows] where each cue's list starts; moved to its end
};

/// Queues each cue's answer, or its active neurons in no order.
void answer_cues(const Queue& queue, const AnswerArgs& args);

}  // namespace cpn::gpu

// What ranks do when each has rows of its own.
#include <sched.h>

#include <cstdlib>

#include "network/fail.hpp"
#include "network/float_mode.hpp"
#include "network/learn/fingerprint.hpp"
#include "network/threads.hpp"
#include "ranks/backend.hpp"
#include "ranks/same.hpp"

namespace cpn {

using namespace detail;

Context Ranks::context(ContextOptions options) {
  if (size_ == 1) return Context(options);
  struct Place {
    std::int64_t machine;
    cpu_set_t cores;
  };
  std::optional<Context> made;
  together([&] {
    Place own = {machine_, {}};
    ::sched_getaffinity(0, sizeof(own.cores), &own.cores);
    std::vector<Place> places = gather(std::vector{own});
    int local_rank = 0;
    int on_these_cores = 1;
    for (int other = 0; other < size_; ++other) {
      if (other == rank_ || places[other].machine != machine_) continue;
      local_rank += other < rank_ ? 1 : 0;
      cpu_set_t& shared = places[other].cores;
      CPU_AND(&shared, &shared, &own.cores);
      on_these_cores += CPU_COUNT(&shared) > 0 ? 1 : 0;
    }
    if (options.threads == 0 && std::getenv("OMP_NUM_THREADS") == nullptr) {
      options.threads = std::max(default_threads() / on_these_cores, 1);
    }

    const bool any_device = options.device == "auto";
    const int gpus = any_device || options.device == "cuda" ? cuda_device_count() : 0;
    if (gpus > 1) options.device = fmt::format("cuda:{}", local_rank % gpus);
    try {
      made.emplace(options);
    } catch (const DeviceError&) {
      if (!any_device) throw;
      options.device = "auto";
      made.emplace(options);
    }
  });
  return std::move(made).value();
}

Network Ranks::train(Context& context, InputView x, const Targets& y, const TrainOptions& options) {
  if (size_ == 1) return Network::train(context, x, y, options);
  const StandardFloatMode mode;
  std::optional<Network> network;
  together([&] {
    if (options.rule != Rule::batch) {
      fail(
          "train: the {} rule learns from one {} after another, so {} ranks cannot share it; use "
          "rule \"batch\", or one process",
          name_of(options.rule), options.rule == Rule::online ? "row" : "batch", size_);
    }
    require_same("train: the data", fmt::format("x_columns={} y_columns={} labels={}", x.cols(),
                                                y.values.cols(), y.labels));
    require_same("train: the options",
                 fmt::format("{} checkpoint={} resume={} initial_instar={}", fingerprint(options),
                             !options.checkpoint.empty(), options.resume,
                             fingerprint(context.backend(), options.initial_instar)));

    // Measuring an epoch takes every rank, even if only one listens.
    TrainOptions shared = options;
    if (locate(options.on_epoch ? 1 : 0).total > 0) {
      shared.on_epoch = [&](const Epoch& epoch) {
        return locate(options.on_epoch && !options.on_epoch(epoch) ? 1 : 0).total == 0;
      };
    }
    Context on_ranks = Context::over(make_rank_backend(context.backend(), *this));
    network = Network::train(on_ranks, x, y, shared);
  });
  return std::move(network).value();
}

void Ranks::recall_into(Context& context, const Network& network, const Cue& cue,
                        const Results& results, const RecallOptions& options) {
  if (size_ == 1) return network.recall_into(context, cue, results, options);
  together([&] {
    require_same("recall: the network",
                 fmt::format("units={} {}", network.units(), kind_of(network)));
    require_same("recall: the options", fingerprint(options));
    const std::int64_t before = locate((cue.x.given() ? cue.x : cue.y).rows()).first;
    network.recall_into(context, {cue.x, cue.y, cue.first_row + before}, results, options);
    context.synchronize();
  });
}

}  // namespace cpn

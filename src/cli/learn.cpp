// cpn store and cpn train.
#include <fmt/core.h>

#include "cli/files.hpp"
#include "cli/job.hpp"
#include "cli/learning.hpp"
#include "cli/queries.hpp"
#include "cli/signals.hpp"
#include "cli/thresholds.hpp"
#include "cpn/network.hpp"

namespace cpn::cli {
namespace {

/// The steps that storing and training share.
class Learning {
 public:
  Learning(const LearnArguments& arguments, Activation activation, Ranks& ranks = Ranks::alone())
      : bar(arguments.machine.quiet),
        context(ranks.context(arguments.machine.context)),
        arguments_(arguments),
        thresholds_(read_thresholds(arguments.thresholds, activation)),
        x_(read_array(arguments.x)),
        y_(read_if_given(arguments.y)) {
    context.set_progress(bar.callback());
  }

  /// Saves the network that `make(x, y)` returns.
  template <class Make>
  void run(std::string_view verb, Make make) {
    try {
      Network network = make(x_, arguments_.labels ? Targets(Labels{y_}) : Targets(y_));
      bar.clear();
      if (!thresholds_.empty()) network.set_thresholds(thresholds_);
      if (!is_helper()) save(network, verb);
    } catch (const InvalidArgument& error) {
      refuse_with_files(error, {{"x", arguments_.x, x_}, {"y", arguments_.y, y_}});
    }
  }

  ProgressBar bar;
  Context context;

 private:
  void save(const Network& network, std::string_view verb) const {
    const DeferredSignals deferred;
    network.save(arguments_.model);
    if (arguments_.machine.quiet) return;
    tell(fmt::format("{} '{}': units {}, inputs {}, {} {} ({:.2f} s)\n", verb,
                     arguments_.model.string(), network.live_units(), network.inputs(),
                     arguments_.labels ? "classes" : "outputs", network.outputs(),
                     stopwatch_.seconds()));
  }

  const LearnArguments& arguments_;
  Stopwatch stopwatch_;
  std::vector<float> thresholds_;
  Array x_;
  Array y_;
};

void train_on(Ranks& ranks, const TrainArguments& arguments) {
  TrainOptions options = arguments.options;
  const InitialWeights initial(arguments, options);
  Learning learning(arguments, options.activation, ranks);
  if (arguments.report) options.on_epoch = epoch_printer(learning.bar);
  learning.run("trained", [&](InputView x, const Targets& y) {
    std::optional<DeferredSignals> deferred;
    if (!options.checkpoint.empty()) deferred.emplace();
    if (ranks.size() == 1) return Network::train(learning.context, x, y, options);
    check_paired(x, y.values);
    const Portion own = ranks.portion(x.rows());
    Targets own_y = y;
    own_y.values = y.values.slice(own.first, own.count);
    return ranks.train(learning.context, x.slice(own.first, own.count), own_y, options);
  });
}

}  // namespace

void store(const StoreArguments& arguments) {
  refuse_terminal(arguments.model);
  check_files({arguments.x, arguments.y, arguments.thresholds.file}, {arguments.model});
  Learning learning(arguments, arguments.options.activation);
  learning.run("stored", [&](InputView x, const Targets& y) {
    if (x.rows() == 0) throw InvalidArgument("store: x has no rows, so nothing could be recalled");
    return Network::store(learning.context, x, y, arguments.options);
  });
}

void train(const TrainArguments& arguments) {
  if (arguments.split == Split::units) {
    throw InvalidArgument("training splits the rows among ranks; --split units is for recall");
  }
  if (!is_helper()) refuse_terminal(arguments.model);
  check_files(
      {arguments.x, arguments.y, arguments.initial_instar, arguments.initial_outstar},
      {arguments.model, arguments.options.checkpoint, arguments.report ? kStandardOutput : ""});
  Ranks& ranks =
      enlist_ranks({arguments.x, arguments.y, arguments.initial_instar, arguments.initial_outstar});
  ranks.together([&] { train_on(ranks, arguments); });
}

}  // namespace cpn::cli

// cpn store and cpn train.
#include <fmt/core.h>
#include <unistd.h>

#include "cli/files.hpp"
#include "cli/progress.hpp"
#include "cli/signals.hpp"
#include "cli/thresholds.hpp"
#include "cpn/network.hpp"

namespace cpn::cli {
namespace {

/// The steps that storing and training share.
class Learning {
 public:
  Learning(const LearnArguments& arguments, Activation activation)
      : bar(arguments.machine.quiet),
        context(arguments.machine.context),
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
      save(network, verb);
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

void refuse_terminal(const Path& model) {
  if (model == kStandardOutput && ::isatty(STDOUT_FILENO) == 1) {
    throw InvalidArgument("a model is binary and would garble the terminal; give -o a file");
  }
}

EpochCallback epoch_printer(ProgressBar& bar) {
  print("epoch,quantisation_error,output_error,dead_units\n");
  return [&bar](const Epoch& epoch) {
    bar.clear();
    print(fmt::format("{},{},{},{}\n", epoch.number, epoch.quantisation_error, epoch.output_error,
                      epoch.dead_units));
    return true;
  };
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
  TrainOptions options = arguments.options;
  refuse_terminal(arguments.model);
  check_files({arguments.x, arguments.y, arguments.initial_instar, arguments.initial_outstar},
              {arguments.model, options.checkpoint, arguments.report ? kStandardOutput : ""});
  const Array instar = read_if_given(arguments.initial_instar);
  const Array outstar = read_if_given(arguments.initial_outstar);
  if (instar.view().given() && arguments.units_given && instar.rows() != options.units) {
    throw InvalidArgument(fmt::format("--units is {}, but --init has {} rows; leave --units out",
                                      options.units, instar.rows()));
  }
  options.initial_instar = instar;
  options.initial_outstar = outstar;

  Learning learning(arguments, options.activation);
  if (arguments.report) options.on_epoch = epoch_printer(learning.bar);
  learning.run("trained", [&](InputView x, const Targets& y) {
    std::optional<DeferredSignals> deferred;
    if (!options.checkpoint.empty()) deferred.emplace();
    return Network::train(learning.context, x, y, options);
  });
}

}  // namespace cpn::cli

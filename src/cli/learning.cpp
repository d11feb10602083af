#include "cli/learning.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/files.hpp"

namespace cpn::cli {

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

InitialWeights::InitialWeights(const TrainArguments& arguments, TrainOptions& options)
    : instar_(read_if_given(arguments.initial_instar)),
      outstar_(read_if_given(arguments.initial_outstar)) {
  if (instar_.view().given() && arguments.units_given && instar_.rows() != options.units) {
    throw InvalidArgument(fmt::format("--units is {}, but --init has {} rows; leave --units out",
                                      options.units, instar_.rows()));
  }
  options.initial_instar = instar_;
  options.initial_outstar = outstar_;
}

}  // namespace cpn::cli

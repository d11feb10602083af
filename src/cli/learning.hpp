// What learning from arrays and learning from a table share.
#pragma once

#include "cli/progress.hpp"
#include "cpn/io.hpp"

namespace cpn::cli {

/// @throws InvalidArgument if the model would be written to a terminal
void refuse_terminal(const Path& model);

/// Prints the header of --report, and returns what prints its rows.
EpochCallback epoch_printer(ProgressBar& bar);

/// The arrays of --init and --init-outstar.
class InitialWeights {
 public:
  /// Reads them, and lends them to `options` for as long as this lives.
  InitialWeights(const TrainArguments& arguments, TrainOptions& options);

 private:
  Array instar_;
  Array outstar_;
};

}  // namespace cpn::cli

// What the command line can ask for. An empty path is an option that was not given.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "cpn/context.hpp"
#include "cpn/options.hpp"
#include "cpn/training.hpp"

namespace cpn::cli {

using Path = std::filesystem::path;

struct MachineArguments {
  ContextOptions context;
  bool quiet = false;
};

/// What each rank takes, under mpirun or srun.
enum class Split : std::uint8_t { rows, units };
inline constexpr std::array<std::string_view, 2> kSplitNames = {"rows", "units"};

/// At most one is given.
struct ThresholdArguments {
  std::optional<float> score;
  std::optional<double> distance;
  std::optional<double> degrees;
  Path file;
};

/// What `store` and `train` share.
struct LearnArguments {
  Path x;
  Path y;
  bool labels = false;
  Path model;
  ThresholdArguments thresholds;
  MachineArguments machine;
};

struct StoreArguments : LearnArguments {
  StoreOptions options;
};

struct TrainArguments : LearnArguments {
  TrainOptions options;
  Path initial_instar;
  Path initial_outstar;
  bool units_given = false;
  bool report = false;
  Split split = Split::rows;
};

/// What `recall` and `eval` share.
struct QueryArguments {
  Path model;
  RecallOptions options;
  bool reverse = false;
  Split split = Split::rows;
  ThresholdArguments thresholds;
  MachineArguments machine;
};

struct RecallArguments : QueryArguments {
  Path queries;
  Path y;
  Path output;
  Path winners;
  Path scores;
  Path x_output;
  Path y_output;
  bool class_scores = false;
  std::optional<std::int64_t> no_winner;
};

struct EvalArguments : QueryArguments {
  Path x;
  Path y;
  bool labels = false;
  bool json = false;
};

struct InfoArguments {
  Path model;
  bool json = false;
  MachineArguments machine;
};

void store(const StoreArguments& arguments);
void train(const TrainArguments& arguments);
void recall(const RecallArguments& arguments);
void eval(const EvalArguments& arguments);
void info(const InfoArguments& arguments);

}  // namespace cpn::cli

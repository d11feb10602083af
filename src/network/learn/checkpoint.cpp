#include "io/safetensors.hpp"
#include "network/learn/fingerprint.hpp"
#include "network/learn/training.hpp"
#include "ranks/backend.hpp"

namespace cpn::detail {
namespace {

constexpr std::string_view kFormat = "cpn-checkpoint";
constexpr std::string_view kVersion = "2";

std::string outstar_name(std::size_t target) { return target == 0 ? "outstar" : "reverse_outstar"; }

/// The file as rank 0 finds it, so that the others need not see it; nothing if there is none.
std::optional<Safetensors> load_on_all(Ranks& ranks, const std::filesystem::path& path) {
  const auto bytes = std::make_shared<std::vector<std::byte>>();
  std::error_code unknown;
  if (ranks.rank() == 0 && (std::filesystem::exists(path, unknown) || unknown)) {
    Safetensors file = Safetensors::load(path);
    if (ranks.size() == 1) return file;
    *bytes = file.to_bytes();
  }
  ranks.broadcast(*bytes);
  if (bytes->empty()) return std::nullopt;
  return Safetensors::parse({fmt::format("'{}'", path.string()), *bytes, bytes});
}

}  // namespace

Checkpoint::Checkpoint(Training& training) : training_(&training) {
  const TrainOptions& options = training.options;
  if (options.checkpoint.empty()) return;
  options_ = fingerprint(options);
  const InputView y =
      training.targets.empty() ? InputView() : training.targets[0].rows.first.values;
  Backend& backend = training.backend;
  for (const InputView own : {training.rows.first.values, y}) {
    data_ += fingerprint(backend, own, ranks_of(backend)) + " ";
  }
  for (const InputView start : {options.initial_instar, options.initial_outstar}) {
    data_ += fingerprint(backend, start) + " ";
  }
}

bool Checkpoint::resume() {
  Training& training = *training_;
  const std::filesystem::path& path = training.options.checkpoint;
  if (!training.options.resume) return false;
  const std::optional<Safetensors> found = load_on_all(ranks_of(training.backend), path);
  if (!found) return false;
  const Safetensors& file = *found;
  if (file.text("format") != kFormat) file.reject("it is not a checkpoint");
  if (file.text("version") != kVersion) file.reject("it is a checkpoint of another release");
  if (file.text("options") != options_) {
    fail("train: the checkpoint {} was made with other options ({}); resume with the same ones",
         path.string(), file.text("options"));
  }
  if (file.text("data") != data_) {
    fail("train: the checkpoint {} was made from other data; resume with the same x, y and start",
         path.string());
  }

  const std::int64_t units = file.matrix_shape<float>("instar")[0];
  training.wins = file.vector<std::int64_t>("wins", units);
  training.epoch = saved_epoch_ = file.number<std::int64_t>("epoch");
  training.done = file.number<int>("done") != 0;
  if (units < 1 || training.epoch < 0) file.reject("it holds no state of training");
  const auto table = [&](const std::string& name, int dim) {
    Table values(units, dim);
    file.copy(name, values.overwrite());
    return values;
  };
  training.layer = Layer(training.layer.activation(), table("instar", training.rows.dim()));
  for (std::size_t t = 0; t < training.targets.size(); ++t) {
    training.targets[t].outstar = table(outstar_name(t), training.targets[t].rows.dim());
    training.targets[t].lessons = file.vector<std::int64_t>(outstar_name(t) + "_lessons", units);
  }
  return true;
}

void Checkpoint::save() {
  const Training& training = *training_;
  if (training.options.checkpoint.empty() || training.epoch == saved_epoch_) return;
  if (ranks_of(training.backend).rank() != 0) return;
  Safetensors file;
  file.metadata = {{"format", std::string(kFormat)},
                   {"version", std::string(kVersion)},
                   {"options", options_},
                   {"data", data_},
                   {"epoch", std::to_string(training.epoch)},
                   {"done", training.done ? "1" : "0"}};
  file.add("instar", training.layer.view());
  file.add("wins", training.wins);
  for (std::size_t t = 0; t < training.targets.size(); ++t) {
    file.add(outstar_name(t), training.targets[t].outstar.view());
    file.add(outstar_name(t) + "_lessons", training.targets[t].lessons);
  }
  file.save(training.options.checkpoint);
  saved_epoch_ = training.epoch;
}

}  // namespace cpn::detail

#include <xxhash.h>

#include "io/safetensors.hpp"
#include "network/learn/neighbours.hpp"
#include "network/learn/training.hpp"

namespace cpn::detail {
namespace {

constexpr std::string_view kFormat = "cpn-checkpoint";
constexpr std::string_view kVersion = "1";

std::string describe(const Schedule& schedule) {
  return fmt::format("{}:{}:{}", name_of(schedule.decay), schedule.start, schedule.end);
}

/// Every option that bears on the bits, but for the given weights.
std::string describe(const TrainOptions& o) {
  return fmt::format(
      "units={} activation={} rule={} epochs={} init={} seed={} missing={} full={} balance={} "
      "alpha={} beta={} alpha_y={} beta_x={} together={} conscience={} shuffle={} batch_size={} "
      "restart_dead={} tolerance={} map={}x{} topology={} toroidal={} neighbourhood={} radius={}",
      o.units, name_of(o.activation), name_of(o.rule), o.epochs, name_of(o.init), o.seed,
      name_of(o.missing), o.full, o.balance, describe(o.alpha), describe(o.beta),
      describe(o.alpha_y.value_or(o.alpha)), describe(o.beta_x.value_or(o.beta)), o.together,
      o.conscience, o.shuffle, o.batch_size, o.restart_dead, o.tolerance, o.map.width, o.map.height,
      name_of(o.map.topology), o.map.toroidal, name_of(o.neighbourhood), describe(radius_of(o)));
}

/// A hash of the values as float32, so that their type, strides and memory do not matter.
std::string describe(Backend& backend, InputView values) {
  if (!values.given()) return "none";
  const Rows rows = plain_rows("train", "a given start", values, Missing::mask);
  const std::int64_t at_once = std::max((1 << 18) / rows.dim(), 1);
  std::vector<float> buffer;
  XXH64_hash_t hash = 0;
  for (std::int64_t first = 0; first < rows.count(); first += at_once) {
    const std::int64_t count = std::min(at_once, rows.count() - first);
    buffer.resize(count * rows.dim());
    backend.read(rows.slice(first, count), {}, {buffer.data(), count, rows.dim()});
    std::ranges::replace_if(buffer, rules::kIsNan, rules::not_a_number());
    hash = XXH3_64bits_withSeed(buffer.data(), buffer.size() * sizeof(float), hash);
  }
  return fmt::format("{}x{}:{:016x}", rows.count(), rows.dim(), hash);
}

std::string outstar_name(std::size_t target) { return target == 0 ? "outstar" : "reverse_outstar"; }

}  // namespace

Checkpoint::Checkpoint(Training& training) : training_(&training) {
  const TrainOptions& options = training.options;
  if (options.checkpoint.empty()) return;
  options_ = describe(options);
  const InputView y =
      training.targets.empty() ? InputView() : training.targets[0].rows.first.values;
  for (const InputView values :
       {training.rows.first.values, y, options.initial_instar, options.initial_outstar}) {
    data_ += describe(training.backend, values) + " ";
  }
}

bool Checkpoint::resume() {
  Training& training = *training_;
  const std::filesystem::path& path = training.options.checkpoint;
  std::error_code unknown;
  if (!training.options.resume || (!std::filesystem::exists(path, unknown) && !unknown)) {
    return false;
  }
  const Safetensors file = Safetensors::load(path);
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

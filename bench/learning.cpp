// Storing, batch training and an online epoch.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>

#include "case.hpp"
#include "cli/bench/buffer.hpp"
#include "cli/bench/data.hpp"
#include "cpn/network.hpp"
#include "plain_loop.hpp"

namespace cpn::bench {
namespace {

constexpr std::int64_t kBatchEpochs = 10;
constexpr float kOnlineRate = 0.1F;

constexpr Shape kStoreShapes[] = {{1, 65536, 128}, {1, 16384, 768}, {1, 1000000, 128}};
constexpr Shape kBatchShapes[] = {{200000, 1024, 128}, {60000, 1024, 784, Source::fashion}};
constexpr Shape kOnlineShapes[] = {{100000, 1024, 128}, {100000, 4096, 128}};

/// Training rows and their outputs.
struct Pairs {
  Pairs(Context& context, bool resident, const Shape& shape, std::int64_t rows,
        std::int64_t outputs)
      : host_x(draw(shape.source, Split::train, rows, shape.dim)),
        host_y(draw(Source::gaussian, Split::train, rows, outputs)),
        x(context, host_x, resident),
        y(context, host_y, resident) {}

  Matrix<float> host_x;
  Matrix<float> host_y;
  Buffer<const float> x;
  Buffer<const float> y;
};

/// From pairs to the first answer, so that whatever a network prepares lazily is counted.
class StoreJob : public Job {
 public:
  StoreJob(const ContextOptions& options, bool resident, const Shape& shape, std::int64_t outputs)
      : units_(shape.units),
        context_(options),
        pairs_(context_, resident, shape, shape.units, outputs) {}

  void run() override {
    const Network network = Network::store(context_, pairs_.x.view(), pairs_.y.view());
    found_ = network.winners(context_, pairs_.x.view().slice(units_ - 1, 1));
  }

  void verify() override {
    if (found_.units(0, 0) != units_ - 1 || found_.scores(0, 0) != 0) {
      throw std::runtime_error("the last stored row does not find itself");
    }
  }

  Counters work() const override { return {{"rows", static_cast<double>(units_)}}; }
  Counters facts() override { return {}; }

 private:
  std::int64_t units_;
  Context context_;
  Pairs pairs_;
  Winners found_;
};

/// Trains from the first rows as instars: `kBatchEpochs` batch epochs, or one online epoch in which
/// both layers learn.
class TrainJob : public Job {
 public:
  TrainJob(const ContextOptions& options, bool resident, const Shape& shape, std::int64_t outputs,
           Rule rule)
      : shape_(shape),
        rule_(rule),
        context_(options),
        start_(draw(shape.source, Split::train, shape.units, shape.dim)),
        pairs_(context_, resident, shape, shape.rows, outputs) {}

  void run() override { network_ = train(context_, pairs_.x.view(), pairs_.y.view()); }

  /// The reference would take minutes, so a GPU is compared with all the CPU's threads, and those
  /// with one thread's direct search.
  void verify() override {
    Context other(context_.device() == "cpu"
                      ? ContextOptions{.device = "cpu", .threads = 1, .search = Search::direct}
                      : ContextOptions{.device = "cpu"});
    const Network expected = train(other, pairs_.host_x, pairs_.host_y);
    if (Matrix<float>(network_->instar()) != Matrix<float>(expected.instar()) ||
        Matrix<float>(network_->outstar()) != Matrix<float>(expected.outstar())) {
      throw std::runtime_error("the weights differ from those of " + other.description());
    }
  }

  Counters work() const override {
    const auto epochs = static_cast<double>(last_.number);
    return {{"GFLOP", epochs * shape_.operations() / 1e9}, {"rows", epochs * shape_.rows}};
  }

  Counters facts() override {
    return {{"epochs", static_cast<double>(last_.number)}, {"error", last_.quantisation_error}};
  }

 private:
  Network train(Context& context, InputView x, InputView y) {
    TrainOptions options = {.rule = rule_, .epochs = kBatchEpochs, .initial_instar = start_};
    if (rule_ == Rule::online) {
      options.epochs = 1;
      options.alpha = options.beta = kOnlineRate;
      options.together = true;
      options.shuffle = false;
    }
    options.on_epoch = [this](const Epoch& epoch) {
      last_ = epoch;
      return true;
    };
    return Network::train(context, x, y, options);
  }

  Shape shape_;
  Rule rule_;
  Context context_;
  Matrix<float> start_;
  Pairs pairs_;
  std::optional<Network> network_;
  Epoch last_;
};

/// The same online epoch by `plain_online_epoch`.
class PlainLoopJob : public Job {
 public:
  PlainLoopJob(const Shape& shape, std::int64_t outputs)
      : shape_(shape),
        blocks_((shape.units + kBlockUnits - 1) / kBlockUnits),
        x_(draw(shape.source, Split::train, shape.rows, shape.dim)),
        y_(draw(Source::gaussian, Split::train, shape.rows, outputs)),
        instar_(blocks_ * shape.dim) {}

  void run() override {
    for (Lanes& lanes : instar_) std::ranges::fill(lanes.values, kInfinity);
    for (std::int64_t unit = 0; unit < shape_.units; ++unit) {
      Lanes* block = &instar_[unit / kBlockUnits * shape_.dim];
      for (std::int64_t i = 0; i < shape_.dim; ++i) {
        block[i].values[unit % kBlockUnits] = x_(unit, i);
      }
    }
    Matrix<float> outstar(shape_.units, y_.cols());
    error_ = plain_online_epoch({instar_[0].values, outstar.data(), blocks_, shape_.dim, y_.cols()},
                                x_.data(), y_.data(), shape_.rows, kOnlineRate);
  }

  /// Its sums round differently, so a few close calls go the other way and only the errors agree.
  void verify() override {
    TrainJob library({.device = "cpu"}, false, shape_, y_.cols(), Rule::online);
    library.run();
    if (!(std::abs(error_ / library.facts().at("error") - 1) < 0.01)) {
      throw std::runtime_error("the plain loop's error is more than 1% from the library's");
    }
  }

  Counters work() const override {
    return {{"GFLOP", shape_.operations() / 1e9}, {"rows", static_cast<double>(shape_.rows)}};
  }
  Counters facts() override { return {{"epochs", 1}, {"error", error_}}; }

 private:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  /// Aligned, since loads that straddle cache lines would halve the loop's speed.
  struct alignas(64) Lanes {
    float values[kBlockUnits];
  };

  Shape shape_;
  std::int64_t blocks_;
  Matrix<float> x_;
  Matrix<float> y_;
  std::vector<Lanes> instar_;
  double error_ = 0;
};

}  // namespace

void add_learning_cases(std::vector<Case>& cases, const Settings& settings, const Place& place) {
  const ContextOptions options = {.device = place.device, .threads = settings.threads};
  const std::int64_t outputs = settings.outputs;
  const auto add_training = [&](Rule rule, const Shape& shape) {
    cases.push_back({fmt::format("{}/{}/{}", name_of(rule), place.name, shape.name()), [=] {
                       return std::make_unique<TrainJob>(options, place.resident, shape, outputs,
                                                         rule);
                     }});
  };

  for (const Shape& full : kStoreShapes) {
    const Shape shape = full.scaled(settings.scale);
    cases.push_back({fmt::format("store/{}/{}x{}", place.name, shape.units, shape.dim), [=] {
                       return std::make_unique<StoreJob>(options, place.resident, shape, outputs);
                     }});
  }
  for (const Shape& full : kBatchShapes) add_training(Rule::batch, full.scaled(settings.scale));
  for (const Shape& full : kOnlineShapes) {
    const Shape shape = full.scaled(settings.scale);
    add_training(Rule::online, shape);
    if (place.device != "cpu") continue;
    cases.push_back({"online/plain-loop/" + shape.name(),
                     [=] { return std::make_unique<PlainLoopJob>(shape, outputs); }});
  }
}

}  // namespace cpn::bench

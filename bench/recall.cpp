// Recall: float32 rows in; winners, scores and blended outputs out.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <stdexcept>

#include "buffer.hpp"
#include "case.hpp"
#include "cpn/network.hpp"
#include "data.hpp"

namespace cpn::bench {
namespace {

enum class Task : std::uint8_t {
  plain,
  partial,     ///< half of each query is missing
  thresholds,  ///< each unit has its own, near the typical winner's score
};

struct RecallShape {
  Shape shape;
  bool wide = false;  ///< whether it also runs with k = 32
  Task task = Task::plain;
};

constexpr RecallShape kCpuShapes[] = {
    {{2000, 60000, 784, Source::fashion}},
    {{8192, 65536, 128}, true},
    {{200000, 1024, 128}},
    {{4096, 16384, 768}},
    {{100000, 4096, 32}},
    {{400000, 256, 16}},
    {{1, 1000000, 128}},
    {{100000, 12, 1024}},
    {{100000, 65536, 3, Source::uniform}},
    {{8192, 65536, 128, Source::clusters}},
    {{4096, 16384, 128, Source::duplicates}},
    {{4096, 16384, 128, Source::outlier}},
    {{4096, 16384, 128}, false, Task::partial},
    {{4096, 16384, 128}, false, Task::thresholds},
};

constexpr RecallShape kGpuShapes[] = {
    {{1000000, 1024, 128}}, {{16384, 1000000, 128}, true},
    {{65536, 262144, 768}}, {{10000, 60000, 784, Source::fashion}},
    {{4000000, 4096, 16}},  {{1000000, 12, 1024}},
    {{1, 1000000, 128}},    {{65536, 65536, 128, Source::clusters}},
};

Network store(Context& context, const Shape& shape, std::int64_t outputs) {
  return Network::store(
      context, draw(shape.source, Split::train, shape.units, shape.dim),
      draw(Source::gaussian, Split::train, shape.units, std::max<std::int64_t>(outputs, 1)));
}

Matrix<float> queries(const Shape& shape, Task task) {
  Matrix<float> x = draw(shape.source, Split::test, shape.rows, shape.dim);
  if (task == Task::partial) hide_half(x);
  return x;
}

/// Within 5% of the median score of a winner, so that about half of the rows find none.
void limit(Network& network, Context& context, const Matrix<float>& x) {
  Winners found = network.winners(context, x.view().slice(0, std::min<std::int64_t>(x.rows(), 64)));
  std::ranges::sort(found.scores.values());
  const float median = found.scores(found.scores.rows() / 2, 0);
  Matrix<float> thresholds = draw(Source::uniform, Split::train, network.units(), 1);
  for (float& threshold : thresholds.values()) threshold = median * (0.95F + 0.1F * threshold);
  network.set_thresholds(thresholds.values());
}

/// Whether every `step`-th row of `found` has the bits of the next row of `expected`.
template <class T>
bool sample_matches(const Matrix<T>& found, std::int64_t step, const Matrix<T>& expected) {
  for (std::int64_t row = 0; row < expected.rows(); ++row) {
    if (std::memcmp(found.row(row * step), expected.row(row), sizeof(T) * found.cols()) != 0) {
      return false;
    }
  }
  return true;
}

class RecallJob : public Job {
 public:
  RecallJob(const ContextOptions& options, bool resident, const Shape& shape, std::int64_t k,
            Task task, std::int64_t outputs)
      : shape_(shape),
        k_(k),
        missing_(task == Task::partial ? Missing::mask : Missing::error),
        context_(options),
        network_(store(context_, shape, outputs)),
        x_(queries(shape, task), resident),
        units_(Matrix<std::int32_t>(shape.rows, k), resident),
        scores_(Matrix<float>(shape.rows, k), resident),
        y_(Matrix<float>(shape.rows, outputs), resident) {
    if (task == Task::thresholds) limit(network_, context_, x_.fetch());
  }

  void run() override {
    network_.recall_into(context_, {.x = x_.view()},
                         {.units = units_.view(), .scores = scores_.view(), .y = y_.view()},
                         {.k = k_, .missing = missing_});
    context_.synchronize();
    ++runs_;
  }

  /// Compares evenly spaced rows with the reference: as many as it can do in about a second.
  void verify() override {
    const std::int64_t affordable = (std::int64_t{1} << 28) / (shape_.units * shape_.dim);
    const std::int64_t rows = std::min(shape_.rows, std::clamp<std::int64_t>(affordable, 4, 1024));
    const std::int64_t step = shape_.rows / rows;
    const MatrixView<const float> x(x_.fetch().data(), rows, shape_.dim, step * shape_.dim, 1);

    Context reference({.device = "reference"});
    Matrix<std::int32_t> units(rows, k_);
    Matrix<float> scores(rows, k_);
    Matrix<float> y(rows, network_.outputs());
    network_.recall_into(reference, {.x = x}, {.units = units, .scores = scores, .y = y},
                         {.k = k_, .missing = missing_});
    if (!sample_matches(units_.fetch(), step, units) ||
        !sample_matches(scores_.fetch(), step, scores) ||
        (y_.view().given() && !sample_matches(y_.fetch(), step, y))) {
      throw std::runtime_error("the result differs from the reference's");
    }
  }

  Counters work() const override {
    return {{"GFLOP", shape_.gigaflop()}, {"rows", static_cast<double>(shape_.rows)}};
  }

  Counters facts() override {
    const Statistics statistics = context_.statistics();
    const double percent = 100.0 / static_cast<double>(runs_ * shape_.rows);
    return {{"screened%", percent * statistics.screened_rows},
            {"second_pass%", percent * statistics.second_pass_rows},
            {"direct%", percent * statistics.direct_rows},
            {"scratch_MiB", 0x1p-20 * statistics.scratch_bytes}};
  }

 private:
  Shape shape_;
  std::int64_t k_;
  Missing missing_;
  std::int64_t runs_ = 0;
  Context context_;
  Network network_;
  Buffer<float> x_;
  Buffer<std::int32_t> units_;
  Buffer<float> scores_;
  Buffer<float> y_;
};

}  // namespace

void add_recall_cases(std::vector<Case>& cases, const Settings& settings, const Place& place) {
  using Shapes = std::span<const RecallShape>;
  for (const RecallShape& entry : place.device == "cpu" ? Shapes(kCpuShapes) : Shapes(kGpuShapes)) {
    const Shape shape = entry.shape.scaled(settings.scale);
    constexpr const char* kTasks[] = {"", "-partial", "-thresholds"};
    const std::string name = shape.name() + kTasks[static_cast<int>(entry.task)];
    const auto add = [&](std::int64_t k, Search search, const char* suffix) {
      const ContextOptions options = {
          .device = place.device, .threads = settings.threads, .search = search};
      cases.push_back({fmt::format("recall/{}/{}/k{}{}", place.name, name, k, suffix), [=] {
                         return std::make_unique<RecallJob>(options, place.resident, shape, k,
                                                            entry.task, settings.outputs);
                       }});
    };
    for (const std::int64_t k : {1, 3, 32}) {
      if (k == 32 && !entry.wide) continue;
      add(k, Search::automatic, "");
      if (settings.direct) add(k, Search::direct, "/direct");
    }
  }
}

}  // namespace cpn::bench

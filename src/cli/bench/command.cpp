// cpn bench: times recalls, and verifies what it timed.
#include "cli/bench/command.hpp"

#include <fmt/core.h>

#include <fstream>
#include <span>

#include "cli/bench/results.hpp"
#include "cli/bench/workload.hpp"
#include "cli/files.hpp"

namespace cpn::cli {
namespace {

using namespace bench;

constexpr std::size_t kFewestRuns = 3;

bool is_gpu(const Context& context) { return context.device().starts_with("cuda"); }

void check_arguments(const BenchArguments& arguments, const Context& context) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw InvalidArgument(message);
  };
  require(arguments.scale > 0 && arguments.scale <= 1, "--scale must be in (0, 1]");
  require(arguments.seconds >= 0 && arguments.seconds <= 3600, "--seconds must be from 0 to 3600");
  require(arguments.outputs >= 0, "--outputs must not be negative");
  for (const std::int64_t k : arguments.ks) require(k >= 1, "-k must be at least 1");
  require(is_gpu(context) || !arguments.sweep, "--sweep needs a GPU");
  require(is_gpu(context) || arguments.batches != Batches::device, "--batches device needs a GPU");
  require(arguments.output != kStandardOutput, "-o needs a file; --json prints the JSON");
  check_files({}, {arguments.output});
}

std::vector<Problem> choose_problems(const BenchArguments& arguments, const Context& context) {
  using Problems = std::span<const Problem>;
  const Problems standard = is_gpu(context) ? Problems(kGpuProblems) : Problems(kCpuProblems);
  std::vector<Problem> problems;
  if (arguments.shapes.empty()) problems.assign(standard.begin(), standard.end());
  for (const Shape& shape : arguments.shapes) {
    problems.push_back({{shape.rows, shape.units, shape.dim, arguments.source}, arguments.task});
  }
  std::erase_if(problems, [&](const Problem& problem) {
    return problem.name().find(arguments.only) == std::string::npos;
  });
  if (problems.empty()) {
    throw InvalidArgument(
        fmt::format("no case's name holds '{}'; --list names them", arguments.only));
  }
  for (Problem& problem : problems) problem.shape = problem.shape.scaled(arguments.scale);
  return problems;
}

std::vector<std::int64_t> choose_ks(const BenchArguments& arguments, const Problem& problem) {
  if (!arguments.ks.empty()) return arguments.ks;
  std::vector<std::int64_t> ks = {1, 3};
  if (problem.wide) ks.push_back(32);
  std::erase_if(ks, [&](std::int64_t k) { return k > problem.shape.units; });
  return ks;
}

/// The ways to run a problem, as results that are still to be filled in.
std::vector<Result> choose_ways(const BenchArguments& arguments, const Context& context,
                                const Problem& problem, std::int64_t k) {
  const Search search = arguments.machine.context.search;
  std::vector<Result> ways;
  if (arguments.sweep) {
    ways.push_back({problem, k, true, search});
    for (const std::string& name : cuda_tunings()) ways.push_back({problem, k, true, search, name});
    return ways;
  }
  for (const Batches batches : {Batches::device, Batches::host}) {
    if (batches == Batches::device && !is_gpu(context)) continue;
    if (batches != arguments.batches && arguments.batches != Batches::both) continue;
    ways.push_back({problem, k, batches == Batches::device, search});
    if (arguments.direct) ways.push_back({problem, k, batches == Batches::device, Search::direct});
  }
  return ways;
}

std::optional<Peaks> measure_peaks(const Context& context) {
  const std::string description = context.description();
#if CPN_BENCH_CUDA
  if (is_gpu(context)) {
    return measure_gpu_peaks(std::stoi(description.substr(description.find(':') + 1)));
  }
#endif
  for (const std::string& simd : simd_targets()) {
    if (description.starts_with("cpu (" + simd + ",")) {
      return measure_cpu_peaks(simd, context.threads());
    }
  }
  return {};
}

Timing time_runs(RecallJob& job, double seconds) {
  std::vector<double> times;
  for (double total = 0; total < seconds || times.size() < kFewestRuns; total += times.back()) {
    times.push_back(seconds_of([&] { job.run(); }));
  }
  std::ranges::sort(times);
  return {times[times.size() / 2], times.front(), std::ssize(times)};
}

class Runner {
 public:
  Runner(const BenchArguments& arguments, const Context& context)
      : arguments_(arguments),
        context_(context),
        session_{.device = context.description(),
                 .simulated = context.description().find("ptxsim") != std::string::npos,
                 .outputs = arguments.outputs,
                 .seed = arguments.seed} {
    if (timed()) session_.peaks = measure_peaks(context);
    show(table_head(session_));
  }

  /// A failure is recorded, so that the other cases still run.
  void run(const Problem& problem) {
    std::optional<Workload> workload;
    for (const std::int64_t k : choose_ks(arguments_, problem)) {
      std::optional<Sample> sample;
      for (Result& result : choose_ways(arguments_, context_, problem, k)) {
        try {
          if (!workload) workload.emplace(problem, arguments_.outputs, arguments_.seed);
          if (!sample) sample.emplace(*workload, k);
          measure(*workload, *sample, result);
        } catch (const Error& error) {
          result.failure = error.what();
        } catch (const std::bad_alloc&) {
          result.failure = "out of memory";
        }
        record(result);
      }
    }
  }

  void finish() const {
    if (arguments_.sweep && timed()) show(sweep_table(session_));
    if (arguments_.json) print(to_json(session_));
    const auto failed = [](const Result& result) { return !result.failure.empty(); };
    const std::vector<Result>& results = session_.results;
    if (const auto first = std::ranges::find_if(results, failed); first != results.end()) {
      throw Error(fmt::format("{} of {} cases failed; the first, {}: {}",
                              std::ranges::count_if(results, failed), results.size(),
                              first->problem.name(), first->failure));
    }
  }

 private:
  bool timed() const { return !arguments_.check && !session_.simulated; }

  void show(std::string_view text) const {
    if (!arguments_.json) print(text);
  }

  /// The first run warms up. It and the last are verified, and a wrong case reports no time.
  void measure(const Workload& workload, const Sample& sample, Result& result) const {
    ContextOptions options = arguments_.machine.context;
    options.device = context_.device();
    options.search = result.search;
    options.tuning = result.tuning;
    RecallJob job(workload, result.k, options, result.resident);
    try {
      job.run();
    } catch (const InvalidArgument& refusal) {
      if (result.tuning.empty()) throw;
      result.skipped = refusal.what();
      return;
    }
    sample.verify(job.answers());

    std::int64_t runs = 1;
    result.bytes = workload.bytes(result.k);
    const Shape& shape = result.problem.shape;
    if (timed()) {
      const Timing timing = time_runs(job, arguments_.seconds);
      sample.verify(job.answers());
      result.timing = timing;
      runs += timing.runs;
    }
    // The floor knows nothing of the link between host and GPU.
    if (session_.peaks && result.resident == is_gpu(context_)) {
      result.floor = floor_of(*session_.peaks, result.bytes, shape.operations(), shape.scores());
    }
    const Statistics statistics = job.statistics();
    const auto rows = static_cast<double>(runs * shape.rows);
    result.verified_rows = sample.rows();
    result.screened = statistics.screened_rows / rows;
    result.second_pass = statistics.second_pass_rows / rows;
    result.scratch_bytes = statistics.scratch_bytes;
  }

  /// The file is written after each case, so that a run that is cut short leaves its figures.
  void record(const Result& result) {
    session_.results.push_back(result);
    show(table_row(result));
    if (arguments_.output.empty()) return;
    if (!(std::ofstream(arguments_.output) << to_json(session_) << std::flush)) {
      throw FileError(fmt::format("cannot write {}", arguments_.output.string()));
    }
  }

  const BenchArguments& arguments_;
  const Context& context_;
  Session session_;
};

}  // namespace

void benchmark(const BenchArguments& arguments) {
  const Context context(arguments.machine.context);
  check_arguments(arguments, context);
  const std::vector<Problem> problems = choose_problems(arguments, context);
  if (arguments.list) {
    for (const Problem& problem : problems) print(problem.name() + "\n");
    return;
  }
  Runner runner(arguments, context);
  for (const Problem& problem : problems) runner.run(problem);
  runner.finish();
}

}  // namespace cpn::cli

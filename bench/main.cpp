// cpn_bench: times storing and learning with Google Benchmark, and verifies what it timed.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <charconv>
#include <cstdio>
#include <regex>
#include <stdexcept>
#include <string_view>

#include "case.hpp"

namespace cpn::bench {
namespace {

void print_help() {
  std::fputs(R"(cpn_bench [--threads=N] [--scale=S] [--outputs=M] [--check]

  --threads=N  CPU threads (default: all)
  --scale=S    shrink rows and units by S in (0, 1]
  --outputs=M  the width of y (default 8)
  --check      run and verify each case once, without timing it; works on a simulator

Cases are named JOB/PLACE/ROWSxUNITSxDIM, such as batch/cpu/200000x1024x128. JOB is store, batch or
online; `cpn bench` times recall. PLACE is cpu, cuda (batches in device memory) or cuda-host.
Google Benchmark's flags choose the cases and the output:

)",
             stdout);
  benchmark::PrintDefaultHelp();
}

/// Whether `argument` is `flag` and a number, which then goes to `value`.
template <class Number>
bool read_flag(std::string_view argument, std::string_view flag, Number& value) {
  if (!argument.starts_with(flag)) return false;
  const char* end = argument.data() + argument.size();
  const auto [stop, error] = std::from_chars(argument.data() + flag.size(), end, value);
  return error == std::errc() && stop == end;
}

Settings parse_settings(int argc, char** argv) {
  Settings settings;
  for (const std::string_view argument : std::vector<char*>(argv + 1, argv + argc)) {
    if (argument == "--check") {
      settings.check = true;
    } else if (!read_flag(argument, "--threads=", settings.threads) &&
               !read_flag(argument, "--scale=", settings.scale) &&
               !read_flag(argument, "--outputs=", settings.outputs)) {
      throw std::invalid_argument(fmt::format("cannot read '{}'; see --help", argument));
    }
  }
  if (!(settings.scale > 0 && settings.scale <= 1)) {
    throw std::invalid_argument(fmt::format("--scale={} is not in (0, 1]", settings.scale));
  }
  if (settings.outputs < 1) throw std::invalid_argument("--outputs must be at least 1");
  return settings;
}

/// The CPU, and the GPU if there is one whose timings mean something.
std::vector<Place> find_places(const Settings& settings) {
  const Context cpu({.device = "cpu", .threads = settings.threads});
  benchmark::AddCustomContext("cpn", std::string(version()));
  benchmark::AddCustomContext("cpu", cpu.description());
  std::vector<Place> places = {{"cpu", "cpu"}};
  if (cuda_device_count() == 0) return places;

  const std::string gpu = Context({.device = "cuda"}).description();
  if (gpu.find("ptxsim") != std::string::npos && !settings.check) {
    fmt::print(stderr, "{} is simulated, so it is not timed; --check verifies its results\n", gpu);
    return places;
  }
  benchmark::AddCustomContext("gpu", gpu);
  places.push_back({"cuda", "cuda", true});
  places.push_back({"cuda-host", "cuda"});
  return places;
}

/// Holds one job at a time, since Google Benchmark enters a case several times.
class Runner {
 public:
  void time(const Case& selected, benchmark::State& state) {
    try {
      Job& job = warm(selected);
      while (state.KeepRunning()) job.run();
      for (const auto& [name, value] : job.work()) {
        state.counters[name] = {value, benchmark::Counter::kIsIterationInvariantRate};
      }
      for (const auto& [name, value] : job.facts()) state.counters[name] = value;
    } catch (const std::exception& error) {
      failed_ = true;
      state.SkipWithError(error.what());
    }
  }

  void check(const Case& selected) {
    try {
      warm(selected);
      fmt::print("ok      {}\n", selected.name);
    } catch (const std::exception& error) {
      failed_ = true;
      fmt::print("FAILED  {}: {}\n", selected.name, error.what());
    }
    std::fflush(stdout);
  }

  bool failed() const { return failed_; }

 private:
  /// The case's job, which has run once and been verified.
  Job& warm(const Case& selected) {
    if (current_ != &selected) {
      current_ = nullptr;
      job_.reset();  // Two jobs' data may not fit.
      job_ = selected.prepare();
      job_->run();
      job_->verify();
      current_ = &selected;
    }
    return *job_;
  }

  const Case* current_ = nullptr;
  std::unique_ptr<Job> job_;
  bool failed_ = false;
};

int run(const Settings& settings) {
  std::vector<Case> cases;
  for (const Place& place : find_places(settings)) add_learning_cases(cases, settings, place);

  Runner runner;
  if (settings.check) {
    const std::regex filter(benchmark::GetBenchmarkFilter(), std::regex::extended);
    std::erase_if(cases, [&](const Case& each) { return !regex_search(each.name + "/", filter); });
    if (cases.empty()) throw std::invalid_argument("no case matches --benchmark_filter");
    for (const Case& each : cases) runner.check(each);
  } else {
    for (const Case& each : cases) {
      benchmark::RegisterBenchmark(each.name.c_str(),
                                   [&](benchmark::State& state) { runner.time(each, state); })
          ->UseRealTime()
          ->Unit(benchmark::kMillisecond);
    }
    if (benchmark::RunSpecifiedBenchmarks() == 0) return 2;
    benchmark::Shutdown();
  }
  return runner.failed() ? 1 : 0;
}

}  // namespace
}  // namespace cpn::bench

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv, cpn::bench::print_help);
    return cpn::bench::run(cpn::bench::parse_settings(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cpn_bench: %s\n", error.what());
    return 2;
  }
}

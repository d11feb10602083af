// What a benchmark is, apart from how it is timed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cpn/context.hpp"

namespace cpn::bench {

/// What the command line chose.
struct Settings {
  int threads = 0;
  double scale = 1;          ///< shrinks rows and units
  std::int64_t outputs = 8;  ///< the width of y
  bool check = false;        ///< whether to run and verify each case without timing it
};

/// Where a case runs.
struct Place {
  std::string name;       ///< "cpu", "cuda" or "cuda-host"
  std::string device;     ///< "cpu" or "cuda"
  bool resident = false;  ///< whether batches lie in device memory
};

using Counters = std::map<std::string, double>;

/// A piece of work whose data is ready.
class Job {
 public:
  virtual ~Job() = default;

  /// Does the timed work once, and waits for it.
  virtual void run() = 0;
  /// Checks the last run. @throws std::runtime_error if its result is wrong
  virtual void verify() = 0;
  /// What one run gets done, such as rows; reported per second.
  virtual Counters work() const = 0;
  /// Other facts about the runs so far; reported as they are.
  virtual Counters facts() = 0;
};

/// A named job. Its data is made only if it is selected.
struct Case {
  std::string name;
  std::function<std::unique_ptr<Job>()> prepare;
};

void add_learning_cases(std::vector<Case>& cases, const Settings& settings, const Place& place);

}  // namespace cpn::bench

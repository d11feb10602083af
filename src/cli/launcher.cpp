#include "cli/launcher.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <list>

#include "cli/files.hpp"

namespace cpn::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRemedy =
    "give each task its own -o, or have them share the command with --split, which needs a cpn "
    "built with MPI";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The variable that counts the tasks, or null. Slurm's comes last, since mpirun may start its
/// daemons with srun. SLURM_NTASKS will not do: the one process of a batch script has it too.
const char* task_counter() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (!variable(name).empty()) return name;
  }
  return nullptr;
}

/// Whether the launcher itself is the parent, and not a task's script.
bool started_by_launcher() {
  std::ifstream inherited(fmt::format("/proc/{}/environ", ::getppid()));
  const std::string counter = task_counter() + std::string("=");
  for (std::string entry; std::getline(inherited, entry, '\0');) {
    if (entry.starts_with(counter)) return false;
  }
  return true;
}

/// Whether Open MPI's mpirun says that it gave all tasks this process's command line. A wrapper
/// such as numactl may come first, but no shell code, which could take ranks elsewhere.
bool given_to_all(std::span<const char* const> command_line) {
  const std::string launched =
      fmt::format(" {} {}", variable("OMPI_COMMAND"), variable("OMPI_ARGV"));
  const std::string own = fmt::format("{} {}", Path(command_line[0]).filename().string(),
                                      fmt::join(command_line.subspan(1), " "));
  return variable("OMPI_NUM_APP_CTX") == "1" && launched.ends_with(own) &&
         launched.find_first_of(";&|\n") >= launched.size() - own.size();
}

/// What `given_to_all` found, when `launched_together` asked.
bool all_run_this = false;

/// A lock on a file beside an output. The system frees it however the process ends.
class Claim {
 public:
  explicit Claim(const Path& output) {
    const Path target = fs::weakly_canonical(fs::absolute(output));
    path_ = target.parent_path() / fmt::format(".{}.lock", target.filename().string());
    descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    // Where a file system has no locks, the atomic rename still keeps every output whole.
    if (descriptor_ < 0 || ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
      return;
    }
    ::close(descriptor_);
    throw InvalidArgument(fmt::format("another of the {} tasks is writing '{}'; {}",
                                      launched_tasks(), output.string(), kRemedy));
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (descriptor_ < 0) return;
    ::unlink(path_.c_str());
    ::close(descriptor_);
  }

 private:
  Path path_;
  int descriptor_;
};

}  // namespace

int launched_tasks() {
  const char* counter = task_counter();
  return counter != nullptr ? std::max(std::atoi(std::getenv(counter)), 1) : 1;
}

bool launched_together(std::span<const char* const> command_line) {
  if (launched_tasks() == 1 || command_line.empty()) return false;
  const auto is_split = [](std::string_view word) {
    return word == "--split" || word.starts_with("--split=");
  };
  if (std::ranges::any_of(command_line.subspan(1), is_split)) return true;
  all_run_this = given_to_all(command_line);
  return all_run_this && started_by_launcher();
}

void claim_output(const Path& output) {
  if (launched_tasks() == 1) return;
  std::error_code absent;
  if (output == kStandardOutput) {
    if (fs::is_regular_file(output, absent) || !(all_run_this || started_by_launcher())) return;
    throw InvalidArgument(fmt::format("the results of {} tasks would mix on standard output; {}",
                                      launched_tasks(), kRemedy));
  }
  static std::list<Claim> claims;
  if (!fs::is_other(output, absent)) claims.emplace_back(output);
}

}  // namespace cpn::cli

#include "cli/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "cli/cli.hpp"
#include "cli/files.hpp"

namespace cpn::cli {
namespace {

/// What rank 0 announces in place of an exit status, to call the others in.
constexpr std::int64_t kJoin = 256;

struct Job {
  Ranks& ranks;
  const std::function<void()>& rest;
  bool enlisted = false;
  std::string held_back = {};

  /// Gives every rank the word of rank 0, which may be long in coming.
  std::int64_t announce(std::int64_t word) {
    rest();
    ranks.max({&word, 1});
    return word;
  }
};

Job* job = nullptr;

/// Catches a copy on a machine's own disk that is not the same file, without reading all of it.
void require_same_file(Ranks& ranks, const Path& path) {
  constexpr std::int64_t kBlocks = 64;
  constexpr std::int64_t kBlockBytes = 4096;
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw FileError(
        fmt::format("cannot read '{}': {}", path.string(), std::generic_category().message(errno)));
  }
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path));
  const std::int64_t block = std::min(kBlockBytes, size);
  std::string sample(kBlocks * block, '\0');
  for (std::int64_t b = 0; b < kBlocks; ++b) {
    file.seekg((size - block) * b / (kBlocks - 1)).read(sample.data() + b * block, block);
  }
  ranks.require_same(fmt::format("the file '{}'", path.string()),
                     fmt::format("size={} hash={:x}", size, std::hash<std::string>()(sample)));
}

int lead(Job& own, std::span<const char* const> command_line) {
  const int status = run(std::ssize(command_line), command_line.data());
  if (!own.enlisted) own.announce(status);
  return status;
}

int help(Job& own, std::span<const char* const> command_line) {
  if (const std::int64_t word = own.announce(0); word != kJoin) return static_cast<int>(word);
  const int status = run(std::ssize(command_line), command_line.data());
  if (own.enlisted) return status;
  // The others are waiting in `enlist_ranks`.
  std::string_view why = own.held_back;
  why = why.substr(0, why.find('\n'));
  if (why.starts_with("cpn: ")) why.remove_prefix(5);
  own.ranks.together([&] { throw Error(std::string(why)); });
  return kFailed;
}

}  // namespace

int run_on_ranks(Ranks& ranks, const std::function<void()>& rest,
                 std::span<const char* const> command_line) {
  Job own = {ranks, rest};
  job = &own;
  int status = kFailed;
  try {
    ranks.require_same("the command line",
                       fmt::format("{}", fmt::join(command_line.subspan(1), " ")));
    status = ranks.rank() == 0 ? lead(own, command_line) : help(own, command_line);
  } catch (const std::exception& error) {
    tell(fmt::format("cpn: {}\n", error.what()));
  }
  job = nullptr;
  return status;
}

Ranks& enlist_ranks(std::initializer_list<Path> inputs) {
  if (job == nullptr) return Ranks::alone();
  const auto only_one_can_read = [](const Path& path) {
    std::error_code absent;
    return !path.empty() && (path == kStandardInput || !is_regular_file(path, absent));
  };
  if (!is_helper()) {
    if (std::ranges::any_of(inputs, only_one_can_read)) return Ranks::alone();
    job->announce(kJoin);
  }
  job->enlisted = true;
  job->ranks.together([&] {
    for (const Path& path : inputs) {
      if (!path.empty()) require_same_file(job->ranks, path);
    }
  });
  return job->ranks;
}

bool in_job() { return job != nullptr; }
bool is_helper() { return job != nullptr && job->ranks.rank() > 0; }
void hold_back(std::string_view text) { job->held_back += text; }

}  // namespace cpn::cli

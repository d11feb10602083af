#include "cli/files.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/job.hpp"
#include "cli/launcher.hpp"

namespace cpn::cli {
namespace {

namespace fs = std::filesystem;

bool overwrites(const Path& output, const Path& input) {
  std::error_code absent;
  return fs::is_regular_file(input, absent) && fs::equivalent(output, input, absent);
}

bool collide(const Path& one, const Path& other) {
  if (one.empty() || other.empty() || one == "/dev/null") return false;
  std::error_code unresolved;
  const Path resolved = fs::weakly_canonical(fs::absolute(one), unresolved);
  return one == other || overwrites(one, other) ||
         (!unresolved && resolved == fs::weakly_canonical(fs::absolute(other), unresolved));
}

}  // namespace

void check_files(std::initializer_list<Path> inputs, std::initializer_list<Path> outputs) {
  if (is_helper()) return;
  for (const Path& output : outputs) {
    if (output.empty()) continue;
    for (const Path& input : inputs) {
      if (!overwrites(output, input)) continue;
      throw InvalidArgument(
          fmt::format("writing '{}' would overwrite the input '{}'; choose another name",
                      output.string(), input.string()));
    }
    for (const Path& earlier : std::span(outputs.begin(), &output)) {
      if (!collide(output, earlier)) continue;
      throw InvalidArgument(
          fmt::format("two outputs would go to '{}'; give each its own file", output.string()));
    }
    check_writable(output);
    if (!in_job()) claim_output(output);
  }
}

Array read_if_given(const Path& path) { return path.empty() ? Array() : read_array(path); }

ArrayFormat format_of(const Path& path) {
  if (path.extension() == ".npy") return ArrayFormat::npy;
  if (path.extension() == ".csv" || !path.has_extension()) return ArrayFormat::csv;
  throw InvalidArgument(
      fmt::format("cannot tell which format to give '{}'; end it in .npy or .csv", path.string()));
}

void print(std::string_view text) {
  if (is_helper()) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw FileError(fmt::format("cannot write '{}': {}", kStandardOutput,
                                std::generic_category().message(errno)));
  }
}

void tell(std::string_view text) {
  if (is_helper()) return hold_back(text);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void refuse_with_files(const InvalidArgument& error, std::initializer_list<Named> files) {
  std::string message = error.what();
  for (const auto& [name, path, array] : files) {
    if (path.empty()) continue;
    message += fmt::format("\n  {} is '{}', of shape [{}, {}]", name, path.string(), array.rows(),
                           array.cols());
  }
  throw InvalidArgument(message);
}

}  // namespace cpn::cli

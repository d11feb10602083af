// The files that a command line names.
#pragma once

#include <initializer_list>
#include <string_view>

#include "cli/commands.hpp"
#include "cpn/io.hpp"

namespace cpn::cli {

/// What "-" stands for.
inline constexpr const char* kStandardInput = "/dev/stdin";
inline constexpr const char* kStandardOutput = "/dev/stdout";

/// Refuses, before any work, an output that is an input or another output, or cannot be written,
/// or is being written by another task of a launcher. Empty paths are skipped.
void check_files(std::initializer_list<Path> inputs, std::initializer_list<Path> outputs);

/// An empty path gives an array that is left out.
Array read_if_given(const Path& path);

/// By the file's suffix; CSV where it has none.
ArrayFormat format_of(const Path& path);

// Of the ranks that share a command, only the first prints and tells.

/// Writes to standard output at once. @throws FileError
void print(std::string_view text);

/// Writes to standard error, whose failures have nowhere to go.
void tell(std::string_view text);

/// Adds to a refusal of the library's which file each name stands for, and its shape.
struct Named {
  std::string_view name;
  const Path& path;
  const Array& array;
};
[[noreturn]] void refuse_with_files(const InvalidArgument& error,
                                    std::initializer_list<Named> files);

}  // namespace cpn::cli

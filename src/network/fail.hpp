#pragma once

#include <fmt/core.h>

#include <string>

#include "cpn/error.hpp"

namespace cpn::detail {

/// `fmt::vformat`, compiled once rather than in every file that can fail.
std::string format_message(fmt::string_view format, fmt::format_args args);

/// Throws `Kind` with a formatted message: the operation, what it got, what it needs, a way out.
template <class Kind = InvalidArgument, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(format_message(format, fmt::make_format_args(args...)));
}

}  // namespace cpn::detail

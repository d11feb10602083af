#pragma once

#include <fmt/core.h>

#include "cpn/error.hpp"

namespace cpn::detail {

/// Throws `Kind` with a formatted message: the operation, what it got, what it needs, a way out.
template <class Kind = InvalidArgument, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cpn::detail

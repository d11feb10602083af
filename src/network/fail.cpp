#include "network/fail.hpp"

namespace cpn::detail {

std::string format_message(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

}  // namespace cpn::detail

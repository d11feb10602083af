// Device memory and streams as a user of the library would have them.
#pragma once

#include "cpn/network.hpp"
#include "device_matrix.hpp"
#include "support/checks.hpp"
#include "support/data.hpp"

namespace cpn::test {

inline Context cuda_context(ContextOptions options = {}) {
  options.device = "cuda";
  return Context(options);
}

inline Context& reference() {
  static Context context({.device = "reference"});
  return context;
}

}  // namespace cpn::test

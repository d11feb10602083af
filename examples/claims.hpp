// Lets an example double as a test.
#pragma once

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

/// Ends the example with an error unless `holds`.
inline void claim(bool holds, const std::string& statement) {
  if (!holds) throw std::logic_error("expected that " + statement);
}

/// Runs an example, and returns its exit status.
inline int run(void (*example)()) {
  try {
    example();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

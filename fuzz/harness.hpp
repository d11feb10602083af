// A reader may refuse any input with a FileError. Every other exception, and a broken promise, is a
// finding.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "cpn/error.hpp"

namespace cpn::fuzz {

inline void require(bool kept, const char* promise) {
  if (!kept) throw std::logic_error(promise);
}

/// A file in memory that holds these bytes until the next call, to be read once.
inline std::filesystem::path file_of(const void* data, std::size_t size) {
  static const int descriptor = memfd_create("input", 0);
  require(ftruncate(descriptor, 0) == 0 &&
              pwrite(descriptor, data, size, 0) == static_cast<ssize_t>(size) &&
              lseek(descriptor, 0, SEEK_SET) == 0,
          "the input can be written");
  return "/dev/fd/" + std::to_string(descriptor);
}

}  // namespace cpn::fuzz

// The bytes of array files, and of gzip files.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "files.hpp"
#include "support/temp_folder.hpp"

namespace cpn::test {

using namespace std::string_literals;

template <class T>
std::string bytes_of(std::initializer_list<T> values, bool big_endian = false) {
  std::string bytes;
  for (const T& value : values) {
    std::string one(reinterpret_cast<const char*>(&value), sizeof(T));
    if (big_endian) std::ranges::reverse(one);
    bytes += one;
  }
  return bytes;
}

/// With no padding, so that the values fall at any alignment.
inline std::string npy_with(const std::string& dict, const std::string& values, char version = 1) {
  const auto length = static_cast<std::uint32_t>(dict.size());
  return "\x93NUMPY"s + version + '\0' + bytes_of({length}).substr(0, version == 1 ? 2 : 4) + dict +
         values;
}

inline std::string npy(const std::string& descr, const std::string& shape,
                       const std::string& values, bool fortran = false) {
  return npy_with("{'descr': '" + descr + "', 'fortran_order': " + (fortran ? "True" : "False") +
                      ", 'shape': " + shape + ", }\n",
                  values);
}

inline std::string gzip(const std::string& content) {
  const TempFolder folder;
  gzFile file = gzopen((folder / "packed").c_str(), "wb");
  gzwrite(file, content.data(), content.size());
  gzclose(file);
  return content_of(folder / "packed");
}

}  // namespace cpn::test

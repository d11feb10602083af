// What the library throws. It never aborts and never prints.
#pragma once

#include <stdexcept>

#include "cpn/export.hpp"

namespace cpn {

/// The base of every error below. Running out of host memory is `std::bad_alloc`.
class CPN_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, value or option that the call cannot take.
class CPN_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A file that cannot be read or written, or that does not hold what it should.
class CPN_API FileError : public Error {
 public:
  using Error::Error;
};

/// A GPU that is absent, out of memory or failing.
class CPN_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// The context's progress callback returned false.
class CPN_API Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace cpn

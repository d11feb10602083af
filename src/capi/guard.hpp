// What every function of the C API shares: exceptions as statuses, and the context's handle.
#pragma once

#include <array>
#include <cstring>

#include "capi/convert.hpp"

struct cpn_context {
  cpn::Context context;
  std::string description = context.description();
};

namespace cpn::capi {

/// Of fixed size, so that reporting a lack of memory needs none.
inline thread_local std::array<char, 2048> last_error;

inline cpn_status failed(cpn_status status, const char* text) noexcept {
  std::strncpy(last_error.data(), text, last_error.size() - 1);
  return status;
}

template <class Call>
cpn_status guarded(const Call& call) {
  try {
    call();
    return CPN_OK;
  } catch (const InvalidArgument& error) {
    return failed(CPN_INVALID_ARGUMENT, error.what());
  } catch (const FileError& error) {
    return failed(CPN_FILE_ERROR, error.what());
  } catch (const DeviceError& error) {
    return failed(CPN_DEVICE_ERROR, error.what());
  } catch (const Cancelled& error) {
    return failed(CPN_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return failed(CPN_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return failed(CPN_OTHER_ERROR, error.what());
  }
}

/// Sets `*handle` to a new handle for `make()`, or to null.
template <class Handle, class Make>
cpn_status create(Handle** handle, const char* name, const Make& make) {
  return guarded([&] {
    required(handle, name) = nullptr;
    *handle = new Handle{make()};
  });
}

inline Context& unwrap(cpn_context* context) { return required(context, "context").context; }

}  // namespace cpn::capi

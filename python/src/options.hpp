// Python's arguments as the library's options. A wrong type raises a TypeError that names it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include "cpn/options.hpp"
#include "cpn/training.hpp"

namespace cpn::python {

[[noreturn]] void refuse_argument(nanobind::handle value, const char* name, const char* expected);

/// `value` as a flag, a number, a string or the name of a choice.
template <class T>
T argument(nanobind::handle value, const char* name) {
  if constexpr (std::is_enum_v<T>) {
    return parse<T>(argument<std::string_view>(value, name));
  } else if constexpr (std::is_same_v<T, bool>) {
    if (nanobind::isinstance<nanobind::str>(value)) refuse_argument(value, name, "True or False");
    return static_cast<bool>(nanobind::bool_(value));
  } else {
    T result;
    const bool truncates = std::is_integral_v<T> && PyIndex_Check(value.ptr()) == 0;
    if (!truncates && nanobind::try_cast(value, result)) return result;
    refuse_argument(value, name,
                    std::is_unsigned_v<T>         ? "a whole number from 0 to 2**64 - 1"
                    : std::is_integral_v<T>       ? "a whole number"
                    : std::is_floating_point_v<T> ? "a number"
                                                  : "a string");
  }
}

StoreOptions store_options(const nanobind::dict& given);

/// All but the initial weights. `on_epoch` refers to its entry in `given`, and takes the GIL.
TrainOptions train_options(const nanobind::dict& given);

/// The fields of Python's `Map`, or None.
nanobind::object describe(const Map& map);

}  // namespace cpn::python

// Arrays that come through DLPack, as the library's views.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "cpn/view.hpp"

namespace cpn::python {

namespace nb = nanobind;

/// Anyone's array, kept alive while this is. None is an argument that is left out.
using Borrowed = nb::ndarray<nb::ro>;

/// @throws TypeError or InvalidArgument unless it is a real [rows, cols] array on a CPU or CUDA GPU
InputView rows_of(const Borrowed& array, const char* name);

/// As `rows_of`, but an array of one dimension is a column.
InputView rows_or_column_of(const Borrowed& array, const char* name);

/// Returns a producer's capsule, if its DLPack version has the layout that nanobind assumes.
nb::object check_capsule(nb::object capsule);

template <class Values>
nb::object copy_to_numpy(const Values& values) {
  using T = typename Values::value_type;
  return nb::ndarray<nb::numpy, const T>(values.data(), {values.size()}).cast(nb::rv_policy::copy);
}

/// A new array that is yet to be filled.
template <class T>
struct Blank {
  nb::object array;
  MatrixView<T> view;
};

/// A [rows, cols] array from `allocate`, or from NumPy if that is None.
///
/// @param allocate takes a shape and a NumPy dtype; returns the array and a DLPack export of it
template <class T>
Blank<T> make_blank(std::int64_t rows, std::int64_t cols, nb::handle allocate = nb::none());

}  // namespace cpn::python

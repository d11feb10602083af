#include "arrays.hpp"

#include <optional>

#include "network/fail.hpp"

namespace cpn::python {
namespace {

using detail::fail;

std::optional<DType> translate(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  struct Entry {
    Code code;
    DType dtype;
  };
  static constexpr Entry kEntries[] = {
      {Code::Float, DType::float32},   {Code::Float, DType::float64}, {Code::Float, DType::float16},
      {Code::Bfloat, DType::bfloat16}, {Code::Int, DType::int8},      {Code::Int, DType::int16},
      {Code::Int, DType::int32},       {Code::Int, DType::int64},     {Code::UInt, DType::uint8},
      {Code::UInt, DType::uint16},     {Code::UInt, DType::uint32},   {Code::UInt, DType::uint64},
      {Code::Bool, DType::uint8}};
  for (const Entry& entry : kEntries) {
    if (Code{dtype.code} == entry.code && dtype.bits == 8 * size_of(entry.dtype) &&
        dtype.lanes == 1) {
      return entry.dtype;
    }
  }
  return std::nullopt;
}

Memory memory_of(const Borrowed& array, const char* name) {
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return Memory::host;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return Memory::device;
    default:
      fail("{} is on a device of DLPack type {}; move it to the CPU or a CUDA GPU", name,
           array.device_type());
  }
}

InputView view_of(const Borrowed& array, const char* name) {
  const std::optional<DType> dtype = translate(array.dtype());
  if (!dtype) {
    throw nb::type_error(fmt::format("{} has DLPack type code {} with {} bits, which is not a real "
                                     "type that cpn reads; convert it to float32",
                                     name, array.dtype().code, array.dtype().bits)
                             .c_str());
  }
  if (reinterpret_cast<std::uintptr_t>(array.data()) % size_of(*dtype) != 0 && array.size() > 0) {
    fail("{} is not aligned to the size of its elements; pass a copy of it", name);
  }
  const bool column = array.ndim() == 1;
  return {array.data(),          *dtype,
          array.shape_ptr()[0],  column ? 1 : array.shape_ptr()[1],
          array.stride(0),       column ? 1 : array.stride(1),
          memory_of(array, name)};
}

/// Holds a NumPy attribute for good, since Python may be gone before static destructors run.
nb::handle from_numpy(const char* name) {
  return nb::getattr(nb::module_::import_("numpy"), name).release();
}

void* data_of(nb::handle array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  void* data = buffer.buf;
  PyBuffer_Release(&buffer);
  return data;
}

}  // namespace

InputView rows_of(const Borrowed& array, const char* name) {
  if (!array.is_valid()) return {};
  if (array.ndim() == 1) {
    fail(
        "{0} has 1 dimension but must be [rows, columns]; pass {0}[None, :] for one row, or "
        "{0}[:, None] for one column",
        name);
  }
  if (array.ndim() != 2) {
    fail(
        "{0} has {1} dimensions but must be [rows, columns]; {0}.reshape(rows, -1) flattens each "
        "row",
        name, array.ndim());
  }
  return view_of(array, name);
}

InputView rows_or_column_of(const Borrowed& array, const char* name) {
  return array.is_valid() && array.ndim() == 1 ? view_of(array, name) : rows_of(array, name);
}

nb::object check_capsule(nb::object capsule) {
  constexpr const char* kVersioned = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), kVersioned) == 0) return capsule;
  const auto major = *static_cast<std::uint32_t*>(PyCapsule_GetPointer(capsule.ptr(), kVersioned));
  if (major != 1) fail("an array came as DLPack {}.x, but cpn asked for 1.x", major);
  return capsule;
}

template <class T>
Blank<T> make_blank(std::int64_t rows, std::int64_t cols, nb::handle allocate) {
  // Constant-initialised and set under the GIL: a guarded static could deadlock against it.
  static nb::handle empty;
  static nb::handle dtype;
  if (!dtype.is_valid()) {
    empty = from_numpy("empty");
    dtype = from_numpy("dtype")(std::is_integral_v<T> ? "int32" : "float32").release();
  }
  const nb::tuple shape = nb::make_tuple(rows, cols);
  if (allocate.is_none()) {
    nb::object array = empty(shape, dtype);
    T* data = static_cast<T*>(data_of(array));
    return {std::move(array), {data, rows, cols}};
  }
  const nb::object pair = allocate(shape, dtype);
  const auto exported = nb::cast<nb::ndarray<T, nb::ndim<2>, nb::c_contig>>(pair[1], false);
  return {pair[0], {exported.data(), rows, cols, memory_of(Borrowed(exported), "the result")}};
}

template Blank<float> make_blank(std::int64_t, std::int64_t, nb::handle);
template Blank<std::int32_t> make_blank(std::int64_t, std::int64_t, nb::handle);

}  // namespace cpn::python

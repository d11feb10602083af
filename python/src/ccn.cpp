// The CCN memories, which only python/cpn/ccn.py calls.
#include "ccn.hpp"

#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "context_pool.hpp"
#include "cpn/ccn.hpp"
#include "options.hpp"
#include "shared_network.hpp"

namespace cpn::python {
namespace {

using namespace nb::literals;
using ccn::Field;
using ccn::Match;
using ccn::NeuronMemory;
using ccn::RecordMemory;
using Numbers = nb::ndarray<const std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
nb::object to_numpy(const std::vector<T>& values) {
  return nb::ndarray<nb::numpy, T>(const_cast<T*>(values.data()), {values.size()})
      .cast(nb::rv_policy::copy);
}

nb::object to_python(const Matrix<float>& values) {
  const Blank<float> blank = make_blank<float>(values.rows(), values.cols());
  std::ranges::copy(values.values(), blank.view.data());
  return blank.array;
}
nb::object to_python(const ccn::Stored& stored) {
  return nb::make_tuple(to_numpy(stored.neurons), to_numpy(stored.added));
}
nb::object to_python(const ccn::Matches& matches) {
  return nb::make_tuple(to_numpy(matches.neurons), to_numpy(matches.ties), to_numpy(matches.sums));
}
nb::object to_python(const ccn::Active& active) {
  return nb::make_tuple(to_numpy(active.offsets), to_numpy(active.neurons));
}

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

/// Other languages can store bytes that are not UTF-8. In Python they are lone surrogates.
constexpr const char* kStrayBytes = "surrogateescape";

nb::object decoded(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), kStrayBytes));
}

/// A tuple of strings for each row, or None.
nb::list to_python(const Matrix<Field>& records) {
  nb::list rows;
  for (std::int64_t row = 0; row < records.rows(); ++row) {
    const nb::object record = records(row, 0) ? checked(PyTuple_New(records.cols())) : nb::none();
    for (std::int64_t zone = 0; zone < records.cols() && !record.is_none(); ++zone) {
      nb::object field = decoded(records(row, zone).value_or(""));
      PyTuple_SET_ITEM(record.ptr(), zone, field.release().ptr());
    }
    rows.append(record);
  }
  return rows;
}

/// Views of the strings in rows of Python's, which it keeps alive.
class Rows {
 public:
  Rows(nb::handle rows, std::int64_t zones) : rows_(checked(PySequence_List(rows.ptr()))) {
    fields_ = Matrix<Field>(PyList_GET_SIZE(rows_.ptr()), zones);
    for (std::int64_t row = 0; row < fields_.rows(); ++row) {
      PyObject* given = PyList_GET_ITEM(rows_.ptr(), row);
      if (PySequence_Check(given) == 0 || PyUnicode_Check(given) || PyBytes_Check(given)) {
        refuse_argument(given, fmt::format("row {}", row).c_str(), "a tuple of fields");
      }
      // A tuple cannot drop its strings while the GIL is released.
      PyObject* tuple = checked(PySequence_Tuple(given)).release().ptr();
      PyList_SetItem(rows_.ptr(), row, tuple);
      if (PyTuple_GET_SIZE(tuple) != zones) {
        detail::fail("row {} has {} fields, but the memory has {} zones", row,
                     PyTuple_GET_SIZE(tuple), zones);
      }
      for (std::int64_t zone = 0; zone < zones; ++zone) {
        fields_(row, zone) = field_of(PyTuple_GET_ITEM(tuple, zone), row, zone);
      }
    }
  }

  operator ccn::Fields() const { return fields_; }

 private:
  Field field_of(PyObject* value, std::int64_t row, std::int64_t zone) {
    if (value == Py_None) return {};
    if (!PyUnicode_Check(value)) {
      refuse_argument(value, fmt::format("field {} of row {}", zone, row).c_str(), "a string");
    }
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(value, &size);
    if (text != nullptr) return std::string_view(text, size);
    PyErr_Clear();
    const nb::object& bytes =
        escaped_.emplace_back(checked(PyUnicode_AsEncodedString(value, "utf-8", kStrayBytes)));
    return std::string_view(PyBytes_AsString(bytes.ptr()), PyBytes_Size(bytes.ptr()));
  }

  nb::object rows_;
  std::vector<nb::object> escaped_;  ///< the bytes of strings that have lone surrogates
  Matrix<Field> fields_;
};

/// Signals, and the arrays that they view.
struct Signals {
  Signals(const Borrowed& frequency, const Borrowed& amplitude, std::int64_t per_zone)
      : arrays{frequency, amplitude},
        signals{rows_of(frequency, "frequency"), rows_of(amplitude, "amplitude"), per_zone} {}

  std::array<Borrowed, 2> arrays;
  ccn::Signals signals;
};

ccn::Signals cues_of(const NeuronMemory& /*memory*/, nb::handle given) {
  return nb::cast<const Signals&>(given).signals;
}
Rows cues_of(const RecordMemory& memory, nb::handle given) {
  return {given, memory.options().zones};
}

/// Runs `call(memory, context, cues, match)` without the GIL.
template <class Memory, class Call>
auto ask(const Memory& memory, ContextPool& pool, nb::handle given, nb::handle match, Call call) {
  const auto cues = cues_of(memory, given);
  const auto rule = argument<Match>(match, "match");
  std::invoke_result_t<Call, const Memory&, Context&, decltype(cues), Match> result;
  pool.run(0, [&](Context& context) { result = std::invoke(call, memory, context, cues, rule); });
  return result;
}

template <class Memory, auto kMember>
nb::object query(const Shared<Memory>& self, ContextPool& pool, nb::handle cues, nb::handle match) {
  const auto memory = self.snapshot();
  return to_python(ask(*memory, pool, cues, match, kMember));
}

template <class Memory, auto kMember>
nb::object rows_for(const Shared<Memory>& self, const Numbers& neurons) {
  const auto memory = self.snapshot();
  return to_python((*memory.*kMember)({neurons.data(), neurons.size()}));
}

template <class Memory>
nb::class_<Shared<Memory>> bind_memory(nb::module_& module, const char* name) {
  using Self = Shared<Memory>;
  nb::class_<Self> memory(module, name);
  bind_files(memory);
  memory.def("find", query<Memory, &Memory::find>, "pool"_a, "cues"_a.none(), "match"_a.none())
      .def("active", query<Memory, &Memory::active>, "pool"_a, "cues"_a.none(), "match"_a.none())
      .def("trained_neurons",
           [](const Self& self) { return to_numpy(self.snapshot()->trained_neurons()); })
      .def("zones", [](const Self& self) { return self.snapshot()->options().zones; })
      .def("neurons", [](const Self& self) { return self.snapshot()->options().neurons; })
      .def("size", [](const Self& self) { return self.snapshot()->size(); })
      .def("nbytes", [](const Self& self) { return self.snapshot()->bytes(); });
  return memory;
}

/// @param given a tolerance, zone thresholds and a body threshold; None keeps the default
void take(const nb::tuple& given, ccn::Sensitivity& sensitivity) {
  if (!given[0].is_none()) sensitivity.tolerance = argument<float>(given[0], "a tolerance");
  if (!given[1].is_none()) sensitivity.zone_thresholds = nb::cast<std::vector<float>>(given[1]);
  if (!given[2].is_none()) sensitivity.body_threshold = argument<float>(given[2], "a threshold");
}

void bind_neurons(nb::module_& module) {
  using Self = Shared<NeuronMemory>;
  nb::class_<Signals>(module, "Signals")
      .def(nb::init<const Borrowed&, const Borrowed&, std::int64_t>(), "frequency"_a,
           "amplitude"_a.none(), "per_zone"_a);
  const auto make = [](const nb::dict& given, const Borrowed& centres) {
    ccn::NeuronOptions options = {
        .zones = argument<std::int64_t>(given["zones"], "zones"),
        .neurons = argument<std::int64_t>(given["neurons"], "neurons"),
        .centres = rows_of(centres, "centres"),
        .learners = argument<ccn::Learners>(given["learners"], "learners"),
        .outputs = argument<std::int64_t>(given["outputs"], "outputs")};
    take(nb::tuple(given["free"]), options.free);
    take(nb::tuple(given["trained"]), options.trained);
    return Self(NeuronMemory(options));
  };
  const auto store = [](Self& self, ContextPool& pool, const Signals& rows, const Borrowed& y) {
    const InputView outputs = rows_or_column_of(y, "outputs");
    ContextPool::Lease lease(pool);
    return to_python(self.change([&](NeuronMemory& memory) {
      return memory.store(lease.context(), rows.signals, outputs);
    }));
  };
  bind_memory<NeuronMemory>(module, "NeuronMemory")
      .def_static("make", make, "options"_a, "centres"_a.none())
      .def("store", store, "pool"_a, "rows"_a, "outputs"_a.none())
      .def("recall", query<NeuronMemory, &NeuronMemory::recall>, "pool"_a, "cues"_a,
           "match"_a.none())
      .def("centres", rows_for<NeuronMemory, &NeuronMemory::centres>)
      .def("outputs", rows_for<NeuronMemory, &NeuronMemory::outputs>)
      .def("remove", [](Self& self, const Numbers& neurons) {
        self.change([&](NeuronMemory& memory) { memory.remove({neurons.data(), neurons.size()}); });
      });
}

/// @param ambiguous makes what stands for a record that others tied with
nb::list recall_records(const Shared<RecordMemory>& self, ContextPool& pool, nb::handle cues,
                        nb::handle match, nb::handle ambiguous) {
  const auto memory = self.snapshot();
  const ccn::Matches matches = ask(*memory, pool, cues, match, &RecordMemory::find);
  nb::list records = to_python(memory->records(matches.neurons));
  for (std::size_t row = 0; row < matches.ties.size(); ++row) {
    if (matches.ties[row] > 1) records[row] = ambiguous(records[row], matches.ties[row]);
  }
  return records;
}

void bind_records(nb::module_& module) {
  using Self = Shared<RecordMemory>;
  const auto make = [](const nb::dict& given) {
    ccn::RecordOptions options = {.zones = argument<std::int64_t>(given["zones"], "zones"),
                                  .neurons = argument<std::int64_t>(given["neurons"], "neurons"),
                                  .tolerance = argument<float>(given["tolerance"], "tolerance")};
    for (const nb::handle name : given["names"]) {
      options.names.emplace_back(argument<std::string_view>(name, "a zone's name"));
    }
    return Self(RecordMemory(options));
  };
  const auto read = [](const Self& self, nb::handle records) {
    const std::int64_t zones = self.snapshot()->options().zones;
    return Rows(records, zones);
  };
  const auto store = [=](Self& self, ContextPool& pool, nb::handle records) {
    const Rows rows = read(self, records);
    ContextPool::Lease lease(pool);
    return to_python(
        self.change([&](RecordMemory& memory) { return memory.store(lease.context(), rows); }));
  };
  const auto remove = [=](Self& self, nb::handle records) {
    const Rows rows = read(self, records);
    return to_numpy(self.change([&](RecordMemory& memory) { return memory.remove(rows); }));
  };
  const auto names = [](const Self& self) {
    const auto memory = self.snapshot();
    nb::list all;
    for (const std::string& name : memory->options().names) all.append(decoded(name));
    return all;
  };
  bind_memory<RecordMemory>(module, "RecordMemory")
      .def_static("make", make)
      .def("store", store, "pool"_a, "records"_a.none())
      .def("remove", remove, "records"_a.none())
      .def("recall", recall_records, "pool"_a, "cues"_a.none(), "match"_a.none(), "ambiguous"_a)
      .def("records", rows_for<RecordMemory, &RecordMemory::records>)
      .def("names", names)
      .def("symbols", [](const Self& self) { return self.snapshot()->symbols(); });
}

}  // namespace

void bind_ccn(nb::module_& module) {
  bind_neurons(module);
  bind_records(module);
}

}  // namespace cpn::python

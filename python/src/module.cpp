// cpn._core, which only the package calls. python/cpn/_core.pyi gives its signatures.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "ccn.hpp"
#include "cli/cli.hpp"
#include "context_pool.hpp"
#include "cpn/cpn.hpp"
#include "network/backend.hpp"
#include "options.hpp"
#include "shared_network.hpp"
#include "table.hpp"

namespace cpn::python {
namespace {

using namespace nb::literals;
using Stream = std::uintptr_t;

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const Vector<T>& values) {
  return {values.data(), values.size()};
}

/// A capsule that holds `value` for an array that views it.
template <class T>
nb::capsule owner_of(T value) {
  return {new T(std::move(value)), [](void* held) noexcept { delete static_cast<T*>(held); }};
}

/// x and y, as `store`, `train` and the changes take them.
struct Pairs {
  Pairs(const Borrowed& x_array, const Borrowed& y_array, bool labels, Stream queue)
      : arrays{x_array, y_array},
        x(rows_of(x_array, "x")),
        y(rows_or_column_of(y_array, "y")),
        stream(queue) {
    y.labels = labels;
  }

  std::array<Borrowed, 2> arrays;
  InputView x;
  Targets y;
  Stream stream;
};

SharedNetwork store(ContextPool& pool, const Pairs& pairs, const nb::dict& given) {
  const StoreOptions options = store_options(given);
  std::optional<Network> network;
  pool.run(pairs.stream,
           [&](Context& context) { network = Network::store(context, pairs.x, pairs.y, options); });
  return SharedNetwork(std::move(*network));
}

SharedNetwork train(ContextPool& pool, const Pairs& pairs, const Borrowed& instar,
                    const Borrowed& outstar, const nb::dict& given) {
  TrainOptions options = train_options(given);
  options.initial_instar = rows_of(instar, "init");
  options.initial_outstar = rows_or_column_of(outstar, "init_outstar");
  std::optional<Network> network;
  pool.run(pairs.stream,
           [&](Context& context) { network = Network::train(context, pairs.x, pairs.y, options); });
  return SharedNetwork(std::move(*network));
}

/// The bits of `wanted`; `_network.py` has the same.
enum Wanted : int { kUnits = 1, kScores = 2, kY = 4, kX = 8 };

RecallOptions recall_options(nb::handle k, nb::handle blend, nb::handle missing) {
  return {.k = argument<std::int64_t>(k, "k"),
          .blend = argument<Blend>(blend, "blend"),
          .missing = argument<Missing>(missing, "missing")};
}

/// The wanted results in the order of `Results`, uninitialised until the library writes them.
nb::list recall(const SharedNetwork& self, ContextPool& pool, const Borrowed& x, const Borrowed& y,
                int wanted, nb::handle k, nb::handle blend, nb::handle missing, Stream stream,
                nb::handle allocate) {
  const RecallOptions options = recall_options(k, blend, missing);
  const Cue cue = {.x = rows_of(x, "x"), .y = rows_or_column_of(y, "y")};
  const std::shared_ptr<const Network> network = self.snapshot();
  const std::int64_t rows = cue.x.given() ? cue.x.rows() : cue.y.rows();
  // A k out of range must reach the library, which refuses it, and not the allocator.
  const std::int64_t places = std::clamp<std::int64_t>(options.k, 0, network->units());

  nb::list arrays;
  const auto make = [&]<class T>(Wanted result, std::int64_t cols, MatrixView<T>& view) {
    if ((wanted & result) == 0) return;
    const Blank<T> blank = make_blank<T>(rows, cols, allocate);
    arrays.append(blank.array);
    view = blank.view;
  };
  Results results;
  make(kUnits, places, results.units);
  make(kScores, places, results.scores);
  make(kY, network->outputs(), results.y);
  make(kX, network->inputs(), results.x);
  pool.run(stream, [&](Context& context) { network->recall_into(context, cue, results, options); });
  return arrays;
}

nb::object classify(const SharedNetwork& self, ContextPool& pool, const Borrowed& x, nb::handle k,
                    nb::handle blend, nb::handle missing, Stream stream) {
  const RecallOptions options = recall_options(k, blend, missing);
  const InputView rows = rows_of(x, "x");
  const std::shared_ptr<const Network> network = self.snapshot();
  std::vector<std::int32_t> found;
  pool.run(stream, [&](Context& context) { found = network->classify(context, rows, options); });
  return copy_to_numpy(found);
}

/// Runs `edit(Network&, Context&, Missing)` as a change to the network.
template <class Edit>
void change(SharedNetwork& self, ContextPool& pool, const Pairs& pairs, nb::handle missing,
            const Edit& edit) {
  const auto policy = argument<Missing>(missing, "missing");
  ContextPool::Lease lease(pool);
  self.change([&](Network& network) {
    lease.run(pairs.stream, [&](Context& context) { edit(network, context, policy); });
  });
}

std::int32_t add(SharedNetwork& self, ContextPool& pool, const Pairs& pairs, nb::handle missing) {
  std::int32_t first = 0;
  change(self, pool, pairs, missing, [&](Network& network, Context& context, Missing policy) {
    first = network.add(context, pairs.x, pairs.y, policy);
  });
  return first;
}

void replace(SharedNetwork& self, ContextPool& pool, const Vector<std::int32_t>& units,
             const Pairs& pairs, nb::handle missing) {
  change(self, pool, pairs, missing, [&](Network& network, Context& context, Missing policy) {
    network.replace(context, span_of(units), pairs.x, pairs.y, policy);
  });
}

void partial_fit(SharedNetwork& self, ContextPool& pool, const Pairs& pairs, nb::handle missing) {
  change(self, pool, pairs, missing, [&](Network& network, Context& context, Missing policy) {
    network.partial_fit(context, pairs.x, pairs.y, policy);
  });
}

/// A read-only view of the weights as they are now, or None.
template <MatrixView<const float> (Network::*kWeights)() const>
nb::object weights(const SharedNetwork& self) {
  const std::shared_ptr<const Network> network = self.snapshot();
  const MatrixView<const float> view = ((*network).*kWeights)();
  if (!view.given()) return nb::none();
  return nb::ndarray<nb::numpy, const float>(
             view.data(), {std::size_t(view.rows()), std::size_t(view.cols())}, owner_of(network),
             {view.row_stride(), view.col_stride()})
      .cast();
}

template <auto kMember>
auto get(const SharedNetwork& self) {
  return ((*self.snapshot()).*kMember)();
}

template <auto kMember>
nb::object get_array(const SharedNetwork& self) {
  const std::shared_ptr<const Network> network = self.snapshot();
  return copy_to_numpy(((*network).*kMember)());
}

nb::object removed(const SharedNetwork& self) {
  const std::shared_ptr<const Network> network = self.snapshot();
  std::vector<std::uint8_t> flags(network->units());
  for (std::int32_t unit = 0; unit < network->units(); ++unit) flags[unit] = network->removed(unit);
  return copy_to_numpy(flags).attr("view")("bool");
}

void bind_network(nb::module_& module) {
  nb::class_<Pairs>(module, "Pairs")
      .def(nb::init<const Borrowed&, const Borrowed&, bool, Stream>(), "x"_a, "y"_a.none(),
           "labels"_a, "stream"_a);

  nb::class_<SharedNetwork> network(module, "Network");
  network.def_static("store", store)
      .def_static("train", train, "pool"_a, "pairs"_a, "instar"_a.none(), "outstar"_a.none(),
                  "options"_a)
      .def("recall", recall, "pool"_a, "x"_a.none(), "y"_a.none(), "wanted"_a, "k"_a.none(),
           "blend"_a.none(), "missing"_a.none(), "stream"_a, "allocate"_a.none())
      .def("classify", classify, "pool"_a, "x"_a, "k"_a.none(), "blend"_a.none(),
           "missing"_a.none(), "stream"_a)
      .def("add", add)
      .def("replace", replace)
      .def("partial_fit", partial_fit)
      .def("remove",
           [](SharedNetwork& self, const Vector<std::int32_t>& units) {
             self.change([&](Network& changed) { changed.remove(span_of(units)); });
           })
      .def("set_thresholds",
           [](SharedNetwork& self, const Vector<float>& thresholds) {
             self.change([&](Network& changed) { changed.set_thresholds(span_of(thresholds)); });
           })
      .def("units", get<&Network::units>)
      .def("live_units", get<&Network::live_units>)
      .def("inputs", get<&Network::inputs>)
      .def("outputs", get<&Network::outputs>)
      .def("full", get<&Network::full>)
      .def("balance", get<&Network::balance>)
      .def("autoassociative", get<&Network::autoassociative>)
      .def("map", [](const SharedNetwork& self) { return describe(self.snapshot()->map()); })
      .def("activation",
           [](const SharedNetwork& self) { return name_of(self.snapshot()->activation()); })
      .def("labelled",
           [](const SharedNetwork& self) { return !self.snapshot()->classes().empty(); })
      .def("instar", weights<&Network::instar>)
      .def("outstar", weights<&Network::outstar>)
      .def("reverse_instar", weights<&Network::reverse_instar>)
      .def("reverse_outstar", weights<&Network::reverse_outstar>)
      .def("thresholds", get_array<&Network::thresholds>)
      .def("classes", get_array<&Network::classes>)
      .def("wins", get_array<&Network::wins>)
      .def("removed", removed);
  bind_files(network);
}

/// Memory on the pool's GPU, for the results of a framework that has no allocator to offer.
nb::object empty_on_gpu(ContextPool& pool, int gpu, std::size_t rows, std::size_t cols,
                        bool whole) {
  std::shared_ptr<void> memory;
  const auto bytes = static_cast<std::int64_t>(std::max<std::size_t>(rows * cols, 1) * 4);
  pool.run(0, [&](Context& context) { memory = context.backend().allocate(bytes); });
  return nb::ndarray<nb::array_api>(memory.get(), {rows, cols}, owner_of(memory), {},
                                    whole ? nb::dtype<std::int32_t>() : nb::dtype<float>(),
                                    nb::device::cuda::value, gpu)
      .cast();
}

template <auto kMember>
auto ask(ContextPool& pool) {
  return (ContextPool::Lease(pool).context().*kMember)();
}

void bind_pool(nb::module_& module) {
  const auto make = [](ContextPool* self, nb::handle device, nb::handle threads,
                       nb::handle memory_budget, bool queues) {
    ContextOptions options = {.device = std::string(argument<std::string_view>(device, "device"))};
    if (!threads.is_none()) options.threads = argument<int>(threads, "threads");
    if (!memory_budget.is_none()) {
      options.memory_budget = argument<std::int64_t>(memory_budget, "memory_budget");
    }
    new (self) ContextPool(std::move(options), queues);
  };
  nb::class_<ContextPool>(module, "Pool")
      .def("__init__", make, "device"_a.none(), "threads"_a.none(), "memory_budget"_a.none(),
           "queues"_a)
      .def("device", ask<&Context::device>)
      .def("description", ask<&Context::description>)
      .def("threads", ask<&Context::threads>)
      .def("synchronize", &ContextPool::synchronize)
      .def("empty_on_gpu", empty_on_gpu);
}

void raise(const char* kind, const Error& error) {
  const nb::object text = nb::steal(PyUnicode_DecodeFSDefault(error.what()));
  PyErr_SetObject(nb::module_::import_("cpn._errors").attr(kind).ptr(), text.ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidArgument& error) {
    raise("InvalidArgument", error);
  } catch (const FileError& error) {
    raise("FileError", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const Error& error) {
    if (PyErr_Occurred() == nullptr) raise("Error", error);  // Else a signal handler's stands.
  }
}

int run_command(const std::vector<nb::bytes>& words) {
  std::vector<const char*> argv(words.size());
  std::ranges::transform(words, argv.begin(), &nb::bytes::c_str);
  return without_gil([&] { return cli::run(static_cast<int>(argv.size()), argv.data()); });
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  bind_pool(module);
  bind_network(module);
  bind_table(module);
  bind_ccn(module);
  module.def("version", version)
      .def("check_capsule", check_capsule)
      .def("simd_targets", simd_targets)
      .def("cuda_device_count", cuda_device_count)
      .def("threshold_for_distance", threshold_for_distance)
      .def("threshold_for_angle", threshold_for_angle)
      .def("run_command", run_command);
}

}  // namespace
}  // namespace cpn::python

NB_MODULE(_core, module) { cpn::python::bind(module); }  // NOLINT(performance-*)

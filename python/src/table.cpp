#include "table.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "context_pool.hpp"
#include "cpn/table_rows.hpp"
#include "options.hpp"
#include "shared_network.hpp"

namespace cpn::python {
namespace {

using namespace nb::literals;
using Names = std::vector<std::string>;
using SharedTable = Shared<TableModel>;

nb::object to_numpy(const Matrix<float>& values) {
  return nb::ndarray<nb::numpy, const float>(
             values.data(), {std::size_t(values.rows()), std::size_t(values.cols())})
      .cast(nb::rv_policy::copy);
}

std::optional<std::int64_t> k_of(nb::handle k) {
  return k.is_none() ? std::nullopt : std::optional(argument<std::int64_t>(k, "k"));
}

/// @param given the fields of `Schema`, `TableOptions` and `TrainOptions`, and "store"
SharedTable learn(ContextPool& pool, const Borrowed& x, const Borrowed& y, const Borrowed& instar,
                  const Borrowed& outstar, const nb::dict& given) {
  const Samples samples = {rows_of(x, "x"),
                           rows_or_column_of(y, "y"),
                           {.inputs = nb::cast<Names>(given["inputs"]),
                            .targets = nb::cast<Names>(given["targets"]),
                            .classes = nb::cast<Names>(given["classes"])}};
  const TableOptions options = {
      .scaling = argument<Scaling>(given["scaling"], "scaling"),
      .winners_on = argument<WinnersOn>(given["winners_on"], "winners_on"),
      .balance = argument<float>(given["balance"], "balance"),
      .k = k_of(given["k"]),
      .blend = argument<Blend>(given["blend"], "blend"),
      .coverage = argument<double>(given["coverage"], "coverage")};
  TrainOptions training = train_options(given);
  if (given["units"].is_none()) training.units = TableModel::usual_units(samples.x.rows());
  training.initial_instar = rows_of(instar, "init");
  training.initial_outstar = rows_or_column_of(outstar, "init_outstar");
  const bool store = nb::cast<bool>(given["store"]);
  std::optional<TableModel> model;
  pool.run(0, [&](Context& context) {
    model = store ? TableModel::store(context, samples, options, training.activation)
                  : TableModel::train(context, samples, options, training);
  });
  return SharedTable(std::move(*model));
}

/// @param x an array, or the path of a table as bytes
/// @return the fields of `Predictions`, and the reader's notices
nb::tuple predict(const SharedTable& self, ContextPool& pool, nb::handle x, nb::handle k,
                  nb::handle blend) {
  const PredictOptions options = {.k = k_of(k), .blend = argument<Blend>(blend, "blend")};
  const TableModel model = *self.snapshot();
  const char* const path = nb::isinstance<nb::bytes>(x) ? PyBytes_AsString(x.ptr()) : nullptr;
  const Borrowed array = path == nullptr ? nb::cast<Borrowed>(x) : Borrowed();
  const InputView values = rows_of(array, "x");
  Predictions found;
  Names notices;
  pool.run(0, [&](Context& context) {
    if (path == nullptr) {
      found = model.predict(context, values, options);
      return;
    }
    const auto rows =
        TableRows::to_predict(path, model.schema(), {}, {.threads = context.threads()});
    found = model.predict(context, rows.x(), options);
    notices = rows.notices();
  });
  return nb::make_tuple(to_numpy(found.outputs), copy_to_numpy(found.classes),
                        copy_to_numpy(found.units), copy_to_numpy(found.distances),
                        copy_to_numpy(found.in_domain).attr("view")("bool"), notices);
}

nb::dict facts(const SharedTable& self) {
  const TableModel model = *self.snapshot();
  nb::dict facts;
  facts["inputs"] = model.schema().inputs;
  facts["targets"] = model.schema().targets;
  facts["classes"] = model.schema().classes;
  facts["scaling"] = name_of(model.scaling());
  facts["k"] = model.k();
  facts["blend"] = name_of(model.blend());
  facts["max_distance"] = model.domain().max_distance;
  return facts;
}

}  // namespace

void bind_table(nb::module_& module) {
  nb::class_<SharedTable> table(module, "TableModel");
  table
      .def_static("learn", learn, "pool"_a, "x"_a, "y"_a.none(), "instar"_a.none(),
                  "outstar"_a.none(), "options"_a)
      .def("predict", predict, "pool"_a, "x"_a, "k"_a.none(), "blend"_a.none())
      .def("facts", facts)
      .def("network",
           [](const SharedTable& self) { return SharedNetwork(self.snapshot()->network()); })
      .def("instar", [](const SharedTable& self) { return to_numpy(self.snapshot()->instar()); })
      .def("outstar", [](const SharedTable& self) { return to_numpy(self.snapshot()->outstar()); });
  bind_files(table);
}

}  // namespace cpn::python

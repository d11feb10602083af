// C's structs as the C++ API's, checking what C's types cannot promise.
#pragma once

#include "cpn/cpn.h"
#include "cpn/cpn.hpp"
#include "network/fail.hpp"

namespace cpn::capi {

using detail::fail;

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail("the argument {} is null", name);
  return *pointer;
}

template <class T>
std::span<T> span_of(T* values, std::int64_t count, const char* name) {
  if (count < 0) fail("the count of {} is {}, but cannot be negative", name, count);
  return {count == 0 ? values : &required(values, name), static_cast<std::size_t>(count)};
}

/// The C++ choice with the number that a C enumerator has. The two lists end alike.
template <auto kLast, int kLastInC>
decltype(kLast) choice(std::int32_t number, const char* name) {
  static_assert(static_cast<int>(kLast) == kLastInC);
  if (number < 0 || number > kLastInC) {
    fail("{} is {}, but must be one of its enumerators, from 0 to {}", name, number, kLastInC);
  }
  return static_cast<decltype(kLast)>(number);
}

inline Activation activation_of(std::int32_t number) {
  return choice<Activation::dot, CPN_DOT>(number, "activation");
}

inline Missing missing_of(std::int32_t number) {
  return choice<Missing::mask, CPN_MISSING_MASK>(number, "missing");
}

inline InputView input(const cpn_view& view) {
  return {view.data,
          choice<DType::uint64, CPN_UINT64>(view.dtype, "a view's dtype"),
          view.rows,
          view.cols,
          view.row_stride,
          view.col_stride,
          choice<Memory::device, CPN_DEVICE>(view.memory, "a view's memory")};
}

template <class T>
MatrixView<T> result(const cpn_view& view, const char* name) {
  const InputView checked = input(view);
  if (checked.given() && checked.dtype() != dtype_of<T>()) {
    fail("recall: the result {} must have the dtype {}", name,
         std::is_integral_v<T> ? "CPN_INT32" : "CPN_FLOAT32");
  }
  T* data = static_cast<T*>(const_cast<void*>(view.data));
  return {data, view.rows, view.cols, view.row_stride, view.col_stride, checked.memory()};
}

inline cpn_view to_c(MatrixView<const float> view) {
  return {view.data(),       view.rows(), view.cols(), view.row_stride(),
          view.col_stride(), CPN_FLOAT32, CPN_HOST};
}

inline Targets targets(const cpn_pairs& pairs) {
  return pairs.labels ? Targets(Labels{input(pairs.y)}) : Targets(input(pairs.y));
}

inline ContextOptions from_c(const cpn_context_options& given) {
  ContextOptions options = {.threads = given.threads, .stream = given.stream};
  if (given.device != nullptr) options.device = given.device;
  if (given.memory_budget != 0) options.memory_budget = given.memory_budget;
  if (given.progress != nullptr) {
    options.progress = [report = given.progress, user = given.user](const Progress& progress) {
      return report(progress.done, progress.total, user);
    };
  }
  return options;
}

inline StoreOptions from_c(const cpn_store_options& given) {
  return {.activation = activation_of(given.activation),
          .missing = missing_of(given.missing),
          .full = given.full,
          .balance = given.balance};
}

inline RecallOptions from_c(const cpn_recall_options& given) {
  return {.k = given.k,
          .blend = choice<Blend::barycentric, CPN_BLEND_BARYCENTRIC>(given.blend, "blend"),
          .missing = missing_of(given.missing)};
}

inline Map from_c(const cpn_map& given) {
  return {given.width, given.height,
          choice<Topology::rectangular, CPN_TOPOLOGY_RECTANGULAR>(given.topology, "topology"),
          given.toroidal};
}

inline cpn_map to_c(const Map& map) {
  return {map.width, map.height, static_cast<int32_t>(map.topology), map.toroidal};
}

inline TrainOptions from_c(const cpn_train_options& given) {
  TrainOptions options = {
      .units = given.units,
      .activation = activation_of(given.activation),
      .rule = choice<Rule::online, CPN_RULE_ONLINE>(given.rule, "rule"),
      .epochs = given.epochs,
      .init = choice<Start::unit_vectors, CPN_START_UNIT_VECTORS>(given.init, "init"),
      .initial_instar = input(given.initial_instar),
      .initial_outstar = input(given.initial_outstar),
      .seed = given.seed,
      .missing = missing_of(given.missing),
      .full = given.full,
      .balance = given.balance,
      .map = from_c(given.map),
      .neighbourhood = choice<Neighbourhood::bubble, CPN_NEIGHBOURHOOD_BUBBLE>(given.neighbourhood,
                                                                               "neighbourhood"),
      .together = given.together,
      .conscience = given.conscience,
      .shuffle = given.shuffle,
      .batch_size = given.batch_size,
      .restart_dead = given.restart_dead,
      .tolerance = given.tolerance,
      .checkpoint_every = given.checkpoint_every,
      .resume = given.resume};
  if (given.alpha != nullptr) options.alpha = Schedule::parse(given.alpha);
  if (given.beta != nullptr) options.beta = Schedule::parse(given.beta);
  if (given.alpha_y != nullptr) options.alpha_y = Schedule::parse(given.alpha_y);
  if (given.beta_x != nullptr) options.beta_x = Schedule::parse(given.beta_x);
  if (given.radius != nullptr) options.radius = Schedule::parse(given.radius);
  if (given.checkpoint != nullptr) options.checkpoint = given.checkpoint;
  if (given.on_epoch != nullptr) {
    options.on_epoch = [report = given.on_epoch, user = given.user](const Epoch& epoch) {
      const cpn_epoch figures = {epoch.number, epoch.quantisation_error, epoch.output_error,
                                 epoch.dead_units};
      return report(&figures, user);
    };
  }
  return options;
}

/// Null options are the defaults.
template <class Options>
auto options_or_defaults(const Options* given) -> decltype(from_c(*given)) {
  if (given == nullptr) return {};
  return from_c(*given);
}

}  // namespace cpn::capi

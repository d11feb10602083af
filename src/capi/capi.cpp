// The C API: each function is one call of the C++ API, inside `guarded`.
#include <algorithm>

#include "capi/guard.hpp"

using namespace cpn;
using namespace cpn::capi;

struct cpn_network {
  Network network;
};

namespace {

Network& unwrap(cpn_network* network) { return required(network, "network").network; }
const Network& unwrap(const cpn_network* network) { return required(network, "network").network; }

}  // namespace

const char* cpn_last_error() { return last_error.data(); }
const char* cpn_version() { return CPN_VERSION; }
int32_t cpn_cuda_device_count() { return cuda_device_count(); }

cpn_view cpn_host_view(const void* data, int32_t dtype, int64_t rows, int64_t cols) {
  return {data, rows, cols, cols, 1, dtype, CPN_HOST};
}

cpn_view cpn_device_view(const void* data, int32_t dtype, int64_t rows, int64_t cols) {
  return {data, rows, cols, cols, 1, dtype, CPN_DEVICE};
}

cpn_status cpn_context_create(const cpn_context_options* options, cpn_context** context) {
  return create(context, "context", [&] { return Context(options_or_defaults(options)); });
}

void cpn_context_destroy(cpn_context* context) { delete context; }

const char* cpn_context_description(const cpn_context* context) {
  return context == nullptr ? "" : context->description.c_str();
}

cpn_status cpn_context_set_stream(cpn_context* context, void* stream) {
  return guarded([&] { unwrap(context).set_stream(stream); });
}

cpn_status cpn_context_synchronize(cpn_context* context) {
  return guarded([&] { unwrap(context).synchronize(); });
}

cpn_store_options cpn_default_store_options() {
  constexpr StoreOptions kDefaults;
  return {.activation = static_cast<int32_t>(kDefaults.activation),
          .missing = static_cast<int32_t>(kDefaults.missing),
          .balance = kDefaults.balance,
          .full = kDefaults.full};
}

cpn_recall_options cpn_default_recall_options() {
  constexpr RecallOptions kDefaults;
  return {.k = kDefaults.k,
          .blend = static_cast<int32_t>(kDefaults.blend),
          .missing = static_cast<int32_t>(kDefaults.missing)};
}

cpn_train_options cpn_default_train_options() {
  const TrainOptions defaults;
  cpn_train_options options = {};
  options.units = defaults.units;
  options.epochs = defaults.epochs;
  options.seed = defaults.seed;
  options.activation = static_cast<int32_t>(defaults.activation);
  options.rule = static_cast<int32_t>(defaults.rule);
  options.init = static_cast<int32_t>(defaults.init);
  options.missing = static_cast<int32_t>(defaults.missing);
  options.conscience = defaults.conscience;
  options.batch_size = defaults.batch_size;
  options.tolerance = defaults.tolerance;
  options.checkpoint_every = defaults.checkpoint_every;
  options.balance = defaults.balance;
  options.full = defaults.full;
  options.together = defaults.together;
  options.shuffle = defaults.shuffle;
  options.restart_dead = defaults.restart_dead;
  options.resume = defaults.resume;
  return options;
}

cpn_status cpn_store(cpn_context* context, const cpn_pairs* pairs, const cpn_store_options* options,
                     cpn_network** network) {
  return create(network, "network", [&] {
    const cpn_pairs& given = required(pairs, "pairs");
    return Network::store(unwrap(context), input(given.x), targets(given),
                          options_or_defaults(options));
  });
}

cpn_status cpn_train(cpn_context* context, const cpn_pairs* pairs, const cpn_train_options* options,
                     cpn_network** network) {
  return create(network, "network", [&] {
    const cpn_pairs& given = required(pairs, "pairs");
    return Network::train(unwrap(context), input(given.x), targets(given),
                          options_or_defaults(options));
  });
}

cpn_status cpn_load(const char* path, cpn_network** network) {
  return create(network, "network", [&] { return Network::load(&required(path, "path")); });
}

cpn_status cpn_save(const cpn_network* network, const char* path) {
  return guarded([&] { unwrap(network).save(&required(path, "path")); });
}

void cpn_network_destroy(cpn_network* network) { delete network; }

cpn_status cpn_recall(const cpn_network* network, cpn_context* context, const cpn_cue* cue,
                      const cpn_results* results, const cpn_recall_options* options) {
  return guarded([&] {
    const cpn_cue& from = required(cue, "cue");
    const cpn_results& to = required(results, "results");
    unwrap(network).recall_into(unwrap(context), {.x = input(from.x), .y = input(from.y)},
                                {.units = result<int32_t>(to.units, "units"),
                                 .scores = result<float>(to.scores, "scores"),
                                 .y = result<float>(to.y, "y"),
                                 .x = result<float>(to.x, "x")},
                                options_or_defaults(options));
  });
}

cpn_status cpn_classify(const cpn_network* network, cpn_context* context, const cpn_view* x,
                        int32_t* classes, const cpn_recall_options* options) {
  return guarded([&] {
    const std::vector<int32_t> found = unwrap(network).classify(
        unwrap(context), input(required(x, "x")), options_or_defaults(options));
    std::ranges::copy(found, span_of(classes, x->rows, "classes").begin());
  });
}

cpn_status cpn_add(cpn_network* network, cpn_context* context, const cpn_pairs* pairs,
                   int32_t missing) {
  return guarded([&] {
    const cpn_pairs& given = required(pairs, "pairs");
    unwrap(network).add(unwrap(context), input(given.x), targets(given), missing_of(missing));
  });
}

cpn_status cpn_replace(cpn_network* network, cpn_context* context, const int32_t* units,
                       const cpn_pairs* pairs, int32_t missing) {
  return guarded([&] {
    const cpn_pairs& given = required(pairs, "pairs");
    unwrap(network).replace(unwrap(context), span_of(units, given.x.rows, "units"), input(given.x),
                            targets(given), missing_of(missing));
  });
}

cpn_status cpn_partial_fit(cpn_network* network, cpn_context* context, const cpn_pairs* pairs,
                           int32_t missing) {
  return guarded([&] {
    const cpn_pairs& given = required(pairs, "pairs");
    unwrap(network).partial_fit(unwrap(context), input(given.x), targets(given),
                                missing_of(missing));
  });
}

cpn_status cpn_remove(cpn_network* network, const int32_t* units, int64_t count) {
  return guarded([&] { unwrap(network).remove(span_of(units, count, "units")); });
}

cpn_status cpn_set_thresholds(cpn_network* network, const float* thresholds, int64_t count) {
  return guarded([&] { unwrap(network).set_thresholds(span_of(thresholds, count, "thresholds")); });
}

cpn_status cpn_describe(const cpn_network* network, cpn_network_info* info) {
  return guarded([&] {
    const Network& net = unwrap(network);
    required(info, "info") = {.units = net.units(),
                              .live_units = net.live_units(),
                              .inputs = net.inputs(),
                              .outputs = net.outputs(),
                              .instar = to_c(net.instar()),
                              .outstar = to_c(net.outstar()),
                              .reverse_instar = to_c(net.reverse_instar()),
                              .reverse_outstar = to_c(net.reverse_outstar()),
                              .classes = net.classes().empty() ? nullptr : net.classes().data(),
                              .map = to_c(net.map()),
                              .activation = static_cast<int32_t>(net.activation()),
                              .full = net.full()};
  });
}

// The CCN memories in C: each function is one call of the C++ API, inside `guarded`.
#include "cpn/ccn.h"

#include <algorithm>

#include "capi/guard.hpp"
#include "cpn/ccn.hpp"

using namespace cpn;
using namespace cpn::capi;
using namespace cpn::ccn;

struct cpn_neuron_memory {
  NeuronMemory memory;
};

struct cpn_record_memory {
  RecordMemory memory;
};

namespace {

template <class Handle>
auto& memory_of(Handle* handle) {
  return required(handle, "memory").memory;
}

Match match_of(std::int32_t number) {
  return choice<Match::first, CPN_MATCH_FIRST>(number, "match");
}

Sensitivity sensitivity_of(const cpn_sensitivity& given, std::int64_t zones) {
  Sensitivity sensitivity = {given.tolerance, {given.zone_threshold}, given.body_threshold};
  if (given.zone_thresholds != nullptr && zones > 0 && zones <= kMaxZones) {
    sensitivity.zone_thresholds.assign(given.zone_thresholds, given.zone_thresholds + zones);
  }
  return sensitivity;
}

Signals signals_of(const cpn_signals* signals) {
  const cpn_signals& given = required(signals, "signals");
  return {input(given.frequency), input(given.amplitude), given.per_zone == 0 ? 1 : given.per_zone};
}

Matrix<Field> fields_of(const cpn_record_memory* memory, const char* const* fields,
                        std::int64_t rows) {
  Matrix<Field> all(rows, memory_of(memory).options().zones);
  std::ranges::transform(span_of(fields, std::ssize(all.values()), "fields"), all.data(),
                         [](const char* text) { return text == nullptr ? Field() : Field(text); });
  return all;
}

template <class T>
void deliver(const std::vector<T>& values, T* out) {
  if (out != nullptr) std::ranges::copy(values, out);
}

void deliver(const Stored& stored, const cpn_stored* out) {
  if (out == nullptr) return;
  deliver(stored.neurons, out->neurons);
  deliver(stored.added, out->added);
}

void deliver(const Matches& matches, const cpn_matches* out) {
  deliver(matches.neurons, required(out, "matches").neurons);
  deliver(matches.ties, out->ties);
  deliver(matches.sums, out->sums);
}

void deliver(const Active& active, const cpn_active* out) {
  deliver(active.offsets, &required(required(out, "active").offsets, "offsets"));
  if (std::ssize(active.neurons) <= out->capacity) deliver(active.neurons, out->neurons);
}

}  // namespace

cpn_neuron_options cpn_default_neuron_options(int64_t zones) {
  const NeuronOptions defaults;
  const auto to_c = [](const Sensitivity& given) {
    return cpn_sensitivity{nullptr, given.zone_thresholds[0], given.tolerance,
                           given.body_threshold};
  };
  cpn_neuron_options options = {};
  options.zones = zones;
  options.free = to_c(defaults.free);
  options.trained = to_c(defaults.trained);
  return options;
}

cpn_status cpn_neurons_create(const cpn_neuron_options* options, cpn_neuron_memory** memory) {
  return create(memory, "memory", [&] {
    const cpn_neuron_options& given = required(options, "options");
    return NeuronMemory(
        {.zones = given.zones,
         .neurons = given.neurons,
         .centres = input(given.centres),
         .free = sensitivity_of(given.free, given.zones),
         .trained = sensitivity_of(given.trained, given.zones),
         .learners = choice<Learners::every, CPN_LEARNERS_EVERY>(given.learners, "learners"),
         .outputs = given.outputs});
  });
}

cpn_status cpn_neurons_load(const char* path, cpn_neuron_memory** memory) {
  return create(memory, "memory", [&] { return NeuronMemory::load(&required(path, "path")); });
}

cpn_status cpn_neurons_save(const cpn_neuron_memory* memory, const char* path) {
  return guarded([&] { memory_of(memory).save(&required(path, "path")); });
}

void cpn_neurons_destroy(cpn_neuron_memory* memory) { delete memory; }

cpn_status cpn_neurons_describe(const cpn_neuron_memory* memory, cpn_ccn_info* info) {
  return guarded([&] {
    const NeuronOptions& options = memory_of(memory).options();
    required(info, "info") = {memory_of(memory).size(), options.zones, options.neurons,
                              memory_of(memory).outputs({}).cols()};
  });
}

cpn_status cpn_neurons_store(cpn_context* context, cpn_neuron_memory* memory,
                             const cpn_signals* rows, const cpn_view* outputs,
                             const cpn_stored* stored) {
  return guarded([&] {
    const InputView values = outputs == nullptr ? InputView() : input(*outputs);
    deliver(memory_of(memory).store(unwrap(context), signals_of(rows), values), stored);
  });
}

cpn_status cpn_neurons_find(cpn_context* context, const cpn_neuron_memory* memory,
                            const cpn_signals* cues, int32_t match, const cpn_matches* matches) {
  return guarded([&] {
    deliver(memory_of(memory).find(unwrap(context), signals_of(cues), match_of(match)), matches);
  });
}

cpn_status cpn_neurons_active(cpn_context* context, const cpn_neuron_memory* memory,
                              const cpn_signals* cues, int32_t match, const cpn_active* active) {
  return guarded([&] {
    deliver(memory_of(memory).active(unwrap(context), signals_of(cues), match_of(match)), active);
  });
}

cpn_status cpn_neurons_outputs(const cpn_neuron_memory* memory, const int32_t* neurons,
                               int64_t count, float* outputs) {
  return guarded([&] {
    const Matrix<float> rows = memory_of(memory).outputs(span_of(neurons, count, "neurons"));
    std::ranges::copy(rows.values(), span_of(outputs, count, "outputs").data());
  });
}

cpn_status cpn_neurons_remove(cpn_neuron_memory* memory, const int32_t* neurons, int64_t count) {
  return guarded([&] { memory_of(memory).remove(span_of(neurons, count, "neurons")); });
}

cpn_status cpn_records_create(const cpn_record_options* options, cpn_record_memory** memory) {
  return create(memory, "memory", [&] {
    const cpn_record_options& given = required(options, "options");
    RecordOptions made = {
        .zones = given.zones, .neurons = given.neurons, .tolerance = given.tolerance};
    for (const char* name :
         span_of(given.names, given.names == nullptr ? 0 : given.zones, "names")) {
      made.names.emplace_back(&required(name, "names[i]"));
    }
    return RecordMemory(made);
  });
}

cpn_status cpn_records_load(const char* path, cpn_record_memory** memory) {
  return create(memory, "memory", [&] { return RecordMemory::load(&required(path, "path")); });
}

cpn_status cpn_records_save(const cpn_record_memory* memory, const char* path) {
  return guarded([&] { memory_of(memory).save(&required(path, "path")); });
}

void cpn_records_destroy(cpn_record_memory* memory) { delete memory; }

cpn_status cpn_records_describe(const cpn_record_memory* memory, cpn_ccn_info* info) {
  return guarded([&] {
    const RecordOptions& options = memory_of(memory).options();
    required(info, "info") = {memory_of(memory).size(), options.zones, options.neurons,
                              options.zones};
  });
}

cpn_status cpn_records_store(cpn_context* context, cpn_record_memory* memory,
                             const char* const* fields, int64_t rows, const cpn_stored* stored) {
  return guarded([&] {
    deliver(memory_of(memory).store(unwrap(context), fields_of(memory, fields, rows)), stored);
  });
}

cpn_status cpn_records_find(cpn_context* context, const cpn_record_memory* memory,
                            const char* const* fields, int64_t rows, int32_t match,
                            const cpn_matches* matches) {
  return guarded([&] {
    const Matrix<Field> cues = fields_of(memory, fields, rows);
    deliver(memory_of(memory).find(unwrap(context), cues, match_of(match)), matches);
  });
}

cpn_status cpn_records_active(cpn_context* context, const cpn_record_memory* memory,
                              const char* const* fields, int64_t rows, int32_t match,
                              const cpn_active* active) {
  return guarded([&] {
    const Matrix<Field> cues = fields_of(memory, fields, rows);
    deliver(memory_of(memory).active(unwrap(context), cues, match_of(match)), active);
  });
}

cpn_status cpn_records_get(const cpn_record_memory* memory, const int32_t* neurons, int64_t count,
                           cpn_text* records) {
  return guarded([&] {
    const Matrix<Field> rows = memory_of(memory).records(span_of(neurons, count, "neurons"));
    std::ranges::transform(
        rows.values(), span_of(records, count, "records").data(), [](const Field& field) {
          return field ? cpn_text{field->data(), std::ssize(*field)} : cpn_text{};
        });
  });
}

cpn_status cpn_records_remove(cpn_record_memory* memory, const char* const* fields, int64_t rows,
                              int32_t* neurons) {
  return guarded(
      [&] { deliver(memory_of(memory).remove(fields_of(memory, fields, rows)), neurons); });
}

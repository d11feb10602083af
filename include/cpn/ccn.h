/// The CCN memories in C (C99). Each function is the member of the same name in cpn/ccn.hpp, which
/// says more. Errors are as in cpn/cpn.h. Every array is on the host.
#ifndef CPN_CCN_H_
#define CPN_CCN_H_

#include "cpn/cpn.h"

#ifdef __cplusplus
extern "C" {
#endif

enum cpn_learners { CPN_LEARNERS_PRIORITY, CPN_LEARNERS_EVERY };
enum cpn_match { CPN_MATCH_ALL, CPN_MATCH_BEST, CPN_MATCH_FIRST };

/// Where a store writes an entry for each row. Either pointer may be null, as may the whole.
typedef struct cpn_stored {
  int32_t* neurons;
  uint8_t* added;  ///< 0 if the row was stored already
} cpn_stored;

/// Where a recall writes an entry for each cue. Any pointer may be null.
typedef struct cpn_matches {
  int32_t* neurons;  ///< -1 for no match
  int32_t* ties;     ///< above 1 for an ambiguous cue
  float* sums;
} cpn_matches;

/// Where the active neurons of each cue go. `offsets[rows]` is their number; if that is above
/// `capacity`, only the offsets are written.
typedef struct cpn_active {
  int64_t* offsets;  ///< [rows + 1]
  int32_t* neurons;  ///< [capacity]
  int64_t capacity;
} cpn_active;

// Neurons

typedef struct cpn_neuron_memory cpn_neuron_memory;

typedef struct cpn_sensitivity {
  const float* zone_thresholds;  ///< [zones], or null for `zone_threshold` in each
  float zone_threshold;
  float tolerance;
  float body_threshold;
} cpn_sensitivity;

typedef struct cpn_neuron_options {
  int64_t zones;
  int64_t neurons;
  int64_t outputs;
  cpn_view centres;
  cpn_sensitivity free;
  cpn_sensitivity trained;
  int32_t learners;  ///< a `cpn_learners`
} cpn_neuron_options;

typedef struct cpn_signals {
  cpn_view frequency;  ///< [rows, zones * per_zone]; NaN where there is no signal
  cpn_view amplitude;  ///< the same shape; if left out, every amplitude is 1
  int64_t per_zone;    ///< 0 is 1
} cpn_signals;

typedef struct cpn_ccn_info {
  int64_t size;  ///< the trained neurons, or the records
  int64_t zones;
  int64_t neurons;  ///< the limit, or 0
  int64_t outputs;  ///< the width of a neuron's output
} cpn_ccn_info;

CPN_API cpn_neuron_options cpn_default_neuron_options(int64_t zones);
CPN_API cpn_status cpn_neurons_create(const cpn_neuron_options* options,
                                      cpn_neuron_memory** memory);
CPN_API cpn_status cpn_neurons_load(const char* path, cpn_neuron_memory** memory);
CPN_API cpn_status cpn_neurons_save(const cpn_neuron_memory* memory, const char* path);
/// Null is allowed.
CPN_API void cpn_neurons_destroy(cpn_neuron_memory* memory);
CPN_API cpn_status cpn_neurons_describe(const cpn_neuron_memory* memory, cpn_ccn_info* info);

/// @param outputs null unless the neurons have their own
CPN_API cpn_status cpn_neurons_store(cpn_context* context, cpn_neuron_memory* memory,
                                     const cpn_signals* rows, const cpn_view* outputs,
                                     const cpn_stored* stored);
/// @param match a `cpn_match`
CPN_API cpn_status cpn_neurons_find(cpn_context* context, const cpn_neuron_memory* memory,
                                    const cpn_signals* cues, int32_t match,
                                    const cpn_matches* matches);
CPN_API cpn_status cpn_neurons_active(cpn_context* context, const cpn_neuron_memory* memory,
                                      const cpn_signals* cues, int32_t match,
                                      const cpn_active* active);
/// @param outputs [count, the memory's outputs], overwritten; NaN for neuron -1
CPN_API cpn_status cpn_neurons_outputs(const cpn_neuron_memory* memory, const int32_t* neurons,
                                       int64_t count, float* outputs);
CPN_API cpn_status cpn_neurons_remove(cpn_neuron_memory* memory, const int32_t* neurons,
                                      int64_t count);

// Records. `fields` is [rows, zones] strings, with null where a cue leaves a zone open.

typedef struct cpn_record_memory cpn_record_memory;

/// Zero, in any field but `zones`, is the default.
typedef struct cpn_record_options {
  int64_t zones;
  const char* const* names;  ///< [zones]
  int64_t neurons;
  float tolerance;
} cpn_record_options;

/// Bytes with no terminator, valid until their memory changes.
typedef struct cpn_text {
  const char* data;
  int64_t size;
} cpn_text;

CPN_API cpn_status cpn_records_create(const cpn_record_options* options,
                                      cpn_record_memory** memory);
CPN_API cpn_status cpn_records_load(const char* path, cpn_record_memory** memory);
CPN_API cpn_status cpn_records_save(const cpn_record_memory* memory, const char* path);
/// Null is allowed.
CPN_API void cpn_records_destroy(cpn_record_memory* memory);
CPN_API cpn_status cpn_records_describe(const cpn_record_memory* memory, cpn_ccn_info* info);

CPN_API cpn_status cpn_records_store(cpn_context* context, cpn_record_memory* memory,
                                     const char* const* fields, int64_t rows,
                                     const cpn_stored* stored);
/// @param match a `cpn_match`
CPN_API cpn_status cpn_records_find(cpn_context* context, const cpn_record_memory* memory,
                                    const char* const* fields, int64_t rows, int32_t match,
                                    const cpn_matches* matches);
CPN_API cpn_status cpn_records_active(cpn_context* context, const cpn_record_memory* memory,
                                      const char* const* fields, int64_t rows, int32_t match,
                                      const cpn_active* active);
/// @param records [count, zones], overwritten; null data for neuron -1
CPN_API cpn_status cpn_records_get(const cpn_record_memory* memory, const int32_t* neurons,
                                   int64_t count, cpn_text* records);
/// @param neurons null, or [rows]: those that were freed, and -1 for a record that was not there
CPN_API cpn_status cpn_records_remove(cpn_record_memory* memory, const char* const* fields,
                                      int64_t rows, int32_t* neurons);

#ifdef __cplusplus
}
#endif

#endif  // CPN_CCN_H_

/// The C API (C99). Each function is the C++ member of the same name, whose header says more.
///
/// A function that can fail returns a status, and `cpn_last_error` then tells why. Options may be
/// null, for the defaults. Choices are stored as `int32_t`, so that any language can lay them out.
#ifndef CPN_CPN_H_
#define CPN_CPN_H_

#include <stdbool.h>
#include <stdint.h>

#include "cpn/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cpn_status {
  CPN_OK = 0,
  CPN_INVALID_ARGUMENT = 1,  ///< a shape, value or option that the call cannot take
  CPN_FILE_ERROR = 2,        ///< a file that cannot be read or written, or is not a whole model
  CPN_DEVICE_ERROR = 3,      ///< a GPU that is absent, out of memory or failing
  CPN_CANCELLED = 4,         ///< the context's progress callback returned false
  CPN_OUT_OF_MEMORY = 5,     ///< on the host
  CPN_OTHER_ERROR = 6,
} cpn_status;

/// The text of this thread's latest failure, valid until its next one; empty if there was none.
CPN_API const char* cpn_last_error(void);

/// "major.minor.patch".
CPN_API const char* cpn_version(void);

/// The GPUs that CUDA can see; 0 without a driver, or in a build without CUDA.
CPN_API int32_t cpn_cuda_device_count(void);

// Arrays

enum cpn_memory { CPN_HOST, CPN_DEVICE };

enum cpn_dtype {
  CPN_FLOAT32,
  CPN_FLOAT64,
  CPN_FLOAT16,
  CPN_BFLOAT16,
  CPN_INT8,
  CPN_INT16,
  CPN_INT32,
  CPN_INT64,
  CPN_UINT8,
  CPN_UINT16,
  CPN_UINT32,
  CPN_UINT64,
};

/// A [rows, cols] array that the caller owns. Strides count elements, and may be negative.
/// One that is all zeros stands for an argument that is left out.
typedef struct cpn_view {
  const void* data;  ///< must be writable in a view of results
  int64_t rows;
  int64_t cols;
  int64_t row_stride;
  int64_t col_stride;
  int32_t dtype;   ///< a `cpn_dtype`
  int32_t memory;  ///< a `cpn_memory`
} cpn_view;

/// Rows that lie end to end in host memory.
CPN_API cpn_view cpn_host_view(const void* data, int32_t dtype, int64_t rows, int64_t cols);

/// Rows that lie end to end in the memory of the context's GPU.
CPN_API cpn_view cpn_device_view(const void* data, int32_t dtype, int64_t rows, int64_t cols);

/// Rows, and what they are paired with.
typedef struct cpn_pairs {
  cpn_view x;   ///< [rows, inputs]
  cpn_view y;   ///< [rows, outputs]; if left out, each row is paired with itself
  bool labels;  ///< whether y is [rows, 1] whole numbers on the host, which name classes
} cpn_pairs;

/// What a recall starts from: `x`, or in a full network `y` or both.
typedef struct cpn_cue {
  cpn_view x;  ///< [rows, inputs]
  cpn_view y;  ///< [rows, outputs]
} cpn_cue;

/// Where a recall writes. What is left out is not computed.
typedef struct cpn_results {
  cpn_view units;   ///< [rows, k] int32, best first; -1 where no unit takes the place
  cpn_view scores;  ///< [rows, k] float32; NaN beside unit -1
  cpn_view y;       ///< [rows, outputs] float32; NaN where a row has no winner
  cpn_view x;       ///< [rows, inputs] float32, from a full network
} cpn_results;

// Contexts

/// Where calls run. A context serves one thread at a time.
typedef struct cpn_context cpn_context;

/// Zero, in any field, is the default.
typedef struct cpn_context_options {
  const char* device;     ///< "auto", "reference", "cpu", "cuda" or "cuda:N"
  void* stream;           ///< a `cudaStream_t`
  int64_t memory_budget;  ///< the most scratch memory, in bytes
  int32_t threads;
  /// Called on the caller's thread during long calls. Returning false cancels the call.
  bool (*progress)(int64_t done, int64_t total, void* user);
  void* user;
} cpn_context_options;

CPN_API cpn_status cpn_context_create(const cpn_context_options* options, cpn_context** context);

/// Null is allowed.
CPN_API void cpn_context_destroy(cpn_context* context);

/// For people: "cpu (avx512-vnni, 2 threads)". Valid as long as the context.
CPN_API const char* cpn_context_description(const cpn_context* context);

/// Queues later calls on `stream`, behind the work that the context has queued so far.
CPN_API cpn_status cpn_context_set_stream(cpn_context* context, void* stream);

/// Waits for queued work, and reports the first bad value that it has met since last time.
CPN_API cpn_status cpn_context_synchronize(cpn_context* context);

// Options

enum cpn_activation { CPN_EUCLIDEAN, CPN_COSINE, CPN_DOT };
enum cpn_missing { CPN_MISSING_ERROR, CPN_MISSING_MASK };
enum cpn_blend {
  CPN_BLEND_AUTO,
  CPN_BLEND_PROPORTIONAL,
  CPN_BLEND_INVERSE_DISTANCE,
  CPN_BLEND_BARYCENTRIC,
};
enum cpn_rule { CPN_RULE_BATCH, CPN_RULE_MINIBATCH, CPN_RULE_ONLINE };
enum cpn_start {
  CPN_START_KMEANS_PLUS_PLUS,
  CPN_START_ROWS,
  CPN_START_CLASSES,
  CPN_START_UNIT_VECTORS,
};

enum cpn_topology { CPN_TOPOLOGY_HEXAGONAL, CPN_TOPOLOGY_RECTANGULAR };
enum cpn_neighbourhood { CPN_NEIGHBOURHOOD_GAUSSIAN, CPN_NEIGHBOURHOOD_BUBBLE };

/// Unit `row * width + column` sits at that row and column. All zeros is no map.
typedef struct cpn_map {
  int64_t width;
  int64_t height;
  int32_t topology;  ///< a `cpn_topology`
  bool toroidal;
} cpn_map;

typedef struct cpn_store_options {
  int32_t activation;  ///< a `cpn_activation`
  int32_t missing;     ///< a `cpn_missing`
  float balance;
  bool full;
} cpn_store_options;

typedef struct cpn_recall_options {
  int64_t k;
  int32_t blend;    ///< a `cpn_blend`
  int32_t missing;  ///< a `cpn_missing`
} cpn_recall_options;

typedef struct cpn_epoch {
  int64_t number;
  double quantisation_error;
  double output_error;
  int64_t dead_units;
} cpn_epoch;

/// See `cpn::TrainOptions`. A rate or a radius is "0.1", "linear:0.5:0.01", "exponential:0.5:0.01",
/// "inverse_wins", or null for its default.
typedef struct cpn_train_options {
  int64_t units;
  int64_t epochs;
  uint64_t seed;
  int32_t activation;  ///< a `cpn_activation`
  int32_t rule;        ///< a `cpn_rule`
  int32_t init;        ///< a `cpn_start`
  int32_t missing;     ///< a `cpn_missing`
  cpn_view initial_instar;
  cpn_view initial_outstar;
  const char* alpha;
  const char* beta;
  const char* alpha_y;
  const char* beta_x;
  double conscience;
  int64_t batch_size;
  double tolerance;
  /// Returning false ends training, which then gives the network as far as it has come.
  bool (*on_epoch)(const cpn_epoch* epoch, void* user);
  void* user;
  const char* checkpoint;
  int64_t checkpoint_every;
  cpn_map map;
  const char* radius;
  int32_t neighbourhood;  ///< a `cpn_neighbourhood`
  float balance;
  bool full;
  bool together;
  bool shuffle;
  bool restart_dead;
  bool resume;
} cpn_train_options;

// Start from these, and change what you need.
CPN_API cpn_store_options cpn_default_store_options(void);
CPN_API cpn_recall_options cpn_default_recall_options(void);
CPN_API cpn_train_options cpn_default_train_options(void);

// Networks

/// A network works with any context. Calls that take it const may run in many threads at once.
/// A call that fails leaves it as it was; one that fails to make a network sets `*network` to null.
typedef struct cpn_network cpn_network;

/// Makes one unit for each pair, without training.
CPN_API cpn_status cpn_store(cpn_context* context, const cpn_pairs* pairs,
                             const cpn_store_options* options, cpn_network** network);

/// Learns a codebook of instars from x, and each unit's output from y.
CPN_API cpn_status cpn_train(cpn_context* context, const cpn_pairs* pairs,
                             const cpn_train_options* options, cpn_network** network);

CPN_API cpn_status cpn_load(const char* path, cpn_network** network);

/// Writes one safetensors file. `path` holds its old content or the whole new one at all times.
CPN_API cpn_status cpn_save(const cpn_network* network, const char* path);

/// Null is allowed.
CPN_API void cpn_network_destroy(cpn_network* network);

/// Finds each row's k winners, and blends their outstars.
///
/// When every view is in device memory, the call queues its work on the context's stream and
/// returns; a row with a bad value then gets unit -1, and `cpn_context_synchronize` reports it.
CPN_API cpn_status cpn_recall(const cpn_network* network, cpn_context* context, const cpn_cue* cue,
                              const cpn_results* results, const cpn_recall_options* options);

/// @param classes [x->rows] on the host: the index of each row's class in `cpn_network_info`'s
///                `classes`, or -1 if it has no winner
CPN_API cpn_status cpn_classify(const cpn_network* network, cpn_context* context, const cpn_view* x,
                                int32_t* classes, const cpn_recall_options* options);

/// Appends a unit for each pair. Here and below, `missing` is a `cpn_missing`.
CPN_API cpn_status cpn_add(cpn_network* network, cpn_context* context, const cpn_pairs* pairs,
                           int32_t missing);

/// @param units [pairs->x.rows], which get the new pairs
CPN_API cpn_status cpn_replace(cpn_network* network, cpn_context* context, const int32_t* units,
                               const cpn_pairs* pairs, int32_t missing);

/// One step of the mini-batch rule.
CPN_API cpn_status cpn_partial_fit(cpn_network* network, cpn_context* context,
                                   const cpn_pairs* pairs, int32_t missing);

/// Takes `units` out of the competition. The others keep their numbers.
CPN_API cpn_status cpn_remove(cpn_network* network, const int32_t* units, int64_t count);

/// @param count the number of units, 1 to give all the same threshold, or 0 to clear them
CPN_API cpn_status cpn_set_thresholds(cpn_network* network, const float* thresholds, int64_t count);

/// The pointers are on the host, and last until the network changes.
typedef struct cpn_network_info {
  int64_t units;  ///< removed ones included
  int64_t live_units;
  int64_t inputs;
  int64_t outputs;
  cpn_view instar;           ///< [units, inputs] float32
  cpn_view outstar;          ///< [units, outputs] float32
  cpn_view reverse_instar;   ///< [units, outputs] float32; left out unless full
  cpn_view reverse_outstar;  ///< [units, inputs] float32; left out unless full
  const int64_t* classes;    ///< [outputs] labels; null unless y was labels
  cpn_map map;
  int32_t activation;  ///< a `cpn_activation`
  bool full;
} cpn_network_info;

CPN_API cpn_status cpn_describe(const cpn_network* network, cpn_network_info* info);

#ifdef __cplusplus
}
#endif

#endif  // CPN_CPN_H_

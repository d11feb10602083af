// The C++ and C sides of overhead.py, which loads this so that all take turns in one process.
#include <optional>

#include "cpn/cpn.h"
#include "cpn/cpn.hpp"

namespace {

std::optional<cpn::Context> cpp_context;
std::optional<cpn::Network> cpp_network;
cpn_context* c_context = nullptr;
cpn_network* c_network = nullptr;

}  // namespace

extern "C" CPN_API int load(const char* path, int threads) {
  cpp_context.emplace(cpn::ContextOptions{.device = "cpu", .threads = threads});
  cpp_network = cpn::Network::load(path);
  cpn_context_destroy(c_context);
  cpn_network_destroy(c_network);
  cpn_context_options options = {};
  options.device = "cpu";
  options.threads = threads;
  return cpn_context_create(&options, &c_context) + cpn_load(path, &c_network);
}

extern "C" CPN_API int through_cpp(const float* x, int rows, int cols, int k, std::int32_t* units,
                                   float* scores, int calls) {
  const cpn::Cue cue = {.x = cpn::MatrixView(x, rows, cols)};
  const cpn::Results results = {.units = {units, rows, k}, .scores = {scores, rows, k}};
  while (calls-- > 0) cpp_network->recall_into(*cpp_context, cue, results, {.k = k});
  return 0;
}

extern "C" CPN_API int through_c(const float* x, int rows, int cols, int k, std::int32_t* units,
                                 float* scores, int calls) {
  const cpn_cue cue = {cpn_host_view(x, CPN_FLOAT32, rows, cols), {}};
  const cpn_results results = {cpn_host_view(units, CPN_INT32, rows, k),
                               cpn_host_view(scores, CPN_FLOAT32, rows, k),
                               {},
                               {}};
  cpn_recall_options options = cpn_default_recall_options();
  options.k = k;
  int failures = 0;
  while (calls-- > 0) failures += cpn_recall(c_network, c_context, &cue, &results, &options) != 0;
  return failures;
}

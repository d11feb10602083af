// Recall on Thrust vectors, on a stream of our own, captured once in a graph and replayed.
// Unit j holds the number j in every column, and answers 2 j. Exits with 77 if there is no GPU.
#include <cpn/cpn.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/sequence.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kUnits = 200;
constexpr int kRows = 100;
constexpr int kDim = 32;

void check(cpn_status status) {
  if (status == CPN_OK) return;
  std::fprintf(stderr, "%s\n", cpn_last_error());
  std::exit(EXIT_FAILURE);
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

__global__ void fill_kernel(float* rows, float first) {
  rows[blockIdx.x * kDim + threadIdx.x] = first + blockIdx.x;
}

/// Queues the filling of row r with `first + r`.
void fill(thrust::device_vector<float>& rows, float first, cudaStream_t stream) {
  fill_kernel<<<rows.size() / kDim, kDim, 0, stream>>>(rows.data().get(), first);
}

cpn_view view_of(thrust::device_vector<float>& values, int cols) {
  return cpn_device_view(values.data().get(), CPN_FLOAT32, values.size() / cols, cols);
}

}  // namespace

int main() {
  if (cpn_cuda_device_count() == 0) return 77;

  thrust::device_vector<float> x(kUnits * kDim), y(kUnits), queries(kRows * kDim), answers(kRows);
  thrust::sequence(y.begin(), y.end(), 0.0F, 2.0F);
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  cpn_context_options options = {};
  options.device = "cuda";
  options.stream = stream;
  cpn_context* context;
  check(cpn_context_create(&options, &context));

  fill(x, 0, stream);
  const cpn_pairs pairs = {view_of(x, kDim), view_of(y, 1), /*labels=*/false};
  cpn_network* network;
  check(cpn_store(context, &pairs, nullptr, &network));

  cpn_cue cue = {};
  cue.x = view_of(queries, kDim);
  cpn_results results = {};
  results.y = view_of(answers, 1);

  // The first call of a shape copies the weights and sizes the scratch, which no graph can hold.
  fill(queries, 0, stream);
  check(cpn_recall(network, context, &cue, &results, nullptr));
  check(cpn_context_synchronize(context));

  cudaGraph_t graph;
  cudaGraphExec_t replay;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cpn_recall(network, context, &cue, &results, nullptr));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph, 0));

  int right = 0;
  for (const int first : {7, 90}) {
    fill(queries, first + 0.25F, stream);
    check(cudaGraphLaunch(replay, stream));
    check(cpn_context_synchronize(context));
    const thrust::host_vector<float> found = answers;
    for (int row = 0; row < kRows; ++row) right += found[row] == 2 * (first + row);
  }
  std::printf("%d of %d rows right\n", right, 2 * kRows);

  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  cpn_network_destroy(network);
  cpn_context_destroy(context);
  check(cudaStreamDestroy(stream));
}

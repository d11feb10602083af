// The baseline that NVIDIA's libraries give: cuBLAS writes a block of products, and CUB selects.
// compare.py loads it as a module, so that it has the data, clock and judge of the other peers.
//
// Work split  A warp takes a row of products, or a block where the row is long. Each thread keeps
//             the best of its own columns in order, and k reductions then take from those lists.
// Memory      The products pass through global memory once, as float32 at every precision.
#include <cublas_v2.h>

#include <cstdint>
#include <cub/block/block_reduce.cuh>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

using Choice = cub::KeyValuePair<int, float>;

struct Block {
  const float* products;  ///< [rows, units]
  const float* bias;      ///< [units], half of each squared length
  int* winners;           ///< [rows, k]
  int rows;
  int units;
  int k;
};

/// Offers the columns from `first` on, in steps of `step`, to a list that has the least cost first.
template <int kPlaces>
__device__ void scan(const Block& block, std::int64_t row, int first, int step,
                     Choice (&list)[kPlaces]) {
  for (Choice& place : list) place = {-1, INFINITY};
#pragma unroll 4
  for (int unit = first; unit < block.units; unit += step) {
    Choice next = {unit, block.bias[unit] - block.products[row * block.units + unit]};
    if (!(next.value < list[kPlaces - 1].value)) continue;
#pragma unroll
    for (Choice& place : list) {
      if (!(next.value < place.value)) continue;
      const Choice displaced = place;
      place = next;
      next = displaced;
    }
  }
}

template <int kPlaces, int kThreads>
__global__ void __launch_bounds__(kThreads) select_kernel(Block block) {
  using Reduce = cub::BlockReduce<Choice, kThreads>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ int taken;
  const std::int64_t row = blockIdx.x;
  Choice list[kPlaces];
  scan(block, row, threadIdx.x, kThreads, list);
  for (int place = 0; place < block.k; ++place) {
    const Choice best = Reduce(storage).Reduce(list[0], cub::ArgMin());
    if (threadIdx.x == 0) block.winners[row * block.k + place] = taken = best.key;
    __syncthreads();
    if (list[0].key == taken) {
#pragma unroll
      for (int i = 1; i < kPlaces; ++i) list[i - 1] = list[i];
      list[kPlaces - 1] = {-1, INFINITY};
    }
    __syncthreads();
  }
}

/// For rows so short that a thread takes one whole.
template <int kPlaces>
__global__ void select_short_kernel(Block block) {
  const std::int64_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= block.rows) return;
  Choice list[kPlaces];
  scan(block, row, 0, 1, list);
#pragma unroll
  for (int place = 0; place < kPlaces; ++place) {
    if (place < block.k) block.winners[row * block.k + place] = list[place].key;
  }
}

template <int kPlaces>
void select(const Block& block) {
  if (block.units <= 32) {
    select_short_kernel<kPlaces><<<(block.rows + 255) / 256, 256>>>(block);
  } else if (block.units <= 8192) {
    select_kernel<kPlaces, 32><<<block.rows, 32>>>(block);
  } else {
    select_kernel<kPlaces, 512><<<block.rows, 512>>>(block);
  }
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

cublasHandle_t make_handle() {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  return handle;
}

}  // namespace

/// Queues, on the default stream, a search for the `k` nearest units of each row. Every array is in
/// device memory. Returns null, or what went wrong.
///
/// @param arithmetic "float32", "tf32", "float16" or "bfloat16", which is also the type of x and w
/// @param products   scratch of [block_rows, units]
extern "C" __attribute__((visibility("default"))) const char* search(
    const char* arithmetic, std::int64_t rows, std::int64_t units, std::int64_t dim, std::int64_t k,
    std::int64_t block_rows, const char* x, const char* w, const float* bias, float* products,
    int* winners) {
  try {
    if (k > 32) return "the baseline finds at most 32 winners";
    static const cublasHandle_t handle = make_handle();
    const std::string_view name = arithmetic;
    const cudaDataType type = name == "float16"    ? CUDA_R_16F
                              : name == "bfloat16" ? CUDA_R_16BF
                                                   : CUDA_R_32F;
    const auto compute = name == "tf32" ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    const std::int64_t row_bytes = dim * (type == CUDA_R_32F ? 4 : 2);
    const float one = 1;
    const float zero = 0;
    for (std::int64_t first = 0; first < rows; first += block_rows) {
      const int count = std::min(block_rows, rows - first);
      check(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, units, count, dim, &one, w, type, dim,
                         x + first * row_bytes, type, dim, &zero, products, CUDA_R_32F, units,
                         compute, CUBLAS_GEMM_DEFAULT));
      const Block block = {products, bias, winners + first * k, count, int(units), int(k)};
      (k == 1 ? select<1> : k <= 3 ? select<3> : select<32>)(block);
    }
    const cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
  } catch (const std::runtime_error& error) {
    static std::string message;
    return (message = error.what()).c_str();
  }
}

// What the manual's C++ snippets take for granted.
#pragma once

#include <iostream>

#include "cpn/cpn.hpp"
#include "cpn/io.hpp"

#if CPN_WITH_CUDA
#include <cuda_runtime_api.h>
#endif
#if CPN_WITH_MPI
#include <mpi.h>
#endif

/// Lets `main` run a snippet by its name.
bool list(const char* name, void (*run)());

struct Scene {
  cpn::Context context{{.device = "cpu"}};
  cpn::Matrix<float> x = cpn::to_floats(cpn::read_array("x.npy"));
  cpn::Matrix<float> y = cpn::to_floats(cpn::read_array("y.npy"));
  cpn::Matrix<float> queries = cpn::to_floats(cpn::read_array("queries.npy"));
  cpn::Network network = cpn::Network::store(context, x, y);
};

#if CPN_WITH_CUDA
struct CudaScene : Scene {
  static float* zeros(std::size_t count) {
    void* memory = nullptr;
    cudaMalloc(&memory, count * sizeof(float));
    cudaMemset(memory, 0, count * sizeof(float));
    return static_cast<float*>(memory);
  }

  std::int64_t rows = 5;
  std::int64_t inputs = network.inputs();
  std::int64_t outputs = network.outputs();
  cudaStream_t stream = nullptr;
  float* device_x = zeros(rows * inputs);
  float* device_y = zeros(rows * outputs);
};
#endif

#if CPN_WITH_MPI
struct MpiScene : Scene {
  MpiScene() { MPI_Init(nullptr, nullptr); }
  MpiScene(const MpiScene&) = delete;
  MpiScene& operator=(const MpiScene&) = delete;
  ~MpiScene() { MPI_Finalize(); }

  cpn::Matrix<float> own_x = x;
  cpn::Matrix<float> own_y = y;
  cpn::Matrix<float> own_queries = queries;
  cpn::Matrix<float> answers{queries.rows(), y.cols()};
  cpn::Matrix<float> own_answers = answers;
};
#endif

# Turns CUDA on where there is a toolkit, and names its runtime in CPN_CUDA_RUNTIME.
include(CheckLanguage)
if(NOT DEFINED CPN_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(cpn_found_cuda ON)
endif()
option(CPN_CUDA "Build the CUDA backend" ${cpn_found_cuda})
if(NOT CPN_CUDA)
  return()
endif()

# Each gets machine code and PTX. Later GPUs compile the compute_80 PTX, since 90a is Hopper's alone.
set(cpn_default_architectures 80 90a)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND "$ENV{CUDAARCHS}" STREQUAL "" AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CUDA_ARCHITECTURES ${cpn_default_architectures} CACHE STRING "CUDA architectures")
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12.0 REQUIRED)

# The kernels need sm_80, so they leave out what is older in a parent project's list.
list(FILTER CMAKE_CUDA_ARCHITECTURES EXCLUDE REGEX "^([1-7][0-9](-.*)?|all|all-major)$")
if(CMAKE_CUDA_ARCHITECTURES STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES ${cpn_default_architectures})
endif()

# A simulator can stand in for the shared runtime, and the static one needs nothing installed.
if(NOT CMAKE_CUDA_RUNTIME_LIBRARY)
  if(CPN_BUILD_TESTS)
    set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  else()
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  endif()
endif()
string(TOLOWER "${CMAKE_CUDA_RUNTIME_LIBRARY}" cpn_runtime_kind)
if(cpn_runtime_kind STREQUAL "static")
  set(CPN_CUDA_RUNTIME CUDA::cudart_static)
else()
  set(CPN_CUDA_RUNTIME CUDA::cudart)
endif()

set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_STANDARD 20)
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)  # CMake learned nvcc's flag in 3.25.2.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

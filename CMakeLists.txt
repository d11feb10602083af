cmake_minimum_required(VERSION 3.22)
project(cpn VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Counterpropagation networks and associative memories, exact on CPUs and GPUs")

option(CPN_BUILD_CLI "Build the cpn command" ${PROJECT_IS_TOP_LEVEL})
option(CPN_BUILD_PYTHON "Build the Python package, which also holds the cpn command" OFF)
option(CPN_BUILD_TESTS "Build the tests and examples" OFF)
option(CPN_BUILD_BENCH "Build the benchmarks" OFF)
option(CPN_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# These follow the caller's own flags, so that -ffast-math in a parent project cannot change a bit.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-fast-math;-ffp-contract=off;-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;$<$<BOOL:${CPN_WERROR}>:-Werror>>")

include(cmake/cuda.cmake)
include(cmake/dependencies.cmake)

# The library's objects. Tests link these, to reach what the library hides.
add_library(cpn_objects OBJECT)
target_include_directories(cpn_objects PUBLIC include src)
target_compile_definitions(cpn_objects PRIVATE CPN_VERSION="${PROJECT_VERSION}")
target_link_libraries(cpn_objects PUBLIC fmt::fmt-header-only)

add_subdirectory(src/network)
add_subdirectory(src/reference)
add_subdirectory(src/cpu)
add_subdirectory(src/ccn)
add_subdirectory(src/dynamics)
add_subdirectory(src/io)
add_subdirectory(src/capi)
add_subdirectory(cuda)
include(cmake/library.cmake)

if(CPN_BUILD_CLI OR CPN_BUILD_PYTHON OR CPN_BUILD_BENCH)
  add_subdirectory(src/cli)
endif()
if(CPN_BUILD_CLI AND CPN_INSTALL)
  cpn_install_command(cpn_command)
endif()
if(CPN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(CPN_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(CPN_BUILD_BENCH)
  add_subdirectory(bench)
endif()

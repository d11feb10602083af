# Finds each dependency among the installed packages, or else downloads a pinned release.
include(FetchContent)

option(CPN_DOWNLOAD "Download the dependencies that are not installed" ON)
set(CPN_DOWNLOAD_FROM "https://github.com" CACHE STRING "GitHub, or a mirror of its archives")

function(cpn_missing what debian reason)
  message(FATAL_ERROR "cpn needs ${what}, which is not installed${reason}.\n"
                      "On Debian or Ubuntu: sudo apt-get install ${debian}\n"
                      "If it is installed elsewhere, add its prefix to CMAKE_PREFIX_PATH.")
endfunction()

# Unpacks release `tag` of a GitHub repository, and sets <name>_SOURCE_DIR.
function(cpn_fetch name repository tag debian)
  if(NOT CPN_DOWNLOAD)
    cpn_missing(${name} "${debian}" ", and CPN_DOWNLOAD is off")
  endif()
  # FetchContent's own download would stop with an error that cannot name the remedy.
  set(url ${CPN_DOWNLOAD_FROM}/${repository}/archive/refs/tags/${tag}.tar.gz)
  set(archive ${PROJECT_BINARY_DIR}/downloads/${name}-${tag}.tar.gz)
  if(NOT EXISTS ${archive})
    message(STATUS "Downloading ${url}")
    file(DOWNLOAD ${url} ${archive}.part STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 30)
    list(POP_FRONT status failed)
    if(failed)
      cpn_missing(${name} "${debian}" ", and downloading ${url} failed: ${status}")
    endif()
    file(RENAME ${archive}.part ${archive})
  endif()
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()
  FetchContent_Declare(cpn_${name} URL ${archive} SOURCE_SUBDIR only-unpack)
  FetchContent_MakeAvailable(cpn_${name})
  FetchContent_GetProperties(cpn_${name} SOURCE_DIR source)
  set(${name}_SOURCE_DIR ${source} PARENT_SCOPE)
endfunction()

# Provides `target`: a parent project's, an installed package's, or that of a downloaded release,
# which is built static, with the options named in DISABLE off, and is never installed.
function(cpn_dependency name version target)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "GITHUB;TAG;DEBIAN" DISABLE)
  if(NOT TARGET ${target})
    find_package(${name} QUIET CONFIG)
    if(${name}_FOUND AND ${name}_VERSION VERSION_LESS version)
      cpn_missing("${name} ${version} or later" "${arg_DEBIAN}" " (found ${${name}_VERSION})")
    endif()
  endif()
  if(TARGET ${target})
    return()
  endif()
  cpn_fetch(${name} ${arg_GITHUB} ${arg_TAG} "${arg_DEBIAN}")
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  foreach(option IN ITEMS BUILD_SHARED_LIBS BUILD_TESTING ${arg_DISABLE})
    set(${option} OFF)
  endforeach()
  add_subdirectory(${${name}_SOURCE_DIR} ${PROJECT_BINARY_DIR}/_deps/${name} EXCLUDE_FROM_ALL)
endfunction()

find_package(OpenMP QUIET COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  cpn_missing("OpenMP for ${CMAKE_CXX_COMPILER}" "g++ (or, for Clang, libomp-dev)" "")
endif()
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  cpn_missing(zlib zlib1g-dev "")
endif()

cpn_dependency(fmt 9.1 fmt::fmt-header-only GITHUB fmtlib/fmt TAG 9.1.0 DEBIAN libfmt-dev)
cpn_dependency(nlohmann_json 3.10 nlohmann_json::nlohmann_json
               GITHUB nlohmann/json TAG v3.11.2 DEBIAN nlohmann-json3-dev)

if(NOT TARGET hwy)
  cpn_dependency(hwy 1.0.3 hwy::hwy GITHUB google/highway TAG 1.0.3 DEBIAN libhwy-dev
                 DISABLE HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_INSTALL HWY_ENABLE_TESTS)
endif()
if(NOT TARGET hwy::hwy)  # Highway's own build lacks the name that its package has.
  add_library(hwy::hwy ALIAS hwy)
endif()

# Debian's xxHash has no CMake package, and its header is all that we use.
if(NOT TARGET xxHash::xxhash)
  find_path(xxHash_INCLUDE_DIR xxhash.h)
  if(NOT xxHash_INCLUDE_DIR)
    cpn_fetch(xxHash Cyan4973/xxHash v0.8.2 libxxhash-dev)
    set(xxHash_INCLUDE_DIR ${xxHash_SOURCE_DIR})
  endif()
  add_library(xxHash::xxhash INTERFACE IMPORTED)
  target_include_directories(xxHash::xxhash INTERFACE ${xxHash_INCLUDE_DIR})
  target_compile_definitions(xxHash::xxhash INTERFACE XXH_INLINE_ALL=)
endif()

if(CPN_BUILD_CLI OR CPN_BUILD_PYTHON OR CPN_BUILD_BENCH)
  cpn_dependency(CLI11 2.1 CLI11::CLI11 GITHUB CLIUtils/CLI11 TAG v2.1.2 DEBIAN libcli11-dev)
endif()
if(CPN_BUILD_TESTS)
  cpn_dependency(GTest 1.11 GTest::gmock GITHUB google/googletest TAG release-1.12.1
                 DEBIAN "libgtest-dev libgmock-dev" DISABLE INSTALL_GTEST)
endif()
if(CPN_BUILD_BENCH)
  cpn_dependency(benchmark 1.6 benchmark::benchmark GITHUB google/benchmark TAG v1.7.1
                 DEBIAN libbenchmark-dev DISABLE BENCHMARK_ENABLE_TESTING BENCHMARK_ENABLE_INSTALL)
endif()

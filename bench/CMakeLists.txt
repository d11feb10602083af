add_executable(cpn_bench learning.cpp main.cpp plain_loop.cpp)
target_link_libraries(cpn_bench PRIVATE cpn_measuring benchmark::benchmark)

# The baseline gets all that the compiler can do for this processor.
set(native -O3 -march=native -fopenmp-simd -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND native -mprefer-vector-width=512)
endif()
set_source_files_properties(plain_loop.cpp PROPERTIES COMPILE_OPTIONS "${native}")

# A module for compare.py, built only when asked for by name.
if(CPN_CUDA AND TARGET CUDA::cublas)
  add_library(cublas_baseline MODULE EXCLUDE_FROM_ALL cublas_baseline.cu)
  target_link_libraries(cublas_baseline PRIVATE CUDA::cublas)
  set_target_properties(cublas_baseline PROPERTIES
                        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()

if(CPN_BUILD_TESTS AND CPN_BUILD_PYTHON)
  add_test(NAME bench.comparison WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
                   ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests)
  set_tests_properties(bench.comparison PROPERTIES LABELS python)
endif()
if(CPN_BUILD_TESTS)
  add_test(NAME bench.check COMMAND cpn_bench --check --scale=0.002 --benchmark_filter=/cpu/|plain)
endif()

add_executable(cpn_bench_interfaces interfaces.cpp)
target_link_libraries(cpn_bench_interfaces PRIVATE cpn::cpn)

# Its peer is SQLite, which nothing else needs.
find_package(SQLite3 QUIET)
if(NOT SQLite3_FOUND)
  cpn_missing(SQLite libsqlite3-dev "")
endif()
add_executable(cpn_bench_ccn ccn.cpp)
target_link_libraries(cpn_bench_ccn PRIVATE cpn::cpn SQLite::SQLite3)
if(CPN_BUILD_TESTS)
  add_test(NAME bench.ccn COMMAND cpn_bench_ccn 2000)
endif()

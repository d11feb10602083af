add_executable(cpn_bench learning.cpp main.cpp plain_loop.cpp)
target_link_libraries(cpn_bench PRIVATE cpn_measuring benchmark::benchmark)

# The baseline gets all that the compiler can do for this processor.
set(native -O3 -march=native -fopenmp-simd -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND native -mprefer-vector-width=512)
endif()
set_source_files_properties(plain_loop.cpp PROPERTIES COMPILE_OPTIONS "${native}")

if(CPN_BUILD_TESTS)
  add_test(NAME bench.check COMMAND cpn_bench --check --scale=0.002 --benchmark_filter=/cpu/|plain)
endif()

# What `cpn bench` measures with. The programs in bench/ share its data and buffers.
add_library(cpn_measuring STATIC cpu_peaks.cpp data.cpp workload.cpp)
target_include_directories(cpn_measuring PUBLIC ../..)
target_compile_definitions(cpn_measuring PUBLIC CPN_BENCH_CUDA=$<BOOL:${CPN_CUDA}>)
target_link_libraries(cpn_measuring PUBLIC cpn::cpn fmt::fmt-header-only)
if(CPN_CUDA)
  target_sources(cpn_measuring PRIVATE gpu_peaks.cu)
  target_link_libraries(cpn_measuring PRIVATE ${CPN_CUDA_RUNTIME})
endif()

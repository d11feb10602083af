# What `cpn bench` measures with. The programs in bench/ share its data and buffers.
find_package(Threads REQUIRED)
add_library(cpn_measuring STATIC cpu_peaks.cpp data.cpp results.cpp workload.cpp)
target_include_directories(cpn_measuring PUBLIC ../..)
target_compile_definitions(cpn_measuring PUBLIC CPN_BENCH_CUDA=$<BOOL:${CPN_CUDA}>)
target_link_libraries(cpn_measuring PUBLIC cpn::cpn fmt::fmt-header-only
                      PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
# It only prints, and optimising its headers fully would be slow.
set_source_files_properties(results.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
if(CPN_CUDA)
  target_sources(cpn_measuring PRIVATE gpu_peaks.cu)
  target_link_libraries(cpn_measuring PRIVATE ${CPN_CUDA_RUNTIME})
endif()

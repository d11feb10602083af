target_sources(cpn_objects PRIVATE
  backend.cpp machine.cpp means.cpp online.cpp packed.cpp parallel.cpp recall.cpp search.cpp simd.cpp sorted.cpp
  targets.cpp)
target_link_libraries(cpn_objects PRIVATE hwy::hwy OpenMP::OpenMP_CXX)

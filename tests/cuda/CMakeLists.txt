if(CPN_CUDA)
  cpn_add_tests(cuda_tests GPU SOURCES learning_test.cpp probe.cu search_test.cpp streams_test.cpp
    small_shapes_test.cpp)
  target_include_directories(cuda_tests PRIVATE ${PROJECT_SOURCE_DIR}/cuda)

  if(CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)90a(-real)?(;|$)")
    set_property(SOURCE search_test.cpp APPEND PROPERTY COMPILE_DEFINITIONS CPN_BUILT_FOR_HOPPER)
  endif()
  # A simulator takes these as other orders of warps, and as that many multiprocessors.
  foreach(n 1 2 3)
    cpn_add_gpu_test(NAME CudaTunings.order${n} COMMAND cuda_tests --gtest_filter=CudaTunings.Wgmma*)
    set_tests_properties(CudaTunings.order${n} PROPERTIES ENVIRONMENT "PTXSIM_SEED=1${n};PTXSIM_SMS=${n}")
  endforeach()
endif()

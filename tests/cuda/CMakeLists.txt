if(CPN_CUDA)
  cpn_add_tests(cuda_tests GPU SOURCES learning_test.cpp probe.cu search_test.cpp streams_test.cpp)
  target_include_directories(cuda_tests PRIVATE ${PROJECT_SOURCE_DIR}/cuda)
endif()

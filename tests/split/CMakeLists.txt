cpn_add_tests(split_test GPU SOURCES arrangements_test.cpp seams_test.cpp)

if(CPN_CUDA)
  target_sources(split_test PRIVATE gpus_test.cpp runtime_faults.cpp)
  target_include_directories(split_test PRIVATE ${PROJECT_SOURCE_DIR}/cuda)
  target_compile_definitions(split_test PRIVATE CPN_TEST_CUDA)
  # The library's calls of these reach runtime_faults.cpp first.
  foreach(call Malloc Free MemGetInfo MallocHost MemcpyAsync MemsetAsync LaunchKernel
      StreamCreateWithFlags StreamSynchronize StreamWaitEvent EventCreateWithFlags EventRecord
      EventSynchronize)
    target_link_options(split_test PRIVATE LINKER:--wrap=cuda${call})
  endforeach()
endif()

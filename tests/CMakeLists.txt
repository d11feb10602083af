include(GoogleTest)

# Runs a command behind the prefix in CPN_GPU_RUNNER.
set(CPN_GPU_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/support/on-gpu CACHE INTERNAL "")
# The exit status of a test that cannot run here.
set(CPN_SKIPPED 77 CACHE INTERNAL "")

# cpn_add_gpu_test(NAME name COMMAND program [argument...])
#
# As add_test, for a command that needs a GPU and exits with 77 where there is none.
function(cpn_add_gpu_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" NAME COMMAND)
  list(POP_FRONT arg_COMMAND program)
  if(TARGET ${program})
    set(program $<TARGET_FILE:${program}>)
  endif()
  add_test(NAME ${arg_NAME} COMMAND ${CPN_GPU_LAUNCHER} ${program} ${arg_COMMAND})
  set_tests_properties(${arg_NAME} PROPERTIES LABELS gpu SKIP_RETURN_CODE ${CPN_SKIPPED})
endfunction()

# cpn_add_tests(target SOURCES file... [GPU])
#
# A GoogleTest executable that can reach the library's internals and tests/support. Give GPU if any
# test has "cuda" or "Cuda" in its full name: those get the label `gpu`, and a process to a suite.
function(cpn_add_tests target)
  cmake_parse_arguments(PARSE_ARGV 1 arg GPU "" SOURCES)
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE cpn_objects cpn_test_support)
  if(arg_GPU)
    set(filter TEST_FILTER "-*cuda*:*Cuda*")
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}_gpu_tests.cmake)
    set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${target})
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support/gpu_tests.cmake.in ${script} @ONLY)
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
  endif()
  gtest_discover_tests(${target} ${filter} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 PROPERTIES SKIP_RETURN_CODE ${CPN_SKIPPED})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

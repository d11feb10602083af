add_executable(same_bits same_bits.cpp)
target_link_libraries(same_bits PRIVATE cpn::cpn)

set(pytest ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set(tests python.host)
add_test(NAME python.host COMMAND ${pytest} -m "not gpu")
if(CPN_CUDA)
  list(APPEND tests python.gpu)
  cpn_add_gpu_test(NAME python.gpu COMMAND ${pytest} -m gpu --exit-77-without-gpu)
endif()
set_property(TEST ${tests} APPEND PROPERTY LABELS python)
set_property(TEST ${tests} PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
             CPN_SAME_BITS=$<TARGET_FILE:same_bits>)

cpn_add_tests(ccn_tests GPU SOURCES ccn_test.cpp)
target_compile_definitions(ccn_tests PRIVATE CPN_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

cpn_add_tests(table_tests GPU SOURCES metrics_test.cpp model_test.cpp rows_test.cpp)
target_compile_definitions(table_tests PRIVATE CPN_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

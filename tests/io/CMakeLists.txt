cpn_add_tests(io_tests SOURCES
  arrays_test.cpp data_table_test.cpp limits_test.cpp model_file_test.cpp output_file_test.cpp)
target_link_libraries(io_tests PRIVATE ZLIB::ZLIB)
target_compile_definitions(io_tests PRIVATE CPN_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

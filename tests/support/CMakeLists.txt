add_library(cpn_test_support OBJECT support.cpp)
target_include_directories(cpn_test_support PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(cpn_test_support PRIVATE CPN_SKIPPED=${CPN_SKIPPED})
# Tests spend longer being compiled than being run.
target_compile_options(cpn_test_support PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-O1>)
target_link_libraries(cpn_test_support PUBLIC GTest::gmock GTest::gtest)

cpn_add_tests(capi_tests SOURCES capi_test.cpp)

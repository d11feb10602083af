cpn_add_tests(cpu_test SOURCES screen_test.cpp)

cpn_add_tests(plot_test SOURCES plot_test.cpp)

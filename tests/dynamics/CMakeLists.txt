cpn_add_tests(dynamics_test SOURCES closed_forms_test.cpp settling_test.cpp)

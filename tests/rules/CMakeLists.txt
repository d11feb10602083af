cpn_add_tests(rules_test SOURCES rules_test.cpp)

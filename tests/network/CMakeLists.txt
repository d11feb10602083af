cpn_add_tests(network_test GPU SOURCES
  agreement_test.cpp
  faults_test.cpp
  learning_test.cpp
  map_test.cpp
  recall_test.cpp
  surroundings_test.cpp)

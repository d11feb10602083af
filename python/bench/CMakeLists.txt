add_library(cpn_overhead MODULE overhead.cpp)
target_link_libraries(cpn_overhead PRIVATE cpn::cpn)
set_target_properties(cpn_overhead PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)

cmake_minimum_required(VERSION 3.22)
project(lookup CXX)

find_package(cpn 0.1 REQUIRED)
add_executable(lookup lookup.cpp)
target_link_libraries(lookup PRIVATE cpn::cpn)

cmake_minimum_required(VERSION 3.22)
project(clusters CXX)

find_package(cpn 0.1 REQUIRED COMPONENTS mpi)
add_executable(clusters clusters.cpp)
target_link_libraries(clusters PRIVATE cpn::mpi)

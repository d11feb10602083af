cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "")
project(graph CXX CUDA)

find_package(cpn 0.1 REQUIRED)
add_executable(graph graph.cu)
set_target_properties(graph PROPERTIES CUDA_STANDARD 17)
target_link_libraries(graph PRIVATE cpn::cpn)

cmake_minimum_required(VERSION 3.22)
# A static cpn with CUDA looks for the toolkit, which CMake does only in a project that has C.
project(sines C Fortran)

find_package(cpn 0.1 REQUIRED)
add_executable(sines cpn.f90 sines.f90)
target_link_libraries(sines PRIVATE cpn::cpn)

cmake_minimum_required(VERSION 3.22)
project(colours C)

find_package(cpn 0.1 REQUIRED)
add_executable(colours colours.c)
target_link_libraries(colours PRIVATE cpn::cpn)

find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  cpn_missing("Python 3.10 or later, with its headers" python3-dev "")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir RESULT_VARIABLE failed
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "The Python package needs nanobind, which is not installed.\n"
                      "Run: ${Python_EXECUTABLE} -m pip install nanobind")
endif()
find_package(nanobind CONFIG REQUIRED)

# The build folder holds the whole package, for PYTHONPATH=build/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/cpn)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cpn cpn/*.py* cpn/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cpn/${module} ${package}/${module} SYMBOLIC)
endforeach()

nanobind_add_module(cpn_python NB_DOMAIN cpn NB_SUPPRESS_WARNINGS
                    src/arrays.cpp src/ccn.cpp src/context_pool.cpp src/module.cpp src/options.cpp
                    src/table.cpp)
set_target_properties(cpn_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(cpn_python PRIVATE cpn_objects cpn_cli)
target_compile_options(nanobind-static PRIVATE -w)
# Other extensions in the process may carry another cpn, or another CUDA runtime.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__core; local: *; };")
target_link_options(cpn_python PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
install(TARGETS cpn_python DESTINATION cpn COMPONENT python EXCLUDE_FROM_ALL)

if(CPN_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(CPN_BUILD_BENCH)
  add_subdirectory(bench)
endif()

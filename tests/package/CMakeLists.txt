add_executable(concurrent_recalls concurrent_recalls.cpp)
target_link_libraries(concurrent_recalls PRIVATE cpn::cpn OpenMP::OpenMP_CXX)
add_test(NAME package.concurrent_recalls COMMAND concurrent_recalls)

function(cpn_add_package_test name script)
  add_test(NAME package.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(package.${name} PROPERTIES SKIP_RETURN_CODE ${CPN_SKIPPED} LABELS package)
endfunction()

cpn_add_package_test(dependencies check-dependencies)
if(NOT CPN_INSTALL)
  return()
endif()

# The kind of library that was not asked for, from the same objects.
if(BUILD_SHARED_LIBS)
  cpn_add_library(cpn_other_kind STATIC)
  set(shared cpn)
  set(static cpn_other_kind)
else()
  cpn_add_library(cpn_other_kind SHARED)
  set(shared cpn_other_kind)
  set(static cpn)
endif()
cpn_install_library(cpn_other_kind EXCLUDE_FROM_ALL)

if(CPN_BUILD_CLI)
  set(command cpn_command)
endif()
cpn_add_package_test(shared check-install ${PROJECT_BINARY_DIR} ${shared} ${command})
cpn_add_package_test(static check-install ${PROJECT_BINARY_DIR} ${static})
if(CPN_CUDA)
  # Not by cpn_add_gpu_test, which would put the compiler too behind the runner.
  cpn_add_package_test(cuda check-cuda ${PROJECT_BINARY_DIR} ${static}
                       -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER})
  set_property(TEST package.cuda APPEND PROPERTY LABELS gpu)
endif()

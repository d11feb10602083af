if(NOT TARGET cpn_mpi)
  return()
endif()
find_package(MPI QUIET COMPONENTS CXX)

# Lets Open MPI run as root, with more ranks than cores, and over shared memory alone.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_odls_base_sigkill_timeout=0)
# Under AddressSanitizer, only whole stacks tell Open MPI's leaks from ours.
set(leaks suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp)
list(APPEND environment LSAN_OPTIONS=${leaks}:fast_unwind_on_malloc=0:print_suppressions=0)
set(mpirun ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})

function(cpn_add_mpi_test name)
  add_test(NAME mpi.${name} COMMAND ${ARGN})
  set_tests_properties(mpi.${name} PROPERTIES ENVIRONMENT "${environment}" LABELS mpi TIMEOUT 300
                       SKIP_RETURN_CODE ${CPN_SKIPPED} RESOURCE_LOCK mpirun)
endfunction()

# It links the objects, as the support code does, rather than a second copy of them in cpn::cpn.
add_executable(mpi_test failures_test.cpp same_bits_test.cpp world.cpp
                        ${PROJECT_SOURCE_DIR}/src/mpi/communicator.cpp)
target_link_libraries(mpi_test PRIVATE cpn_objects cpn_test_support MPI::MPI_CXX)
set(program $<TARGET_FILE:mpi_test> --gtest_brief=1)
cpn_add_mpi_test(same_bits ${mpirun} 4 ${program} --gtest_filter=SameBits.*)
# Ranks that take turns on a core would each wait out another test's time slice, at every collective.
set_property(TEST mpi.same_bits PROPERTY RUN_SERIAL ON)
cpn_add_mpi_test(failures ${mpirun} 3 ${program} --gtest_filter=Failures.*)
if(CPN_CUDA)
  cpn_add_mpi_test(cuda ${mpirun} 3 ${CPN_GPU_LAUNCHER} ${program} --gtest_filter=Cuda.*)
  set_property(TEST mpi.cuda APPEND PROPERTY LABELS gpu)
endif()

if(TARGET cpn_mpi_command)
  add_executable(mpi_program program.cpp)
  target_link_libraries(mpi_program PRIVATE cpn::mpi)
  add_executable(mpi_command_test command_test.cpp)
  target_link_libraries(mpi_command_test PRIVATE cpn_objects cpn_test_support)
  target_compile_definitions(mpi_command_test PRIVATE CPN_MPIRUN="${MPIEXEC_EXECUTABLE}"
                             CPN_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  add_dependencies(mpi_command_test cpn_command cpn_mpi_command mpi_program)
  cpn_add_mpi_test(command mpi_command_test)
endif()

if(CPN_INSTALL AND CPN_BUILD_CLI)
  cpn_add_mpi_test(package ${PROJECT_SOURCE_DIR}/tests/package/check-mpi ${PROJECT_BINARY_DIR}
                   ${mpirun} 3)
  set_property(TEST mpi.package APPEND PROPERTY LABELS package)
endif()

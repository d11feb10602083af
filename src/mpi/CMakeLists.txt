# The work of ranks is part of the library, and needs no MPI. This folder only connects them.
add_subdirectory(../ranks ranks)

if(NOT DEFINED CPN_MPI OR CPN_MPI)
  find_package(MPI 3.0 QUIET COMPONENTS CXX)
endif()
option(CPN_MPI "Build cpn::mpi, and let the cpn command run under mpirun" ${MPI_CXX_FOUND})
if(NOT CPN_MPI)
  return()
elseif(NOT MPI_CXX_FOUND)
  cpn_missing("MPI 3.0 or later" libopenmpi-dev ", and CPN_MPI is on")
endif()

# Always static: it is tiny, and tied to one MPI's binary interface.
add_library(cpn_mpi STATIC communicator.cpp)
add_library(cpn::mpi ALIAS cpn_mpi)
set_target_properties(cpn_mpi PROPERTIES EXPORT_NAME mpi)
target_link_libraries(cpn_mpi PUBLIC cpn::cpn MPI::MPI_CXX)
if(CPN_INSTALL)
  install(TARGETS cpn_mpi EXPORT cpn_mpi ARCHIVE COMPONENT cpn_mpi)
  install(EXPORT cpn_mpi NAMESPACE cpn:: FILE cpn-mpi-targets.cmake
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/cpn COMPONENT cpn_mpi)
endif()

if(CPN_BUILD_CLI)
  add_executable(cpn_mpi_command command.cpp)
  set_target_properties(cpn_mpi_command PROPERTIES OUTPUT_NAME cpn-mpi)
  target_link_libraries(cpn_mpi_command PRIVATE cpn_cli cpn::mpi)
  if(CPN_INSTALL)
    cpn_install_command(cpn_mpi_command)
  endif()
endif()

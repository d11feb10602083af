# The library that users link, cpn::cpn, and its installed package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(CPN_INSTALL "Install the library, its headers and its package files" ${PROJECT_IS_TOP_LEVEL})

# What must be linked after the static library: `packages` to find, their `targets`, and the same as
# `flags`. Plain names serve for the compiler's runtimes, since the user's project may be in C or
# Fortran alone.
function(cpn_static_needs packages targets flags)
  set(runtimes ${OpenMP_CXX_LIB_NAMES} ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtimes EXCLUDE REGEX "^(c|gcc|gcc_s)$")
  set(found ZLIB)
  set(linked ZLIB::ZLIB)
  set(names z)
  if(NOT TARGET hwy)
    list(APPEND found hwy)
    list(APPEND linked hwy::hwy)
    list(APPEND names hwy)
  endif()
  if(CPN_CUDA)
    list(APPEND found CUDAToolkit)
    list(APPEND linked ${CPN_CUDA_RUNTIME})
    string(REPLACE "CUDA::" "" cudart ${CPN_CUDA_RUNTIME})
    list(APPEND names ${cudart} dl rt)
    set(folders -L\${cudalibdir})
  endif()
  list(APPEND names ${runtimes})
  list(TRANSFORM names PREPEND -l)
  set(${packages} ${found} PARENT_SCOPE)
  set(${targets} ${linked} ${runtimes} PARENT_SCOPE)
  set(${flags} ${folders} ${names} PARENT_SCOPE)
endfunction()

# Links cpn_objects into libcpn. `kind` is SHARED or STATIC.
function(cpn_add_library target kind)
  add_library(${target} ${kind})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME cpn EXPORT_NAME cpn LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:cpn_objects>)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  if(kind STREQUAL SHARED)
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  elseif(TARGET hwy)  # Built here and never installed, so it travels inside.
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:hwy>)
  endif()
endfunction()

# Installs `target` and all that goes with it, as a component of that name. Further arguments go to
# each install().
function(cpn_install_library target)
  set(component COMPONENT ${target} ${ARGN})
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cpn)
  set(made ${CMAKE_CURRENT_BINARY_DIR}/package)

  get_target_property(type ${target} TYPE)
  set(packages "")
  set(flags "")
  if(type STREQUAL STATIC_LIBRARY)
    cpn_static_needs(packages targets flags)
    list(TRANSFORM targets REPLACE "(.+)" "$<INSTALL_INTERFACE:$<LINK_ONLY:\\1>>")
    target_link_libraries(${target} INTERFACE ${targets})
  endif()
  list(JOIN flags " " flags)
  foreach(folder LIB INCLUDE)
    file(RELATIVE_PATH ${folder}_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
         ${CMAKE_INSTALL_FULL_${folder}DIR})
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/cpn.pc.in ${made}/cpn.pc @ONLY)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/cpn-config.cmake.in ${made}/cpn-config.cmake @ONLY)
  write_basic_package_version_file(${made}/cpn-config-version.cmake COMPATIBILITY SameMinorVersion)

  install(TARGETS ${target} EXPORT ${target} ARCHIVE ${component} LIBRARY ${component}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target} NAMESPACE cpn:: FILE cpn-targets.cmake DESTINATION ${package_dir}
          ${component})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/cpn TYPE INCLUDE ${component})
  install(FILES ${made}/cpn-config.cmake ${made}/cpn-config-version.cmake
          DESTINATION ${package_dir} ${component})
  install(FILES ${made}/cpn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${component})
endfunction()

# Installs a program so that it finds the shared library wherever the prefix is moved.
function(cpn_install_command target)
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_library})
  install(TARGETS ${target} COMPONENT ${target})
endfunction()

if(BUILD_SHARED_LIBS)
  cpn_add_library(cpn SHARED)
else()
  cpn_add_library(cpn STATIC)
endif()
add_library(cpn::cpn ALIAS cpn)
if(CPN_INSTALL)
  cpn_install_library(cpn)
endif()

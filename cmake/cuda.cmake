# Turns CUDA on where there is a toolkit.
include(CheckLanguage)
if(NOT DEFINED CPN_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(cpn_found_cuda ON)
endif()
option(CPN_CUDA "Build the CUDA backend" ${cpn_found_cuda})

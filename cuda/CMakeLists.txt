if(NOT CPN_CUDA)
  target_sources(cpn_objects PRIVATE absent.cpp)
  return()
endif()

target_sources(cpn_objects PRIVATE
  backend.cpp conveyor.cpp means.cpp mirrors.cpp online.cpp recall.cpp runtime.cpp searcher.cpp
  self_check.cpp workspace.cpp
  kernels/blend.cu kernels/decide.cu kernels/decide_close.cu kernels/direct_narrow.cu
  kernels/direct_wide.cu kernels/distances.cu kernels/frame.cu kernels/merge.cu kernels/outstars.cu
  kernels/round_units.cu kernels/screen.cu kernels/screen_close.cu kernels/sort.cu kernels/stage.cu
  kernels/sums.cu kernels/walk.cu)
target_sources(cpn_objects PRIVATE kernels/screen_wgmma.cu)
target_sources(cpn_objects PRIVATE ccn/answer.cu ccn/run.cpp)
target_sources(cpn_objects PRIVATE blend.cpp kernels/scatter.cu)
set(fused_and_scan kernels/fused.cu kernels/quantise.cu kernels/scan.cu kernels/sift.cu)
target_sources(cpn_objects PRIVATE ${fused_and_scan})
target_link_libraries(cpn_objects PUBLIC ${CPN_CUDA_RUNTIME})

# The arithmetic flags follow the caller's own, so that --use_fast_math cannot change a bit.
set(flags --expt-relaxed-constexpr -fmad=false -ftz=false -prec-div=true -prec-sqrt=true)
if(CPN_WERROR)
  list(APPEND flags -Werror=all-warnings)
  set_property(TARGET cpn_objects PROPERTY CUDA_COMPILER_LAUNCHER
               ${PROJECT_SOURCE_DIR}/cmake/refuse-slow-wgmma ${CMAKE_CUDA_COMPILER_LAUNCHER})
endif()
if(CPN_BUILD_TESTS)
  list(APPEND flags -lineinfo)
endif()
target_compile_options(cpn_objects PUBLIC "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:${flags}>>")

# The tensor-core kernels are near the limit of registers. With CPN_WERROR, a spill fails the build.
set_source_files_properties(kernels/screen.cu kernels/screen_close.cu kernels/screen_wgmma.cu
  TARGET_DIRECTORY cpn_objects
  PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-Xptxas=-warn-spills,-warn-lmem-usage>")
set_source_files_properties(${fused_and_scan} TARGET_DIRECTORY cpn_objects
  PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-Xptxas=-warn-spills>")

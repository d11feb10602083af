option(CPN_BUILD_FUZZERS "Build the libFuzzer harnesses, with the flags that fuzz/run sets" OFF)
if(NOT CPN_BUILD_FUZZERS)
  return()
endif()

foreach(name IN ITEMS model array csv_table data_table)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE cpn_objects)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()

add_executable(fuzz_seeds seeds.cpp)
target_link_libraries(fuzz_seeds PRIVATE cpn_objects ZLIB::ZLIB)

# Each example prints its results, and fails if they are not what docs/examples.md says.
foreach(example IN ITEMS quickstart orientation characters stuck_vector parity ccn)
  add_executable(example_${example} ${example}.cpp)
  target_link_libraries(example_${example} PRIVATE cpn::cpn)
  add_test(NAME example.${example} COMMAND example_${example})
endforeach()
set_tests_properties(example.quickstart PROPERTIES PASS_REGULAR_EXPRESSION "^20 15\n$")

add_subdirectory(bench)

set(options options/bench.cpp options/ccn.cpp options/learning.cpp options/parser.cpp
            options/plot.cpp options/querying.cpp options/shared.cpp options/table.cpp)
add_library(cpn_cli STATIC
  bench/command.cpp ${options}
  table/eval.cpp table/learn.cpp table/recall.cpp table/session.cpp
  ccn.cpp cli.cpp eval.cpp figures.cpp files.cpp info.cpp learn.cpp learning.cpp progress.cpp queries.cpp
  recall.cpp report.cpp signals.cpp thresholds.cpp)
target_include_directories(cpn_cli PUBLIC ..)
target_link_libraries(cpn_cli PUBLIC cpn::cpn
                      PRIVATE cpn_measuring CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
# These run once, and optimising their headers fully would take most of the build's time.
set_source_files_properties(bench/command.cpp ${options} report.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)

target_sources(cpn_cli PRIVATE job.cpp launcher.cpp)

add_executable(cpn_command main.cpp)
set_target_properties(cpn_command PROPERTIES OUTPUT_NAME cpn)
target_link_libraries(cpn_command PRIVATE cpn_cli)

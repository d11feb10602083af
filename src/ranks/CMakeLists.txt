target_sources(cpn_objects PRIVATE backend.cpp ranks.cpp sharded.cpp work.cpp)

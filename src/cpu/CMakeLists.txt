target_sources(cpn_objects PRIVATE primitives.cpp)

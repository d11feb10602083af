target_sources(cpn_objects PRIVATE panels.cpp svg.cpp)

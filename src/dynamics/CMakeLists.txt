target_sources(cpn_objects PRIVATE evolve.cpp layers.cpp)

target_sources(cpn_objects PRIVATE absent.cpp)

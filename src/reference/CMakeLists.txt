target_sources(cpn_objects PRIVATE reference.cpp)

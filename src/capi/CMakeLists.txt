target_sources(cpn_objects PRIVATE capi.cpp ccn.cpp)

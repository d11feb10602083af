target_sources(cpn_objects PRIVATE file.cpp neurons.cpp population.cpp records.cpp)

target_sources(cpn_objects PRIVATE
  checks.cpp file.cpp neuron_memory.cpp neurons.cpp population.cpp records.cpp)

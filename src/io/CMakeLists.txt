target_sources(cpn_objects PRIVATE
  array_writer.cpp convert.cpp csv.cpp csv_table.cpp dense.cpp file.cpp gzip.cpp idx.cpp
  model_file.cpp npy.cpp read_array.cpp safetensors.cpp vecs.cpp)
target_link_libraries(cpn_objects PRIVATE nlohmann_json::nlohmann_json xxHash::xxhash ZLIB::ZLIB)

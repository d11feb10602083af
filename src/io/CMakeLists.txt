target_sources(cpn_objects PRIVATE
  array_writer.cpp convert.cpp csv.cpp dense.cpp file.cpp gzip.cpp idx.cpp
  model_file.cpp npy.cpp read_array.cpp safetensors.cpp vecs.cpp
  text/cells.cpp text/columns.cpp text/csv_table.cpp text/csv_writer.cpp text/data_table.cpp
  text/piece.cpp text/reader.cpp text/scanner.cpp text/survey.cpp text/text_stream.cpp)
target_link_libraries(cpn_objects PRIVATE nlohmann_json::nlohmann_json xxHash::xxhash ZLIB::ZLIB)

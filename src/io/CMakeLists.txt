target_sources(cpn_objects PRIVATE file.cpp model_file.cpp safetensors.cpp)
target_link_libraries(cpn_objects PRIVATE nlohmann_json::nlohmann_json xxHash::xxhash ZLIB::ZLIB)

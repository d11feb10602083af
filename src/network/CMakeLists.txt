target_sources(cpn_objects PRIVATE
  backend.cpp context.cpp edit.cpp layer.cpp names.cpp network.cpp pairs.cpp recall.cpp rows.cpp
  storage.cpp summaries.cpp table.cpp threads.cpp)

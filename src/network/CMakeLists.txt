target_sources(cpn_objects PRIVATE
  backend.cpp context.cpp edit.cpp fail.cpp layer.cpp map.cpp names.cpp network.cpp pairs.cpp recall.cpp rows.cpp
  storage.cpp summaries.cpp table.cpp threads.cpp
  learn/arrange.cpp learn/batch_rule.cpp learn/checkpoint.cpp learn/fingerprint.cpp learn/neighbours.cpp learn/online_rule.cpp
  learn/start.cpp learn/train.cpp)
target_sources(cpn_objects PRIVATE split/partial_sums.cpp split/shards.cpp split/streaming.cpp
  split/team.cpp)
target_link_libraries(cpn_objects PRIVATE OpenMP::OpenMP_CXX)

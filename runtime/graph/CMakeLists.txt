target_sources(apse_objects PRIVATE
  graph.cpp graph_halts.cpp recording.cpp ../abi/graph.cpp ../task/recording_line.cpp)

target_sources(apse_objects PRIVATE ../abi/collective.cpp collectives.cpp rounds.cpp)

target_sources(apse_objects PRIVATE failure.cpp text.cpp workers.cpp)

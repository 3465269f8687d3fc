target_sources(apse_objects PRIVATE failure.cpp growable_struct.cpp text.cpp workers.cpp)

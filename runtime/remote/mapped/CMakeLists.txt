target_sources(apse_objects PRIVATE
  block_table.cpp exports.cpp file_drop.cpp imports.cpp mirror.cpp recalls.cpp
  shared_slabs.cpp)

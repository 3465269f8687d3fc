target_sources(apse_objects PRIVATE
  batch.cpp mover.cpp routines.cpp)
apse_embed_image(mover mover_device.cpp mover.cpp)

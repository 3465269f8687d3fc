target_sources(apse_objects PRIVATE
  atomic_kernel.cpp atomics.cpp host_atomic.cpp local_atomics.cpp)
apse_embed_image(atomic atomic_device.cpp atomic_kernel.cpp)

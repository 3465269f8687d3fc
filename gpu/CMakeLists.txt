target_sources(apse_objects PRIVATE
  host_memory.cpp
  cpu/cpu_backend.cpp cpu/host_launch.cpp cpu/ledger.cpp cpu/queue.cpp)

if(APSE_HAS_CUDA)
  target_sources(apse_objects PRIVATE cuda/card.cpp cuda/cuda_backend.cpp cuda/driver.cpp)
  target_compile_definitions(apse_objects PUBLIC APSE_HAS_CUDA)
  # Headers only: the driver is loaded at run time.
  target_include_directories(apse_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

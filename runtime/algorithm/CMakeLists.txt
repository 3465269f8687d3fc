target_sources(apse_objects PRIVATE
  algorithm_kernels.cpp element_type.cpp host_fold.cpp host_sort.cpp reduce.cpp scan.cpp sort.cpp
  workspace.cpp)

if(APSE_HAS_HIPCC)
  find_path(APSE_ROCPRIM_INCLUDE_DIR rocprim/rocprim.hpp HINTS ${APSE_HIP_INCLUDE_DIR})
  if(NOT APSE_ROCPRIM_INCLUDE_DIR)
    message(WARNING "Apse: without rocPRIM, reduce, scan and sort will go through the host")
    return()
  endif()
endif()
apse_embed_image(algorithm device/kernels.cpp algorithm_kernels.cpp)

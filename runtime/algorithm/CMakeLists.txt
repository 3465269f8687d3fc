target_sources(apse_objects PRIVATE
  ../abi/algorithm.cpp algorithm_kernels.cpp element_type.cpp host_fold.cpp host_sort.cpp reduce.cpp
  scan.cpp sort.cpp workspace.cpp)

if(APSE_HAS_HIPCC)
  find_path(APSE_ROCPRIM_INCLUDE_DIR rocprim/rocprim.hpp HINTS ${APSE_HIP_INCLUDE_DIR})
  if(NOT APSE_ROCPRIM_INCLUDE_DIR)
    message(WARNING "Apse: without rocPRIM, reduce, scan and sort will go through the host")
    return()
  endif()
endif()
if(APSE_IMAGE_BACKEND)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/algorithm_image)
  apse_device_image(${image} ${CMAKE_CURRENT_SOURCE_DIR}/device/kernels.cpp)
  add_custom_target(apse_algorithm_image DEPENDS ${image})
  add_dependencies(apse_objects apse_algorithm_image)
  set_source_files_properties(algorithm_kernels.cpp TARGET_DIRECTORY apse_objects PROPERTIES
    OBJECT_DEPENDS ${image}
    COMPILE_DEFINITIONS "APSE_ALGORITHM_IMAGE=\"${image}\";APSE_ALGORITHM_BACKEND=${APSE_IMAGE_BACKEND}")
endif()

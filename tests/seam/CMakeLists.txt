# The back ends themselves, through gpu/backend.hpp.
set(image_source ${CMAKE_CURRENT_SOURCE_DIR}/image_kernels.cpp)

add_library(apse_seam_host_image MODULE ${image_source})
target_link_libraries(apse_seam_host_image PRIVATE apse_headers)
set_target_properties(apse_seam_host_image PROPERTIES
  PREFIX "" OUTPUT_NAME host_image LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)
set(host_image ${CMAKE_CURRENT_BINARY_DIR}/host_image${CMAKE_SHARED_MODULE_SUFFIX})

set(backends cpu)
set(device_image ${CMAKE_CURRENT_BINARY_DIR}/device_image)
if(APSE_HAS_CUDA)
  list(APPEND backends cuda)
  # It holds PTX, which suits every card.
  set(image_compiler ${CMAKE_CUDA_COMPILER} -x cu -std=c++20 -fatbin -arch=compute_80)
elseif(APSE_HAS_HIPCC)
  list(APPEND backends hip)
  set(image_compiler ${APSE_HIPCC_COMMAND} --genco)
endif()
if(image_compiler)
  add_custom_command(OUTPUT ${device_image} DEPENDS ${image_source} VERBATIM
    COMMAND ${image_compiler} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/include
            ${image_source} -o ${device_image})
else()
  # Anything that is no shared object can stand for a GPU's image.
  set(device_image ${image_source})
endif()

apse_test_program(apse-seam cu_mask_test.cpp device_test.cpp images.cpp module_test.cpp
  seam_test.cpp second_process.cpp shared_slab_test.cpp)
add_dependencies(apse-seam apse_seam_host_image)
set_source_files_properties(images.cpp PROPERTIES OBJECT_DEPENDS "${host_image};${device_image}"
  COMPILE_DEFINITIONS "APSE_HOST_IMAGE=\"${host_image}\";APSE_DEVICE_IMAGE=\"${device_image}\"")

foreach(backend IN LISTS backends)
  apse_test(seam.${backend} apse-seam APSE_BACKEND=${backend})
endforeach()

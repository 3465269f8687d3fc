# Kernels as images, which a back end loads as modules: the library's own, and those of its tests.

# APSE_IMAGE_BACKEND names the back end whose compiler makes them, if there is one.
set(APSE_IMAGE_BACKEND "")
if(APSE_HAS_CUDA)
  set(APSE_IMAGE_BACKEND APSE_BACKEND_CUDA)
  apse_nvcc_command(image_command)
  list(APPEND image_command -fatbin)
elseif(APSE_HAS_HIPCC)
  set(APSE_IMAGE_BACKEND APSE_BACKEND_HIP)
  get_property(image_command GLOBAL PROPERTY APSE_HIPCC_COMMAND)
  list(APPEND image_command -O3 --genco)
endif()

# Compiles the kernels of <source> into <image>, a file that a back end can load as a module.
function(apse_device_image image source)
  add_custom_command(OUTPUT ${image} DEPENDS ${source} DEPFILE ${image}.d VERBATIM
    COMMAND ${image_command} -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_BINARY_DIR}/include -MD -MF ${image}.d ${source} -o ${image})
endfunction()

# For the library's own kernels. If there is a GPU compiler, <embedder> is compiled with the path of
# their image as APSE_<NAME>_IMAGE, and its back end as APSE_<NAME>_BACKEND.
function(apse_embed_image name source embedder)
  if(NOT APSE_IMAGE_BACKEND)
    return()
  endif()
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}_image)
  apse_device_image(${image} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  add_custom_target(apse_${name}_image DEPENDS ${image})
  add_dependencies(apse_objects apse_${name}_image)
  string(TOUPPER APSE_${name} prefix)
  set_source_files_properties(${embedder} TARGET_DIRECTORY apse_objects PROPERTIES
    OBJECT_DEPENDS ${image}
    COMPILE_DEFINITIONS "${prefix}_IMAGE=\"${image}\";${prefix}_BACKEND=${APSE_IMAGE_BACKEND}")
endfunction()

# CMake's own HIP language does not work with Debian's packages, so hipcc runs as a custom command.
if(APSE_HAS_HIPCC)
  list(TRANSFORM APSE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE offload_flags)
  # With nvcc installed too, hipcc would choose NVIDIA's platform.
  set(APSE_HIPCC_COMMAND
    ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${APSE_HIP_COMPILER} ${offload_flags} -std=c++20
    -isystem ${CMAKE_CURRENT_LIST_DIR}/hipcc)
endif()

# Compiles <source> with the include directories and definitions of <target>, into <out_object>.
function(apse_hipcc_object target source out_object)
  cmake_path(ABSOLUTE_PATH source NORMALIZE)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
  string(MAKE_C_IDENTIFIER ${name} flat_name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.${flat_name}.o)
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  # Naming /usr/include would put it before the compiler's own headers.
  set(includes "$<FILTER:${includes},EXCLUDE,^/usr/include$>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(flags -Wall -Wextra -Wshadow -fPIC $<$<BOOL:${APSE_WERROR}>:-Werror>
            $<IF:$<CONFIG:Debug>,-O1,-O3$<SEMICOLON>-DNDEBUG>)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
    COMMAND ${APSE_HIPCC_COMMAND} "${flags}" "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
            "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
            -MD -MF ${object}.d -c ${source} -o ${object}
    COMMENT "Building HIP object for ${name}" COMMAND_EXPAND_LISTS VERBATIM)
  set(${out_object} ${object} PARENT_SCOPE)
endfunction()

function(apse_hip_kernels target)
  get_target_property(type ${target} TYPE)
  foreach(source IN LISTS ARGN)
    apse_hipcc_object(${target} ${source} object)
    target_sources(${target} PRIVATE ${object})
    # An object library passes on only what it has compiled itself.
    if(type STREQUAL "OBJECT_LIBRARY")
      target_sources(${target} INTERFACE ${object})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${target} PUBLIC apse_hip_runtime)
endfunction()

# apse_kernels(<target> <source>...)
#
# Adds C++ sources that hold APSE_KERNEL code to a target. They go through the GPU compiler if there
# is one, and otherwise through the C++ compiler, for the CPU back end alone.
function(apse_kernels target)
  if(APSE_HAS_HIPCC)
    apse_hip_kernels(${target} ${ARGN})
    return()
  endif()
  target_sources(${target} PRIVATE ${ARGN})
  if(APSE_HAS_CUDA)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>"
      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=cross-execution-space-call>")
  endif()
endfunction()

# The back ends for which this build has kernels.
set(APSE_TEST_BACKENDS cpu)
if(APSE_HAS_CUDA)
  list(APPEND APSE_TEST_BACKENDS cuda)
elseif(APSE_HAS_HIPCC)
  list(APPEND APSE_TEST_BACKENDS hip)
endif()

# APSE_IMAGE_BACKEND names the back end whose compiler makes kernel images, if there is one.
if(APSE_HAS_CUDA)
  set(APSE_IMAGE_BACKEND APSE_BACKEND_CUDA)
  set(image_command ${CMAKE_CUDA_COMPILER} -x cu -std=c++20 --expt-relaxed-constexpr -fatbin)
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND image_command -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  endif()
  foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
    if(architecture MATCHES "^([0-9]+[af]?)(-real)?$")
      list(APPEND image_command -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
    endif()
    if(architecture MATCHES "^([0-9]+[af]?)(-virtual)?$")
      list(APPEND image_command -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
    endif()
    if(architecture MATCHES "^(all|all-major|native)$")
      list(APPEND image_command -arch=${architecture})
    endif()
  endforeach()
elseif(APSE_HAS_HIPCC)
  set(APSE_IMAGE_BACKEND APSE_BACKEND_HIP)
  set(image_command ${APSE_HIPCC_COMMAND} -O3 --genco)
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

# apse_kernels(), for this tree, for a project that holds it, and for the installed package.
include(${CMAKE_CURRENT_LIST_DIR}/KernelCompiler.cmake)

# apse_kernels(<target> <source>...)
#
# Adds C++ sources that hold APSE_KERNEL code to a target of this directory. They go through the
# chosen GPU compiler, or else through the C++ compiler, for the CPU back end alone.
function(apse_kernels target)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "apse_kernels: there is no target '${target}'")
  endif()
  get_property(backend GLOBAL PROPERTY APSE_KERNEL_BACKEND)
  set(lambda_flags --extended-lambda -Werror=cross-execution-space-call)

  if(backend STREQUAL "cpu")
    target_sources(${target} PRIVATE ${ARGN})
  elseif(backend STREQUAL "hip")
    # CMake's own HIP language does not work with Debian's packages.
    get_property(hipcc GLOBAL PROPERTY APSE_HIPCC_COMMAND)
    apse_compile_by_command(${target} LANGUAGE HIP RUNTIME apse_hip_runtime SOURCES ${ARGN}
                            COMMAND ${hipcc} -fPIC $<IF:$<CONFIG:Debug>,-O1,-O3>)
  elseif(CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    # This directory has enabled CMake's CUDA language, in a version that knows of C++20.
    target_sources(${target} PRIVATE ${ARGN})
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
    get_target_property(standard ${target} CUDA_STANDARD)
    if(NOT standard GREATER 20)
      set_target_properties(${target} PROPERTIES CUDA_STANDARD 20)
    endif()
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;${lambda_flags};${APSE_KERNEL_FLAGS}>")
  else()
    # A function cannot enable a language, and a library should not do so for its user.
    if(NOT TARGET CUDA::cudart_static)
      apse_find_cuda_toolkit()
    endif()
    apse_nvcc_command(nvcc)
    separate_arguments(cuda_flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS}")
    apse_compile_by_command(${target} LANGUAGE CUDA RUNTIME CUDA::cudart_static SOURCES ${ARGN}
                            COMMAND ${CMAKE_CUDA_COMPILER_LAUNCHER} ${nvcc} ${lambda_flags}
                                    -Xcompiler=-fPIC $<IF:$<CONFIG:Debug>,-g,-O3> ${cuda_flags})
  endif()
endfunction()

# Compiles SOURCES by COMMAND, with the include directories and definitions of <target>, and links
# the objects and the vendor's RUNTIME into it.
function(apse_compile_by_command target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LANGUAGE;RUNTIME" "SOURCES;COMMAND")
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  # Naming /usr/include would put it before the compiler's own headers.
  set(includes "$<FILTER:${includes},EXCLUDE,^/usr/include$>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  get_target_property(type ${target} TYPE)

  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE name)
    string(MAKE_C_IDENTIFIER ${name} flat_name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.${flat_name}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
      COMMAND ${arg_COMMAND} $<$<CONFIG:Release,RelWithDebInfo,MinSizeRel>:-DNDEBUG>
              ${APSE_KERNEL_FLAGS} "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
              -MD -MF ${object}.d -c ${source} -o ${object}
      COMMENT "Building ${arg_LANGUAGE} object for ${name}" COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${object})
    # An object library passes on only what it has compiled itself.
    if(type STREQUAL "OBJECT_LIBRARY")
      target_sources(${target} INTERFACE ${object})
    endif()
  endforeach()

  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  # target_link_libraries() would tie the caller to its form with keywords.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${arg_RUNTIME})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${arg_RUNTIME})
endfunction()

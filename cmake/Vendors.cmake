# Finds the GPU toolkits. APSE_HAS_CUDA and APSE_HAS_HIP say which back ends are built, and
# APSE_BACKENDS lists all. Kernels go through nvcc if there is CUDA, and through hipcc if
# APSE_HAS_HIPCC.
set(APSE_BACKENDS cpu)

apse_choice(APSE_HIP "Build the HIP back end, which needs only headers: AUTO, ON or OFF")
set(APSE_HAS_HIP OFF)
if(APSE_HIP)
  apse_find_hip_headers()
  if(APSE_HIP_INCLUDE_DIR)
    file(STRINGS ${APSE_HIP_INCLUDE_DIR}/hip/hip_version.h major REGEX "define HIP_VERSION_MAJOR ")
    string(REGEX MATCH "[0-9]+" APSE_HIP_MAJOR "${major}")
    if(APSE_HIP_MAJOR GREATER_EQUAL 5)
      set(APSE_HAS_HIP ON)
      list(APPEND APSE_BACKENDS hip)
    endif()
  endif()
  if(NOT APSE_HAS_HIP AND APSE_HIP STREQUAL "ON")
    message(FATAL_ERROR "APSE_HIP is ON, but no headers of HIP 5 or later were found")
  endif()
endif()

apse_choose_kernel_compiler(kernel_backend cuda ${APSE_BACKENDS})
set(APSE_HAS_CUDA OFF)
set(APSE_HAS_HIPCC OFF)
if(kernel_backend STREQUAL "cuda")
  set(APSE_HAS_CUDA ON)
  list(APPEND APSE_BACKENDS cuda)
elseif(kernel_backend STREQUAL "hip")
  set(APSE_HAS_HIPCC ON)
endif()

# The back ends for which this build has kernels.
set(APSE_TEST_BACKENDS cpu ${kernel_backend})
list(REMOVE_DUPLICATES APSE_TEST_BACKENDS)

# The libraries do without CMake's CUDA language, which would write to a parent project's cache.
if(APSE_HAS_CUDA AND (APSE_PROGRAMS OR APSE_TESTS))
  get_property(nvcc GLOBAL PROPERTY APSE_NVCC)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${nvcc} CACHE FILEPATH "CUDA compiler" FORCE)
  endif()
  apse_cuda_architectures(CMAKE_CUDA_ARCHITECTURES)
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  # CMake before 3.25.2 does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
if(APSE_HAS_CUDA)
  apse_find_cuda_toolkit()
endif()
message(STATUS "Apse: CUDA back end: ${APSE_HAS_CUDA}")
message(STATUS "Apse: HIP back end: ${APSE_HAS_HIP}; kernels through hipcc: ${APSE_HAS_HIPCC}")

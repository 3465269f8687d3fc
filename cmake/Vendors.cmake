# Finds the GPU toolkits, and sets APSE_HAS_CUDA.
include(CheckLanguage)

set(APSE_HAS_CUDA OFF)
if(APSE_CUDA)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    # NVIDIA's installers leave nvcc off the PATH.
    find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
                 PATH_SUFFIXES bin)
  endif()
  if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    execute_process(COMMAND $ENV{CUDACXX} ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner)
    string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" banner "${banner}")
    if(CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.4)
      set(APSE_HAS_CUDA ON)
    endif()
  endif()
  if(NOT APSE_HAS_CUDA AND NOT APSE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "APSE_CUDA is ON, but no nvcc of CUDA 12.4 or later was found")
  endif()
endif()

if(APSE_HAS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  # CMake before 3.25.2 does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  find_package(CUDAToolkit REQUIRED)
endif()
message(STATUS "Apse: CUDA back end: ${APSE_HAS_CUDA}")

# What shortens Apse's own build.

# Merging sources more than halves the build, and lets the hot paths inline across files.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 30)
endif()

# A parent project chooses its own launcher.
option(APSE_CCACHE "Compile through ccache, if it is found" ${PROJECT_IS_TOP_LEVEL})
if(APSE_CCACHE)
  find_program(ccache ccache NO_CACHE)
endif()
if(APSE_CCACHE AND ccache)
  foreach(language C CXX CUDA)
    if(NOT CMAKE_${language}_COMPILER_LAUNCHER)
      # With relative paths, one build folder takes what another has compiled. The sloppiness is
      # what ccache asks for precompiled headers.
      set(CMAKE_${language}_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
          CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=pch_defines,time_macros ${ccache})
    endif()
  endforeach()
endif()

# apse_merged_kernels(<target> <source>...)
#
# apse_kernels(), but a GPU compiler takes the sources five at a time: it reads the headers three
# times for each run, and CMake's merging does not reach it. Call it once for a target.
function(apse_merged_kernels target)
  if(NOT CMAKE_UNITY_BUILD OR NOT (APSE_HAS_CUDA OR APSE_HAS_HIPCC))
    apse_kernels(${target} ${ARGN})
    return()
  endif()
  list(LENGTH ARGN count)
  math(EXPR last "${count} - 1")
  foreach(first RANGE 0 ${last} 5)
    list(SUBLIST ARGN ${first} 5 batch)
    set(includes "")
    foreach(source IN LISTS batch)
      cmake_path(ABSOLUTE_PATH source NORMALIZE)
      string(APPEND includes "#include \"${source}\"\n")
    endforeach()
    set(merged ${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels_${first}.cpp)
    file(CONFIGURE OUTPUT ${merged} CONTENT "@includes@" @ONLY)
    apse_kernels(${target} ${merged})
  endforeach()
endfunction()

# apse_unoptimised(<target>): for code whose speed matters to no one. Of the copies of an inline
# function the linker keeps the first, so link it after what does matter. A program's own objects come
# first, so they must not use the arrays and loops of its libraries.
function(apse_unoptimised target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O0>)
endfunction()

find_package(GTest REQUIRED)
# Asked anew each time, since it may have been installed meanwhile.
include(CheckIncludeFileCXX)
if(NOT APSE_HAS_DLPACK)
  unset(APSE_HAS_DLPACK CACHE)
endif()
check_include_file_cxx(dlpack/dlpack.h APSE_HAS_DLPACK)

# Optimising the tests' own code would cost more time than it saves.
add_compile_options("$<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O0>")
# For nvcc this is the level of the host code. Kernels stay optimised.
string(REGEX REPLACE "-O[1-3]" "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
if(APSE_HAS_HIPCC)
  list(APPEND APSE_KERNEL_FLAGS -Xarch_host -O0)
endif()

# Each program takes the usual linker seconds.
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold APSE_HAS_MOLD)
if(APSE_HAS_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

add_library(apse_test_fixture OBJECT
  support/probe.cpp support/runtime_test.cpp support/sanitizers.cpp support/strided_case.cpp)
target_link_libraries(apse_test_fixture PUBLIC apse_objects GTest::gtest)
target_precompile_headers(apse_test_fixture PRIVATE support/precompiled.hpp)

# apse_precompiled(<target>): its C++ sources start from the fixture's precompiled header. It must
# link apse_objects, and have no compile options of its own.
function(apse_precompiled target)
  target_precompile_headers(${target} REUSE_FROM apse_test_fixture)
endfunction()

add_library(apse_test_support OBJECT support/main.cpp)
apse_merged_kernels(apse_test_support support/gate.cpp support/kernels.cpp)
target_link_libraries(apse_test_support PUBLIC apse_objects GTest::gtest)
apse_precompiled(apse_test_support)

# For images that the CPU back end loads. It takes a global's size from the symbol table, where
# Clang's ASan would count its padding.
set(host_image_options "")
if(APSE_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set(host_image_options "SHELL:-mllvm -asan-globals=0")
endif()

add_subdirectory(images)

# apse_test_program(<name> <source>...): GoogleTest cases linked with the library's objects.
function(apse_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE apse_test_support apse_test_fixture apse_test_images apse_objects)
  apse_precompiled(${name})
endfunction()

# apse_host_test_program(<name> <source>...): likewise, with no kernels and no vendor's runtime.
function(apse_host_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE apse_test_fixture apse_objects GTest::gtest_main)
  apse_precompiled(${name})
endfunction()

# apse_test(<name> <program> [<VARIABLE=value>...]): a run of a GoogleTest program.
function(apse_test name program)
  add_test(NAME ${name} COMMAND ${program} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  apse_test_environment(${name} LONG ${ARGN})
endfunction()

# apse_output_test(<name> RUN <command>... [ENV <variable>=<value>...] [EXIT <code>] [PRINTS <regex>])
#
# Checks a command's exit code (by default 0) and its output. ctest's own check of the output would
# overlook the exit code.
function(apse_output_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "EXIT;PRINTS" "RUN;ENV")
  if(NOT DEFINED test_EXIT)
    set(test_EXIT 0)
  endif()
  list(POP_FRONT test_RUN program)
  add_test(NAME ${name}
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=${program} "-DARGUMENTS=${test_RUN}" -DEXIT=${test_EXIT}
            "-DPRINTS=${test_PRINTS}" -P ${PROJECT_SOURCE_DIR}/tools/program/CheckProgram.cmake)
  set_tests_properties(${name} PROPERTIES TIMEOUT 60)
  apse_test_environment(${name} SHORT ${test_ENV})
endfunction()

# apse_backend_tests(<name> <program> <sublocales>...): a run on each back end with each number of
# GPU sublocales, called <name>.<back end>.<sublocales>. The sanitizers are slow, so they get the last.
function(apse_backend_tests name program)
  if(APSE_SANITIZE)
    list(GET ARGN -1 ARGN)
  endif()
  foreach(backend IN LISTS APSE_TEST_BACKENDS)
    foreach(sublocales IN LISTS ARGN)
      apse_test(${name}.${backend}.${sublocales} ${program}
                APSE_BACKEND=${backend} APSE_SUBLOCALES=${sublocales})
    endforeach()
  endforeach()
endfunction()

add_subdirectory(layers)
add_subdirectory(suite)
add_subdirectory(chain)
add_subdirectory(arrays)
add_subdirectory(kernels)
if(APSE_PROGRAMS)
  add_subdirectory(docs)
endif()
add_subdirectory(flow)
if(APSE_HAS_HDF5)
  add_subdirectory(checkpoint)
endif()
add_subdirectory(unit)
add_subdirectory(backend)
add_subdirectory(chapel)
add_subdirectory(hip_on_nvidia)
add_subdirectory(mlir)
add_subdirectory(topology)
if(APSE_PROGRAMS)
  add_subdirectory(bench)
endif()
add_subdirectory(search)
add_subdirectory(observing)
# These are about compiling and linking, where TSan has nothing to find.
if(NOT APSE_SANITIZE STREQUAL thread)
  add_subdirectory(abi)
  add_subdirectory(mistakes)
endif()
add_subdirectory(fuzz)
if(APSE_HAS_CUDA)
  add_subdirectory(stand_in)
endif()
add_subdirectory(gomp)
add_subdirectory(stand_in/rocm)
add_subdirectory(survival)
if(APSE_HAS_MPI)
  add_subdirectory(remote)
endif()

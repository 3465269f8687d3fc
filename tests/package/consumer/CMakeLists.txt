# A user's project. scripts/package-check copies it out of the tree, with the examples that it builds.
cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES C)

set(WAY package CACHE STRING "How Apse comes in: package, subdirectory or fetch")
set(WANTED 0.1 CACHE STRING "The version and components that are asked of the package")
set(WHERE "" CACHE STRING "The folder or git URL of Apse's sources")
option(WITH_CXX "Build the C++ programs too" ON)
if(WITH_CXX)
  enable_language(CXX)
endif()

include(FetchContent)
include(Unchanged.cmake)
remember_settings()
if(WAY STREQUAL "package")
  find_package(Apse ${WANTED} REQUIRED)
elseif(WAY STREQUAL "subdirectory")
  add_subdirectory(${WHERE} apse)
else()
  FetchContent_Declare(Apse GIT_REPOSITORY ${WHERE} GIT_TAG main)
  FetchContent_MakeAvailable(Apse)
endif()
expect_settings_unchanged()

add_executable(loop-c loop.c)
target_link_libraries(loop-c PRIVATE Apse::apse)
if(NOT WITH_CXX)
  return()
endif()

# What the C++ examples share: their main(), which is slow to compile and so comes built.
find_package(fmt REQUIRED)
add_library(program INTERFACE)
target_link_libraries(program INTERFACE ${PROJECT_SOURCE_DIR}/program.o fmt::fmt)

add_executable(loop loop.cpp)
target_link_libraries(loop PRIVATE Apse::apse program)

add_executable(hello)
apse_kernels(hello hello.cpp)
target_link_libraries(hello Apse::apse program)

# Needs only the headers, so it can be compiled without waiting for the library.
add_library(kernel-alone STATIC EXCLUDE_FROM_ALL)
apse_kernels(kernel-alone hello.cpp)
target_include_directories(kernel-alone PRIVATE
  $<TARGET_PROPERTY:Apse::apse,INTERFACE_INCLUDE_DIRECTORIES>)

# FROZEN: programs of Apse 0.1's public API, built against the installed package. Only add to this file.
cmake_minimum_required(VERSION 3.22)
project(Frozen LANGUAGES C CXX)

find_package(Apse 0.1 REQUIRED COMPONENTS cpu chapel flow)
add_compile_options($<$<COMPILE_LANGUAGE:C>:-std=c11> -Wall -Wextra -Wpedantic)
enable_testing()

add_executable(c_abi c_abi.c)
target_link_libraries(c_abi PRIVATE Apse::apse)

add_executable(chapel chapel.c)
target_link_libraries(chapel PRIVATE Apse::chapel)

add_executable(frontend)
apse_kernels(frontend frontend.cpp)
target_link_libraries(frontend PRIVATE Apse::apse)

add_executable(dist_and_flow)
apse_kernels(dist_and_flow dist_and_flow.cpp)
target_link_libraries(dist_and_flow PRIVATE Apse::flow)

foreach(program c_abi chapel frontend dist_and_flow)
  add_test(NAME ${program} COMMAND ${program})
endforeach()

add_executable(batches)
apse_kernels(batches batches.cpp)
target_link_libraries(batches PRIVATE Apse::apse)
add_test(NAME batches COMMAND batches)

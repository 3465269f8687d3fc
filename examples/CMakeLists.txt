# Line tables, so that traces and summaries have source lines.
add_compile_options($<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:C,CXX>>:-g1>
                    $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CUDA>>:-Xcompiler=-g1>)

add_executable(hello)
apse_kernels(hello hello.cpp)
target_link_libraries(hello PRIVATE apse_program)

add_executable(loop loop.cpp)
target_link_libraries(loop PRIVATE apse_program)

add_executable(loop-c loop.c)
target_link_libraries(loop-c PRIVATE Apse::apse)

# A library, because apse-bench runs the same search.
add_library(nqueens_search STATIC)
apse_kernels(nqueens_search nqueens/search.cpp)
target_link_libraries(nqueens_search PUBLIC Apse::apse)
add_executable(nqueens nqueens/main.cpp)
target_link_libraries(nqueens PRIVATE nqueens_search apse_program nlohmann_json::nlohmann_json)
apse_unoptimised(nqueens)

foreach(example hello loop loop-c nqueens)
  apse_usage_tests(${example})
  apse_program_test(${example}.OutOfMemory RUN ${example} ENV APSE_DEVICE_LIMIT=1KiB
                    EXIT 1 PRINTS limit)
endforeach()

apse_program_test(hello.GreetsFromEveryGpu RUN hello ENV APSE_SUBLOCALES=3
                  PRINTS "Hello from GPU.*Hello from GPU.*Hello from GPU")
foreach(example loop loop-c)
  apse_program_test(${example}.SharesTheRounds RUN ${example} ENV APSE_SUBLOCALES=4
                    PRINTS "^4 GPU.* 10000 rounds each")
endforeach()

function(nqueens_test n sublocales solutions tree)
  apse_program_test(nqueens.Counts${n}On${sublocales} RUN nqueens --n ${n} --json
                    ENV APSE_SUBLOCALES=${sublocales} JSON solutions=${solutions} tree=${tree})
endfunction()
# The smallest boards leave some GPUs with nothing to do.
nqueens_test(1 4 1 1)
nqueens_test(2 4 0 2)
nqueens_test(3 1 0 5)
nqueens_test(8 3 92 2056)
nqueens_test(12 1 14200 856188)
nqueens_test(14 4 365596 27358552)
apse_program_test(nqueens.PrintsForPeople RUN nqueens --n 8 PRINTS "92 solutions.* 2056 nodes")
foreach(bad 0 21 eight)
  apse_program_test(nqueens.Refuses.${bad} RUN nqueens --n ${bad} EXIT 2 PRINTS "--n")
endforeach()

# example_test(<name> <backend> <sublocales> ...): apse_program_test() on a named back end.
function(example_test name backend sublocales)
  apse_program_test(${name}.${backend} ${ARGN} ENV APSE_BACKEND=${backend} APSE_SUBLOCALES=${sublocales})
endfunction()

include_directories(.)  # For embed.h and splitmix.hpp.
add_subdirectory(gups)
add_subdirectory(histogram)
add_subdirectory(irregular)
add_subdirectory(jacobi)
add_subdirectory(pfsp)
add_subdirectory(sweeps)
add_subdirectory(pixels)
if(APSE_HAS_CUDA AND TARGET CUDA::nvrtc)
  add_subdirectory(expression)
endif()

# Programs that the real GCC 12 compiles for offloading, run through the plugin.
find_program(APSE_GFORTRAN_12 gfortran-12)
if(NOT APSE_HAS_GCC_OFFLOADING OR NOT APSE_GFORTRAN_12)
  return()
endif()

# The program <stem>_<extension> from programs/<stem>.<extension>, linked with the given targets.
function(offloading_program source)
  string(REPLACE . _ program ${source})
  string(REGEX MATCH "^openmp|^openacc" model ${source})
  set(compiler_c ${APSE_GXX_12} -x c)
  set(compiler_cpp ${APSE_GXX_12} -std=c++20)
  set(compiler_f90 ${APSE_GFORTRAN_12})
  string(REGEX MATCH "[^.]+$" extension ${source})
  set(libraries "")
  foreach(target IN LISTS ARGN)
    list(APPEND libraries $<TARGET_FILE:${target}> -Wl,-rpath,$<TARGET_FILE_DIR:${target}>)
  endforeach()
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source})
  # Without -O, GCC would not use a warp's lanes for `simd`.
  add_custom_command(OUTPUT ${program} VERBATIM
    DEPENDS ${source} programs/expect.h ${ARGN}
    COMMAND ${compiler_${extension}} ${source} -x none -o ${program} -O1 -f${model} ${APSE_GCC_OFFLOADING_FLAGS}
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/include
            -I$<JOIN:${CUDAToolkit_INCLUDE_DIRS},$<SEMICOLON>-I> ${libraries}
    COMMAND_EXPAND_LISTS)
  set(programs ${programs} ${program} PARENT_SCOPE)
endfunction()
offloading_program(openmp.c apse)
offloading_program(openmp.cpp apse)
offloading_program(openmp.f90)
offloading_program(openacc.c apse)
offloading_program(openacc.f90)
offloading_program(openmp_launches.cpp apse apse_stand_in)
offloading_program(openacc_launches.cpp apse apse_stand_in)

add_library(apse_host_regions MODULE host_regions.cpp)
target_include_directories(apse_host_regions PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(apse_host_regions PRIVATE apse ${CMAKE_DL_LIBS})
add_library(apse_newer_libgomp MODULE newer_libgomp.c)
add_custom_target(apse-gomp-tests ALL DEPENDS ${programs})
add_dependencies(apse-gomp-tests apse-gomp apse_host_regions apse_newer_libgomp)

add_executable(apse-gomp-library-tests
  device_library_test.cpp ${PROJECT_SOURCE_DIR}/compilers/gomp/device_library.cpp)
target_include_directories(apse-gomp-library-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(apse-gomp-library-tests PRIVATE
  APSE_PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}" APSE_CUDA_TOOLS="${CUDAToolkit_BIN_DIR}")
target_link_libraries(apse-gomp-library-tests PRIVATE GTest::gtest_main)
add_dependencies(apse-gomp-library-tests apse-gomp-tests)
apse_test(gomp.DeviceLibrary apse-gomp-library-tests)

# gomp_test(<name> <back end> RUN <program> [<argument>] [WITH <variable>=<value>...] ...)
#
# On the CPU back end the regions' host copies run. The rest is as for apse_output_test().
function(gomp_test name backend)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "EXIT;PRINTS" "RUN;WITH")
  if(NOT DEFINED test_EXIT)
    set(test_EXIT 0)
  endif()
  if(backend STREQUAL cpu)
    list(PREPEND test_WITH LD_PRELOAD=$<TARGET_FILE:apse_host_regions> OMP_NUM_THREADS=2)
  endif()
  list(POP_FRONT test_RUN program)
  cmake_path(ABSOLUTE_PATH program BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # The folders that are there already may hold the real driver.
  set(run [[LD_LIBRARY_PATH=$0$([ -z "$LD_LIBRARY_PATH" ] || echo ":$LD_LIBRARY_PATH") exec env "$@"]])
  apse_output_test(gomp.${name} ENV APSE_BACKEND=${backend} EXIT ${test_EXIT} PRINTS "${test_PRINTS}"
                   RUN sh -c "${run}" $<TARGET_FILE_DIR:apse-gomp> OMP_WAIT_POLICY=passive ${test_WITH}
                       ${program} ${test_RUN})
endfunction()

foreach(backend cpu cuda)
  foreach(sublocales 1 4)
    set(on ${backend}.${sublocales})
    set(with WITH APSE_SUBLOCALES=${sublocales} OMP_TARGET_OFFLOAD=mandatory)
    gomp_test(OpenMP.C.${on} ${backend} RUN openmp_c ${with} PRINTS "^$")
    gomp_test(OpenMP.Cxx.${on} ${backend} RUN openmp_cpp ${with} PRINTS "^$")
    gomp_test(OpenACC.C.${on} ${backend} RUN openacc_c ${with} PRINTS "^$")
    math(EXPR last "${sublocales} - 1")
    math(EXPR launches "4 / ${sublocales}")
    gomp_test(OpenMP.Fortran.${on} ${backend} RUN openmp_f90 ${with} APSE_SUMMARY=1
              PRINTS "^total 3000, array 1800\n.*GPU ${last} +${launches} ")
    math(EXPR launches "8 / ${sublocales}")
    gomp_test(OpenACC.Fortran.${on} ${backend} RUN openacc_f90 ${with} APSE_SUMMARY=1
              PRINTS "^total 20000, array 10000\n.*GPU ${last} +${launches} ")
  endforeach()
  gomp_test(PrintsAndTraces.${backend} ${backend} RUN openmp_c print
            WITH APSE_TRACE=${backend}.json sh -c [["$0" "$1" && cat "$APSE_TRACE"]]
            PRINTS "on the device\nafter the region\n.*print_or_abort._omp_fn.0")
  gomp_test(Aborts.${backend} ${backend} RUN openmp_c abort EXIT 1
            PRINTS "device.s.\n\nlibgomp: apse: region print_or_abort._omp_fn.0 aborted or faulted[^\n]*\n$")
  gomp_test(AbortsOnAQueue.${backend} ${backend} RUN openacc_c abort EXIT 1 PRINTS "libgomp: apse: apse_event_")
endforeach()

set(on_the_host "^0 device.s.\non the host\nafter the region\n")
gomp_test(FallsBackInSilence auto RUN openmp_c print WITH CUDA_VISIBLE_DEVICES=-1 PRINTS "${on_the_host}$")
gomp_test(NamesABadSetting auto RUN openmp_c print WITH APSE_SUBLOCALES=many
          PRINTS "${on_the_host}.*no device to offload to.*APSE_SUBLOCALES")
gomp_test(RefusesANewerLibgomp auto RUN openmp_c print WITH LD_PRELOAD=$<TARGET_FILE:apse_newer_libgomp>
          PRINTS "${on_the_host}.*for the libgomp of GCC 12, .* is newer")

# The programs of the benchmark `compilers` check their own answers.
if(TARGET apse-bench-gcc)
  set(figure "[0-9][-+.e0-9]*\n")
  set(folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/offload)
  gomp_test(Benchmark.OpenMP cpu
            RUN ${folder}/openmp 0.01 trip/808 trip-4-threads/808 trip-32-teams/808 map/1616 triad/1616
            PRINTS "^${figure}${figure}${figure}${figure}${figure}apse\n$")
  gomp_test(Benchmark.OpenACC cpu RUN ${folder}/openacc 0.01 trip/808 PRINTS "^${figure}apse\n$")
  # The stand-in's kernels run no code.
  gomp_test(Benchmark.SeesAWrongAnswer auto RUN ${folder}/openacc 0.01 trip/808 EXIT 1
            WITH CUDA_VISIBLE_DEVICES=0 LD_LIBRARY_PATH=$<TARGET_FILE_DIR:apse-gomp>:$<TARGET_FILE_DIR:apse_stand_in>
            PRINTS "wrong result: expected that every trip")
endif()

# The stand-in would add its complaints and leaks to the output.
set(four_cards WITH CUDA_VISIBLE_DEVICES=0,1,2,3 APSE_DEVICE_LIMIT=600MiB
               LD_LIBRARY_PATH=$<TARGET_FILE_DIR:apse-gomp>:$<TARGET_FILE_DIR:apse_stand_in>)
set(counts 4)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5) # Before that, the stand-in cannot split a card.
  list(APPEND counts 8)
endif()
foreach(sublocales IN LISTS counts)
  gomp_test(OpenMP.Launches.${sublocales} auto RUN openmp_launches_cpp ${four_cards} APSE_SUBLOCALES=${sublocales}
            PRINTS "^apse: Apse's own kernels[^\n]*\n\nlibgomp: [^\n]* is not memory of card 0\n$")
endforeach()
gomp_test(OpenACC.Launches auto RUN openacc_launches_cpp ${four_cards} APSE_SUBLOCALES=4 EXIT 1
          PRINTS "^Stand-in 2\n.*has num_workers.33., but with vector_length.32. it can have at most 32")

include(matrix_market.cmake)

# apse-bench runs them too.
add_library(apse_irregular STATIC)
apse_merged_kernels(apse_irregular bale.cpp bfs.cpp cg.cpp graph500.cpp intsort.cpp particles.cpp
                    sparse_matrix.cpp spmv.cpp)
target_include_directories(apse_irregular PUBLIC ..)
target_link_libraries(apse_irregular PUBLIC Apse::apse)

add_library(apse_irregular_report STATIC report.cpp)
target_link_libraries(apse_irregular_report PUBLIC apse_program nlohmann_json::nlohmann_json)
apse_unoptimised(apse_irregular_report)

foreach(example bale bfs cg intsort spmv)
  add_executable(${example} main/${example}.cpp)
  target_link_libraries(${example} PRIVATE apse_irregular apse_irregular_report)
  apse_unoptimised(${example})
endforeach()
target_link_libraries(bfs PRIVATE apse_matrix_market)
target_link_libraries(spmv PRIVATE apse_matrix_market)

foreach(example bale bfs cg intsort)
  apse_usage_tests(${example})
  apse_program_test(${example}.OutOfMemory RUN ${example} ENV APSE_DEVICE_LIMIT=1KiB EXIT 1 PRINTS limit)
endforeach()
apse_program_test(cg.RefusesMoreNonzerosThanRows RUN cg --n 3 --nonzeros 4 EXIT 2 PRINTS "--nonzeros")
apse_program_test(cg.RefusesAClassWithASize RUN cg --class S --n 3 EXIT 2 PRINTS "--n")
apse_program_test(cg.SolvesATinySystem RUN cg --n 1 --nonzeros 1 --json ENV APSE_SUBLOCALES=3 JSON entries=1 "zeta=0\\.3(5|4999).*")
apse_program_test(bfs.HasFewerRootsInATinyGraph RUN bfs --scale 2 --json ENV APSE_SUBLOCALES=8 JSON roots=4)

# [ 0 2 0 ]
# [ 2 0 3 ]  The last entry comes in two halves.
# [ 0 3 1 ]
set(matrix ${CMAKE_CURRENT_BINARY_DIR}/small.mtx)
file(CONFIGURE OUTPUT ${matrix} CONTENT "%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n3 3 .5\n2 1 2\n3 2 3\n3 3 .5\n")
apse_usage_tests(spmv --matrix ${matrix})
apse_program_test(bfs.RefusesARootThatTheFileLacks RUN bfs --matrix ${matrix} --root 3 EXIT 1 PRINTS "no vertex 3")
set(directed ${CMAKE_CURRENT_BINARY_DIR}/directed.mtx)
file(CONFIGURE OUTPUT ${directed} CONTENT "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n")
apse_program_test(bfs.RefusesADirectedGraph RUN bfs --matrix ${directed} EXIT 1 PRINTS "not symmetric")
apse_program_test(spmv.NamesAMissingFile RUN spmv --matrix missing.mtx EXIT 1 PRINTS missing.mtx)

foreach(backend IN LISTS APSE_TEST_BACKENDS)
  foreach(parts 1 3 8)
    example_test(cg.ClassSOn${parts} ${backend} ${parts} RUN cg --class S --json JSON entries=78148 "zeta=8\\.5971775078.*")
    example_test(intsort.ClassSOn${parts} ${backend} ${parts} RUN intsort --class S --json
                 JSON first_keys.0=1585 first_keys.2=1060 generated=0x000003feaf98e88b checksum=0x000004a726cabd9f)
    example_test(bale.UniformOn${parts} ${backend} ${parts} RUN bale --json
                 JSON largest_count=133 histogram=0x000000000603d0ae gather=0xfffffb672ccf09c9)
    example_test(bale.SkewedOn${parts} ${backend} ${parts} RUN bale --skewed --json
                 JSON largest_count=43580 histogram=0x0000000000c21dc0 gather=0xffffff6b944b54ea)
    example_test(bfs.Scale10On${parts} ${backend} ${parts} RUN bfs --scale 10 --json
                 JSON checksum=0x000000000804a05d first_edge.0=410 first_edge.1=435 first_search.root=987
                      first_search.levels.2=638 first_search.edges=16384 first_search.checksum=0x00000000001da26a)
    example_test(bfs.OfAFileOn${parts} ${backend} ${parts} RUN bfs --matrix ${matrix} --root 1 --json
                 JSON first_search.levels.1=2 first_search.edges=3)
    example_test(spmv.AddsUpRepeatsOn${parts} ${backend} ${parts} RUN spmv --matrix ${matrix} --json
                 JSON entries=5 sum=24.0 weighted_sum=53.0)
  endforeach()
  example_test(cg.InThreePanels ${backend} 3 RUN cg --n 40000 --nonzeros 8 --rounds 1 --shift 20 --json
               JSON "zeta=19\\.999728257.*")
endforeach()

if(NOT APSE_HAS_HDF5)
  return()
endif()
add_executable(particles main/particles.cpp)
target_link_libraries(particles PRIVATE apse_irregular apse_irregular_report Apse::checkpoint)

apse_usage_tests(particles --count 10)
apse_program_test(particles.RefusesAnotherKindOfFile RUN particles --checkpoint ${matrix} EXIT 1 PRINTS small.mtx)
foreach(backend IN LISTS APSE_TEST_BACKENDS)
  set(saved ${CMAKE_CURRENT_BINARY_DIR}/particles.${backend}.h5)
  set(run RUN particles --count 1000 --checkpoint ${saved} --json)
  example_test(particles.Save ${backend} 3 ${run} --steps 7 JSON first_step=0)
  example_test(particles.RestartOnOtherGpus ${backend} 8 ${run} JSON first_step=7 particles=1000 checksum=0xd4dbbd9dd3630396)
  if(APSE_TESTS)
    add_test(NAME particles.Forget.${backend} COMMAND ${CMAKE_COMMAND} -E rm -f ${saved})
    set_tests_properties(particles.Forget.${backend} PROPERTIES FIXTURES_SETUP unsaved.${backend})
    set_tests_properties(particles.Save.${backend} PROPERTIES FIXTURES_REQUIRED unsaved.${backend} FIXTURES_SETUP saved.${backend})
    set_tests_properties(particles.RestartOnOtherGpus.${backend} PROPERTIES FIXTURES_REQUIRED saved.${backend})
  endif()
endforeach()

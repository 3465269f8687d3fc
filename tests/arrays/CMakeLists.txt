# These also run in tests/remote, in jobs of several locales.
add_library(apse_dist_tests OBJECT dist_algorithm_test.cpp dist_array_test.cpp internals.cpp layout_test.cpp)
apse_merged_kernels(apse_dist_tests collective_array_test.cpp dist_forall_test.cpp
                    dist_property_test.cpp dist_vector_test.cpp expression_test.cpp global_view_test.cpp
                    coherence_test.cpp dist_graph_test.cpp
                    queued_ranks_test.cpp request_test.cpp teams_test.cpp)
target_link_libraries(apse_dist_tests PUBLIC apse_objects GTest::gtest)
apse_precompiled(apse_dist_tests)

apse_test_program(apse-array-tests domain_test.cpp interop_test.cpp lifetime_test.cpp sendable_test.cpp
                  request_ring_test.cpp slice_test.cpp whole_array_test.cpp)
target_link_libraries(apse-array-tests PRIVATE apse_dist_tests)
if(APSE_HAS_CUDA)
  apse_merged_kernels(apse-array-tests mdspan_test.cpp thrust_test.cpp)
endif()
if(APSE_HAS_DLPACK)
  target_sources(apse-array-tests PRIVATE tensor_interop_test.cpp)
endif()

apse_backend_tests(arrays apse-array-tests 4)
foreach(backend IN LISTS APSE_TEST_BACKENDS)
  foreach(sublocales 1 3 8)
    apse_test(arrays.properties.${backend}.${sublocales} apse-array-tests APSE_BACKEND=${backend}
              APSE_SUBLOCALES=${sublocales} GTEST_FILTER=DistProperties.*)
  endforeach()
endforeach()
apse_test(arrays.cpu.without_peers apse-array-tests APSE_BACKEND=cpu APSE_SUBLOCALES=3 APSE_PEER_ACCESS=0
          GTEST_FILTER=DistAlgorithms.LongListsOnGpus*:DistGraphs.*:DistProperties.*:DistTeams.*:GlobalRequests.*)

apse_test_program(apse-chain-tests continuation_test.cpp future_test.cpp graph_test.cpp)
apse_kernels(apse-chain-tests kernels.cpp)

foreach(backend IN LISTS APSE_TEST_BACKENDS)
  foreach(sublocales 1 4)
    apse_test(chain.${backend}.${sublocales} apse-chain-tests
              APSE_BACKEND=${backend} APSE_SUBLOCALES=${sublocales})
  endforeach()
endforeach()

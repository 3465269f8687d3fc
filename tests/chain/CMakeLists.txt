apse_test_program(apse-chain-tests continuation_test.cpp)

foreach(backend IN LISTS APSE_TEST_BACKENDS)
  foreach(sublocales 1 4)
    apse_test(chain.${backend}.${sublocales} apse-chain-tests
              APSE_BACKEND=${backend} APSE_SUBLOCALES=${sublocales})
  endforeach()
endforeach()

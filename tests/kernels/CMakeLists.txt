# What runs inside a forall, on every back end.
add_executable(apse-kernel-tests)
target_link_libraries(apse-kernel-tests PRIVATE apse_test_support apse_test_fixture apse_objects)
apse_kernels(apse-kernel-tests block_test.cpp loop_test.cpp)
if(NOT APSE_SANITIZE)
  # It runs billions of iterations.
  set_source_files_properties(loop_test.cpp PROPERTIES COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CXX>:-O1>)
endif()

foreach(backend IN LISTS APSE_TEST_BACKENDS)
  foreach(sublocales 1 4)
    apse_test(kernels.${backend}.${sublocales} apse-kernel-tests
              APSE_BACKEND=${backend} APSE_SUBLOCALES=${sublocales})
  endforeach()
endforeach()

# What runs inside a forall, on every back end.
add_executable(apse-kernel-tests)
target_link_libraries(apse-kernel-tests PRIVATE apse_test_support apse_test_fixture apse_objects)
apse_kernels(apse-kernel-tests block_test.cpp loop_test.cpp reduction_test.cpp)
if(NOT APSE_SANITIZE)
  # It runs billions of iterations.
  set_source_files_properties(loop_test.cpp PROPERTIES COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CXX>:-O1>)
endif()

apse_backend_tests(kernels apse-kernel-tests 1 4)

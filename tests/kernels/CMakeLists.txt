# What runs inside a forall, on every back end.
if(APSE_HAS_HIPCC)
  # These loops are long, and their warp operations compile only if optimised.
  list(REMOVE_ITEM APSE_KERNEL_FLAGS -Xarch_host -Xarch_device -O0)
endif()
add_executable(apse-kernel-tests)
target_link_libraries(apse-kernel-tests PRIVATE apse_test_support apse_test_fixture apse_objects)
apse_merged_kernels(apse-kernel-tests block_test.cpp loop_test.cpp reduction_test.cpp)
if(APSE_SANITIZE)
  apse_precompiled(apse-kernel-tests)
else()
  # They run billions of iterations.
  target_compile_options(apse-kernel-tests PRIVATE -O1)
endif()

apse_backend_tests(kernels apse-kernel-tests 1 4)

add_executable(apse-fast-math fast_math.cpp)
target_link_libraries(apse-fast-math PRIVATE Apse::apse)
target_compile_options(apse-fast-math PRIVATE -O2 -ffast-math)
add_test(NAME kernels.ExtremesUnderFastMath COMMAND apse-fast-math)
set_tests_properties(kernels.ExtremesUnderFastMath PROPERTIES ENVIRONMENT APSE_BACKEND=cpu)

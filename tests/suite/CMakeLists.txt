# One suite for every back end.
apse_test_program(apse-suite
  array_test.cpp bad_input_test.cpp branch_test.cpp coforall_test.cpp event_test.cpp
  heap_use_test.cpp launch_test.cpp lifecycle_test.cpp limit_test.cpp order_test.cpp pool_model_test.cpp
  pool_test.cpp reuse_test.cpp strided_test.cpp transfer_test.cpp)
target_sources(apse-suite PRIVATE algorithm_test.cpp)
apse_kernels(apse-suite arguments_test.cpp forall_test.cpp)
apse_kernels(apse-suite object_test.cpp)

set(backends cpu)
if(APSE_HAS_CUDA)
  list(APPEND backends cuda)
elseif(APSE_HAS_HIPCC)
  list(APPEND backends hip)
endif()
foreach(backend IN LISTS backends)
  foreach(sublocales 1 4)
    apse_test(suite.${backend}.${sublocales} apse-suite
              APSE_BACKEND=${backend} APSE_SUBLOCALES=${sublocales})
  endforeach()
endforeach()

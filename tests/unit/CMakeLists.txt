# What needs no GPU, and is the same on every back end.
apse_test_program(apse-unit backoff_test.cpp cpu_backend_test.cpp cpu_quota_test.cpp gpu_timer_test.cpp
                  settings_test.cpp workers_test.cpp)
apse_test(unit apse-unit APSE_BACKEND=cpu)

if(TARGET apse_matrix_market)
  add_executable(apse-matrix-market-tests matrix_market_test.cpp)
  target_link_libraries(apse-matrix-market-tests PRIVATE apse_matrix_market GTest::gtest_main)
  apse_test(spmv.ReadsMatrixMarket apse-matrix-market-tests)
endif()

if(TARGET apse_irregular)
  add_executable(apse-nas-random-tests nas_random_test.cpp)
  target_link_libraries(apse-nas-random-tests PRIVATE apse_irregular GTest::gtest_main)
  apse_test(cg.Generator apse-nas-random-tests)
endif()

# The reports of apse-bench. first_format.json is part of a real run in the oldest layout, which
# must always open: never regenerate it.
add_executable(apse-bench-tests report_test.cpp)
target_link_libraries(apse-bench-tests PRIVATE apse_bench_reports GTest::gtest_main)
target_compile_definitions(apse-bench-tests PRIVATE
  APSE_FIRST_FORMAT="${CMAKE_CURRENT_SOURCE_DIR}/first_format.json")
apse_test(bench.reports apse-bench-tests)

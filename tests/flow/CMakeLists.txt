find_package(nlohmann_json REQUIRED)

apse_test_program(apse-flow-tests
  bad_input_test.cpp device_test.cpp failure_test.cpp graph_test.cpp ranks_test.cpp settings_test.cpp
  stream_test.cpp validation_test.cpp)
target_link_libraries(apse-flow-tests PRIVATE apse_flow_objects nlohmann_json::nlohmann_json)

apse_backend_tests(flow apse-flow-tests 1 4)

if(APSE_PROGRAMS)
  add_executable(apse-pixels-tests pixels_test.cpp)
  target_link_libraries(apse-pixels-tests PRIVATE apse_pixel_chain GTest::gtest_main)
  foreach(backend IN LISTS APSE_TEST_BACKENDS)
    example_test(pixels.HoldsFlatMemory ${backend} 1 RUN apse-pixels-tests PRINTS "PASSED")
  endforeach()
endif()

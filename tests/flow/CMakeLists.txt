find_package(nlohmann_json REQUIRED)

apse_test_program(apse-flow-tests
  bad_input_test.cpp device_test.cpp failure_test.cpp graph_test.cpp ranks_test.cpp settings_test.cpp
  stream_test.cpp validation_test.cpp)
target_link_libraries(apse-flow-tests PRIVATE apse_flow_objects nlohmann_json::nlohmann_json)

foreach(backend IN LISTS APSE_TEST_BACKENDS)
  foreach(sublocales 1 4)
    apse_test(flow.${backend}.${sublocales} apse-flow-tests
              APSE_BACKEND=${backend} APSE_SUBLOCALES=${sublocales})
  endforeach()
endforeach()

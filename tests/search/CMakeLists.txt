# The work pool and the flow shop, on the public API alone. Jobs.cmake runs them under mpirun.
add_executable(apse-search work_pool_test.cpp)
target_link_libraries(apse-search PRIVATE Apse::apse GTest::gtest)
if(APSE_PROGRAMS)
  target_sources(apse-search PRIVATE pfsp_test.cpp)
  target_include_directories(apse-search PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(apse-search PRIVATE pfsp_search)
endif()

apse_backend_tests(search apse-search 3)

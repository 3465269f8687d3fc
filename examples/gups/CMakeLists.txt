# apse-bench runs it too.
add_library(apse_gups STATIC)
apse_kernels(apse_gups random_access.cpp)
target_include_directories(apse_gups INTERFACE .)
target_link_libraries(apse_gups PUBLIC Apse::apse)

add_executable(gups main.cpp)
target_link_libraries(gups PRIVATE apse_gups apse_program nlohmann_json::nlohmann_json)
apse_unoptimised(gups)

apse_usage_tests(gups --log-size 10)
# tests/remote runs it as a job of several locales.
apse_program_test(gups.SpreadsUnevenly RUN gups --log-size 10 --json ENV APSE_SUBLOCALES=3
                  JSON checksum=0xc619840d943de51f errors=0)
apse_program_test(gups.LeavesSomeGpusEmpty RUN gups --log-size 1 ENV APSE_SUBLOCALES=4
                  PRINTS "8 updates.* 0 errors")
apse_program_test(gups.OutOfMemory RUN gups ENV APSE_DEVICE_LIMIT=1KiB EXIT 1 PRINTS limit)
foreach(bad 0 49 twenty)
  apse_program_test(gups.Refuses.${bad} RUN gups --log-size ${bad} EXIT 2 PRINTS "--log-size")
endforeach()

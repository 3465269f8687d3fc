include(program/ProgramTests.cmake)

add_library(apse_program STATIC program/program.cpp)
target_include_directories(apse_program PUBLIC program)
target_link_libraries(apse_program PUBLIC Apse::apse fmt::fmt CLI11::CLI11)

add_executable(apse-info info/main.cpp info/survey.cpp info/text.cpp)
target_link_libraries(apse-info PRIVATE apse_program nlohmann_json::nlohmann_json)

apse_usage_tests(apse-info)
apse_program_test(apse-info.DrawsTheTree RUN apse-info ENV APSE_BACKEND=cpu APSE_SUBLOCALES=3
                  PRINTS "Locale 0.*GPU 2.*Peer access.*APSE_SUBLOCALES +3.*Back ends")
apse_program_test(apse-info.Json RUN apse-info --json
                  ENV APSE_BACKEND=cpu APSE_SUBLOCALES=2 APSE_DEVICE_LIMIT=64MiB
                  JSON backend=cpu backends_built=.*cpu.* locales=1 gpus.1.sublocale=1
                       gpus.1.limit_bytes=67108864)

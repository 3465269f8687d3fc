include(program/ProgramTests.cmake)

add_library(apse_program STATIC program/program.cpp program/progress.cpp)
target_include_directories(apse_program PUBLIC program)
target_link_libraries(apse_program PUBLIC Apse::apse fmt::fmt CLI11::CLI11)
apse_unoptimised(apse_program)

# Optimised, as it goes over all the data that is moved.
add_library(apse_info_check STATIC info/check.cpp info/copy_by_kernel.cpp info/test_area.cpp)
target_include_directories(apse_info_check PRIVATE ${PROJECT_SOURCE_DIR})
if(APSE_IMAGE_BACKEND)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/info_image)
  apse_device_image(${image} ${CMAKE_CURRENT_SOURCE_DIR}/info/copy_device.cpp)
  set_source_files_properties(info/copy_by_kernel.cpp PROPERTIES
    OBJECT_DEPENDS ${image} SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_DEFINITIONS "APSE_INFO_IMAGE=\"${image}\";APSE_INFO_IMAGE_BACKEND=${APSE_IMAGE_BACKEND}")
endif()
target_compile_definitions(apse_info_check PRIVATE
  APSE_INFO_CUDA_MAJOR=$<IF:$<BOOL:${APSE_HAS_CUDA}>,${CUDAToolkit_VERSION_MAJOR},0>)
target_link_libraries(apse_info_check PRIVATE Apse::apse fmt::fmt)

add_executable(apse-info info/check_text.cpp info/main.cpp info/survey.cpp info/text.cpp)
target_link_libraries(apse-info PRIVATE apse_info_check apse_program nlohmann_json::nlohmann_json)
apse_unoptimised(apse-info)

apse_usage_tests(apse-info)
apse_program_test(apse-info.DrawsTheTree RUN apse-info ENV APSE_BACKEND=cpu APSE_SUBLOCALES=3
                  PRINTS "Locale 0.*GPU 2.*Peer access.*APSE_SUBLOCALES +3.*Back ends")
apse_program_test(apse-info.ShowsWhatWatches RUN apse-info ENV APSE_TRACE=Info.json APSE_SUMMARY=1
                  PRINTS "APSE_TRACE +Info.json\n +APSE_SUMMARY +1")
apse_program_test(apse-info.Json RUN apse-info --json
                  ENV APSE_BACKEND=cpu APSE_SUBLOCALES=2 APSE_DEVICE_LIMIT=64MiB
                  JSON backend=cpu backends_built=.*cpu.* locales=1 gpus.1.sublocale=1
                       gpus.1.limit_bytes=67108864)

foreach(backend IN LISTS APSE_TEST_BACKENDS)
  foreach(sublocales 1 4)
    math(EXPR pairs "${sublocales} * (${sublocales} - 1)")
    set(peers "")
    if(pairs GREATER 0)
      set(peers ".*kernel, peer memory +${pairs} +0 .*\n  peer +${pairs} +0 ")
    endif()
    apse_program_test(apse-info.Checks${sublocales}.${backend} RUN apse-info --check
                      ENV APSE_BACKEND=${backend} APSE_SUBLOCALES=${sublocales}
                      PRINTS "kernel, own memory +${sublocales} +0 ${peers}.*Every route gave the right data")
  endforeach()
endforeach()
apse_program_test(apse-info.CheckNamesAFailure RUN apse-info --check --json EXIT 1
                  ENV APSE_BACKEND=cpu APSE_DEVICE_LIMIT=1MiB
                  JSON "check.trials.1.failure=.*no room for 32 MiB on GPU 0.*")

if(APSE_HAS_HIP)
  set(no_gpus APSE_BACKEND=auto CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1)
  set(no_rocm ${CMAKE_CURRENT_BINARY_DIR}/no_rocm)
  file(CONFIGURE OUTPUT ${no_rocm}/libamdhip64.so.${APSE_HIP_MAJOR} CONTENT "")
  apse_program_test(apse-info.FallsBackWithoutRocm RUN apse-info
                    ENV ${no_gpus} LD_LIBRARY_PATH=${no_rocm} PRINTS "hip +no driver.*cpu +started")
  # Only a library with every entry point gets as far as counting cards.
  apse_program_test(apse-info.FallsBackWithoutAnAmdCard RUN apse-info ENV ${no_gpus}
                    PRINTS "hip +(hipError|no driver).*cpu +started")
endif()

add_library(apse_sweeps STATIC sweeps.cpp)
target_include_directories(apse_sweeps PUBLIC ..)
target_link_libraries(apse_sweeps PUBLIC Apse::apse PRIVATE apse_program nlohmann_json::nlohmann_json)
apse_unoptimised(apse_sweeps)

add_executable(stream)
apse_kernels(stream ../stream/stream.cpp)
target_link_libraries(stream PRIVATE apse_sweeps)

# apse-bench runs these two as well.
foreach(example stencil transpose)
  add_library(apse_${example} STATIC)
  apse_kernels(apse_${example} ../${example}/${example}.cpp)
  target_link_libraries(apse_${example} PUBLIC apse_sweeps)
  add_executable(${example} ../${example}/main.cpp)
  target_link_libraries(${example} PRIVATE apse_${example})
endforeach()

foreach(example stream stencil transpose)
  apse_usage_tests(${example} --n 10)
  apse_program_test(${example}.Refuses RUN ${example} --n 0 EXIT 2 PRINTS "--n")
  apse_program_test(${example}.OutOfMemory RUN ${example} --n 1000 ENV APSE_DEVICE_LIMIT=1KiB
                    EXIT 1 PRINTS limit)
  apse_program_test(${example}.PrintsForPeople RUN ${example} --n 5 --iterations 1
                    ENV APSE_SUBLOCALES=7 APSE_CHECK=1 PRINTS ": valid\n.*/s")
endforeach()

foreach(backend IN LISTS APSE_TEST_BACKENDS)
  foreach(sublocales 1 3 4)
    example_test(stream.On${sublocales} ${backend} ${sublocales} RUN stream --n 10007 --json
                 JSON valid=ON "a=0.00168703193588.*" "b=0.000702929973285.*" "c=0.00246025490649.*")
    example_test(stencil.On${sublocales} ${backend} ${sublocales}
                 RUN stencil --n 101 --iterations 7 --json JSON valid=ON "norm=16(.0)?")
    example_test(transpose.On${sublocales} ${backend} ${sublocales}
                 RUN transpose --n 101 --iterations 7 --json JSON valid=ON)
  endforeach()
endforeach()

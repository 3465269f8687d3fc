# apse-bench runs the same chain.
add_library(apse_pixel_chain STATIC events.cpp)
apse_kernels(apse_pixel_chain chain.cpp)
target_include_directories(apse_pixel_chain INTERFACE ..)
target_link_libraries(apse_pixel_chain PUBLIC Apse::flow)

add_executable(pixels main.cpp)
target_link_libraries(pixels PRIVATE apse_pixel_chain apse_program nlohmann_json::nlohmann_json)

set(event_0 digis=87734 kept=82100 clusters=29062 hits=26068 w=1365109 s=ea995e6affcdabef)
set(events_0_9 digis=713572 kept=669012 clusters=236781 hits=212206 w=11163247 s=903096b8155b3acc)
set(events_0_99 digis=6316331 kept=5921541 clusters=2103406 hits=1883392 w=99087092 s=fdcbdba6ca6a3274)
set(events_0_999 digis=62253577 kept=58366484 clusters=20720789 hits=18551767 w=975835139
                 s=3057934ffb20360f)

# One of the hundred events is empty, and is dropped.
set(stages threshold clusters hits histogram)
foreach(mix RANGE 15)
  set(name "")
  set(settings "")
  set(runs "")
  foreach(stage RANGE 3)
    math(EXPR side "(${mix} >> ${stage}) & 1")
    math(EXPR entry "${stage} + 3")
    string(REPLACE 0 cpu side ${side})
    string(REPLACE 1 gpu side ${side})
    list(GET stages ${stage} module)
    string(APPEND name .${side})
    list(APPEND settings --set ${module}.device=${side})
    list(APPEND runs summary.modules.${entry}.${side}_runs=99)
  endforeach()
  example_test(pixels.Mix${name} cpu 2 RUN pixels --json ${settings} JSON ${events_0_99} ${runs})
endforeach()

example_test(pixels.Validates cpu 1 RUN pixels --events 10 --validate-every 4 --json
             JSON ${events_0_9} summary.modules.5.validated_items=3 summary.modules.5.differing_items=0)
example_test(pixels.ReportsADifference cpu 1
             RUN pixels --events 1 --validate-every 1 --set hits.min_charge@gpu=101
             EXIT 1 PRINTS "validation failed.*module 'hits'.*cpu 26068")
example_test(pixels.ReadsAFile cpu 1 RUN pixels --events 1 --json --config ${CMAKE_CURRENT_SOURCE_DIR}/mixed.json
             JSON ${event_0} summary.modules.4.cpu_runs=1 summary.modules.3.downloads=1)
example_test(pixels.FindsNoHits cpu 1 RUN pixels --first 62 --events 3 --set threshold.min_adc=256
             PRINTS "3 events.* 0 kept, 0 clusters, 0 hits")
if(APSE_HAS_CUDA)
  foreach(sublocales 1 4)
    example_test(pixels.AThousandOn${sublocales} cuda ${sublocales}
                 RUN pixels --events 1000 --validate-every 50 --json JSON ${events_0_999})
  endforeach()
endif()

set(no_gpus APSE_BACKEND=auto CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1)
apse_program_test(pixels.RunsWithoutAGpu RUN pixels --events 10 --json ENV ${no_gpus}
                  JSON ${events_0_9} summary.modules.5.cpu_runs=10)
apse_program_test(pixels.CannotValidateWithoutAGpu RUN pixels --validate-every 1 ENV ${no_gpus}
                  EXIT 2 PRINTS "validation.*no GPU")
apse_program_test(pixels.OutOfMemory RUN pixels --events 2 ENV APSE_BACKEND=cpu APSE_DEVICE_LIMIT=1KiB
                  EXIT 1 PRINTS "2 of 2 items failed.*limit")
apse_program_test(pixels.RefusesAnUnknownParameter RUN pixels --set hits.cut=1 EXIT 2 PRINTS "'cut'")
apse_program_test(pixels.RefusesANegativeCount RUN pixels --events -1 EXIT 2 PRINTS "--events")
apse_usage_tests(pixels --events 1)

# Jobs of several processes.
include(Launcher.cmake)
if(NOT mpirun)
  message(STATUS "Apse: the job tests are left out: they know only the launchers of Open MPI and MPICH")
  return()
endif()

# All that the tests with the label `remote` run.
add_custom_target(apse_job_programs)

# apse_test_as_job(<name> <program> <route> <ranks> <filter> <VARIABLE=value>...): the GoogleTest
# cases that match the filter, on every rank. The route is `memory` or `tcp`.
function(apse_test_as_job name program route ranks filter)
  add_test(NAME ${name} COMMAND ${mpirun} ${through_${route}} -n ${ranks}
                                $<TARGET_FILE:${program}> --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS remote)
  apse_test_environment(${name} LONG ${job_environment} ${ARGN})
  add_dependencies(apse_job_programs ${program})
endfunction()

# Every rank runs every test of apse-remote.
apse_test_program(apse-remote remote_test.cpp
  conversation_test.cpp
  message_transfer_test.cpp
  group_property_test.cpp
)
target_link_libraries(apse-remote PRIVATE apse_dist_tests apse_mpi)

# The sanitizers are slow, so they get what uses each call of the transport. MPI itself leaks.
if(APSE_SANITIZE)
  apse_test_as_job(remote.transport apse-remote tcp 2
                   Conversation.*:ByMessage.*:GroupProperties.*:GlobalRequests.*:QueuedRanks.*
                   APSE_BACKEND=cpu ASAN_OPTIONS=detect_leaks=0)
  return()
endif()

target_sources(apse-remote PRIVATE
  collective_test.cpp
  job_test.cpp
  on_test.cpp
  far_array_test.cpp
  lent_array_test.cpp
  memory_test.cpp
  order_test.cpp
  transfer_test.cpp
  mapped_test.cpp
  mapped_fallback_test.cpp
  mapped_lifetime_test.cpp
  node_flags_test.cpp
  atomic_test.cpp
  user_collective_test.cpp
  group_test.cpp
)

function(apse_remote_test backend ranks)
  foreach(route memory tcp)
    apse_test_as_job(remote.${backend}.${ranks}.${route} apse-remote ${route} ${ranks} *
                     APSE_BACKEND=${backend})
  endforeach()
endfunction()

# A lone rank has no route.
apse_test_as_job(remote.cpu.1 apse-remote memory 1 * APSE_BACKEND=cpu)
foreach(ranks 2 4)
  apse_remote_test(cpu ${ranks})
endforeach()
if(APSE_HAS_CUDA)
  apse_remote_test(cuda 2)
endif()

apse_test_as_job(remote.cpu.3.without_peers apse-remote tcp 3 DistProperties.*:GlobalRequests.*
                 APSE_BACKEND=cpu APSE_SUBLOCALES=2 APSE_PEER_ACCESS=0
                 HWLOC_XMLFILE=${PROJECT_SOURCE_DIR}/tests/topology/machines/two_sockets.xml)
apse_test_as_job(remote.cpu.3.gpu_aware apse-remote tcp 3 RemoteOrder.Random*:RemoteTransfer.*Copies*:RemoteTransfer.All*
                 APSE_BACKEND=cpu APSE_GPU_AWARE_MPI=1)
set(long_transfer $<TARGET_FILE:apse-remote> --gtest_brief=1 --gtest_filter=RemoteTransfer.AllLocalesCut*)
add_test(NAME remote.cpu.2.half_gpu_aware
         COMMAND ${mpirun} ${through_tcp} -n 1 ${long_transfer}
                 : -n 1 env APSE_TRANSPORT=mpi APSE_GPU_AWARE_MPI=1 ${long_transfer})
set_tests_properties(remote.cpu.2.half_gpu_aware PROPERTIES TIMEOUT 300 LABELS remote)
apse_test_environment(remote.cpu.2.half_gpu_aware LONG ${job_environment} APSE_BACKEND=cpu)

# Two ranks map each other's memory, and the third maps none.
set(views $<TARGET_FILE:apse-remote> --gtest_brief=1 --gtest_filter=DistProperties.*:GlobalRequests.*)
add_test(NAME remote.cpu.3.mixed COMMAND ${mpirun} ${through_memory} -n 2 ${views}
                                         : -n 1 env APSE_TRANSPORT=mpi ${views})
set_tests_properties(remote.cpu.3.mixed PROPERTIES TIMEOUT 300 LABELS remote)
apse_test_environment(remote.cpu.3.mixed LONG ${job_environment} APSE_BACKEND=cpu)

# Three is no power of two.
foreach(route memory tcp)
  apse_test_as_job(remote.groups.3.${route} apse-remote ${route} 3 Group* APSE_BACKEND=cpu)
endforeach()
set(groups $<TARGET_FILE:apse-remote> --gtest_brief=1 --gtest_filter=GroupProperties.*)
add_test(NAME remote.groups.3.mixed COMMAND ${mpirun} ${through_memory} -n 2 ${groups}
                                            : -n 1 env APSE_TRANSPORT=mpi ${groups})
set_tests_properties(remote.groups.3.mixed PROPERTIES TIMEOUT 300 LABELS remote)
apse_test_environment(remote.groups.3.mixed LONG ${job_environment} APSE_BACKEND=cpu)

foreach(route memory tcp)
  apse_test_as_job(remote.trace.${route} apse-observing ${route} 3 WholeJob.* APSE_BACKEND=cpu)
endforeach()

# HIP's plain slabs are shared in another way than mapped ones.
if(TARGET apse_hip_on_nvidia)
  apse_test_program(apse-remote-hip-on-nvidia $<TARGET_OBJECTS:apse-remote>)
  target_link_libraries(apse-remote-hip-on-nvidia PRIVATE apse_hip_on_nvidia apse_mpi)
  add_dependencies(apse-remote-hip-on-nvidia apse-remote)
  apse_test_as_job(remote.hip-on-nvidia.2.memory apse-remote-hip-on-nvidia memory 2 Mapped.*
                   APSE_BACKEND=hip)
endif()

# apse_example_as_job(<name> <back end> <route> <ranks> ...): apse_program_test() on every rank.
function(apse_example_as_job name backend route ranks)
  apse_program_test(${name} ${ARGN} LAUNCHER ${mpirun} ${through_${route}} -n ${ranks}
                    ENV ${job_environment} APSE_BACKEND=${backend})
  set_property(TEST ${name} APPEND PROPERTY LABELS remote)
  # A share for each rank, since a card that eight jobs share may refuse another context.
  get_test_property(${name} RESOURCE_GROUPS shares)
  if(shares)
    set_tests_properties(${name} PROPERTIES RESOURCE_GROUPS gpu:${ranks})
  endif()
  string(REGEX MATCH "RUN;([^;]+)" unused "${ARGN}")
  add_dependencies(apse_job_programs ${CMAKE_MATCH_1})
endfunction()

function(gups_job_test backend ranks)
  apse_example_as_job(gups.On${ranks}Locales.${backend} ${backend} memory ${ranks}
                      RUN gups --log-size 20 --json
                      JSON checksum=0x3c40c182aada84cb errors=0 locales=${ranks})
endfunction()
if(APSE_PROGRAMS)
  foreach(ranks 1 2 4)
    gups_job_test(cpu ${ranks})
  endforeach()
  apse_example_as_job(gups.ByMessages cpu tcp 2 RUN gups --log-size 10 --json
                      JSON checksum=0xc619840d943de51f errors=0)
  apse_example_as_job(histogram.On3Locales cpu memory 3 RUN histogram PRINTS "^250 500 0 0 250 0 0 0\n$")
  if(APSE_HAS_CUDA)
    gups_job_test(cuda 2)
  endif()
endif()

apse_test_as_job(flow.cpu.3.ranks apse-flow-tests memory 3 FlowRanks.*
                 APSE_BACKEND=cpu APSE_SUBLOCALES=2)

if(APSE_PROGRAMS)
  foreach(backend IN LISTS APSE_TEST_BACKENDS)
    apse_example_as_job(pixels.On2Locales.${backend} ${backend} memory 2
                        RUN pixels --validate-every 25 --json
                        JSON digis=6316331 w=99087092 s=fdcbdba6ca6a3274 summary.gpus.1.locale=1
                             summary.gpus.1.items=49 summary.modules.5.validated_items=4)
  endforeach()
endif()

add_subdirectory(life_cycle)
add_subdirectory(plug_ins)
add_subdirectory(process_limits)
add_subdirectory(programs)
include(../checkpoint/Jobs.cmake)
include(../search/Jobs.cmake)
include(../stand_in/Jobs.cmake)
include(../survival/Jobs.cmake)

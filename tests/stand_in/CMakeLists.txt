# The CUDA back end's host code, on a driver of our own that plays four cards.

# In a folder of its own, where only these tests find it.
set(driver_folder ${CMAKE_CURRENT_BINARY_DIR}/four_cards)
add_library(apse_stand_in SHARED
  driver/contexts.cpp driver/devices.cpp driver/graphs.cpp driver/kernels.cpp driver/lookup.cpp driver/memory.cpp
  driver/physical_memory.cpp driver/state.cpp driver/streams.cpp driver/transfers.cpp)
set_target_properties(apse_stand_in PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${driver_folder})
# clang-tidy looks for its settings beside the merged source.
configure_file(driver/.clang-tidy CMakeFiles/apse_stand_in.dir/.clang-tidy COPYONLY)
target_include_directories(apse_stand_in PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(apse_stand_in SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(apse_stand_in PRIVATE ${CMAKE_DL_LIBS})

set(four_cards LD_LIBRARY_PATH=${driver_folder}
               HWLOC_XMLFILE=${PROJECT_SOURCE_DIR}/tests/topology/machines/two_sockets.xml)

apse_host_test_program(apse-stand-in
  failed_start_test.cpp flawed_machine_test.cpp four_cards_test.cpp rules_test.cpp ../survival/saboteur.cpp)
target_link_libraries(apse-stand-in PRIVATE apse_stand_in)
if(APSE_HAS_DLPACK)
  target_sources(apse-stand-in PRIVATE dlpack_test.cpp)
endif()
apse_test(stand_in apse-stand-in ${four_cards} APSE_BACKEND=cuda)

add_executable(apse-environment environment.c)
set_target_properties(apse-environment PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(apse-environment PRIVATE Apse::apse)

function(test_hardware_queues name queues)
  apse_output_test(stand_in.Queues.${name} RUN $<TARGET_FILE:apse-environment>
                   ENV ${four_cards} APSE_BACKEND=cuda APSE_MPI=off ${ARGN}
                   PRINTS "^CUDA ${queues}, HIP 16\n${also_prints}")
endfunction()
set(mps ${CMAKE_CURRENT_BINARY_DIR}/mps)
file(WRITE ${mps}/control "")
test_hardware_queues(AreAskedForBeforeMain 32 CUDA_MPS_PIPE_DIRECTORY=${mps}/none)
test_hardware_queues(AreTheUsersToSet 4 CUDA_MPS_PIPE_DIRECTORY=${mps} CUDA_DEVICE_MAX_CONNECTIONS=4)
test_hardware_queues(AreSharedByRanksUnderMps 8 CUDA_MPS_PIPE_DIRECTORY=${mps} PMIX_NAMESPACE=queues
                     OMPI_COMM_WORLD_LOCAL_RANK=0 OMPI_COMM_WORLD_LOCAL_SIZE=8 WITHOUT_START=1)
set(also_prints ".*under MPS")
test_hardware_queues(AreLeftToMps unset CUDA_MPS_PIPE_DIRECTORY=${mps})

function(test_without_cards name visible reason)
  add_test(NAME stand_in.${name}.FallsBack
           COMMAND ${PROJECT_SOURCE_DIR}/tests/abi/check_fallback.sh $<TARGET_FILE:apse-fallback>
                   "${visible}")
  set_tests_properties(stand_in.${name}.FallsBack PROPERTIES ENVIRONMENT "${ARGN}")
  if(APSE_PROGRAMS)
    apse_program_test(stand_in.${name}.InfoSaysWhy RUN apse-info
                      ENV ${ARGN} APSE_BACKEND=auto CUDA_VISIBLE_DEVICES=${visible}
                          HIP_VISIBLE_DEVICES=-1
                      PRINTS "Back ends.*cuda +${reason}.*cpu +started")
  endif()
endfunction()

# An empty file hides the real driver, where there is one.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/no_driver/libcuda.so.1 "")
test_without_cards(NoDriver 0 "no driver" LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/no_driver)
test_without_cards(NoneVisible "" CUDA_ERROR_NO_DEVICE ${four_cards})
test_without_cards(MinusOneVisible -1 CUDA_ERROR_NO_DEVICE ${four_cards})

if(NOT APSE_PROGRAMS)
  return()
endif()

string(CONCAT whole_report
  "on the cuda back end.*Locale 0.*host: page-locked limit 1 GiB"
  ".*NUMA node 0.*GPU 0: Stand-in 0.*card 0 at 0000:1a:00.0.*near CPUs: 0-1,4-5"
  ".*memory: 4 GiB. pool limit 64 MiB.*GPU 1: Stand-in 1"
  ".*NUMA node 1.*GPU 2: Stand-in 2.*near CPUs: 2-3,6-7.*GPU 3: Stand-in 3"
  ".*Peer access.* 0 +[+] +[+] +- +-\n +1 +[+] +[+] +- +-\n +2 +- +- +[+] +[+]\n +3 +- +- +[+] +[+]"
  ".*APSE_SUBLOCALES +4.*APSE_DEVICE_LIMIT +64 MiB.*APSE_BIND +1"
  # The stand-in's complaints and leaks would come after this.
  ".*cuda +started.*hip +not [^\n]*\n +cpu +not tried, as cuda started\n"
  "apse: Apse's own kernels cannot[^\n]*\n$")
apse_program_test(stand_in.InfoShowsFourCards RUN apse-info
                  ENV ${four_cards} APSE_BACKEND=auto CUDA_VISIBLE_DEVICES=0,1,2,3
                      APSE_DEVICE_LIMIT=64MiB APSE_PINNED_LIMIT=1GiB
                  PRINTS "${whole_report}")

# The stand-in runs no kernel, so those trials fail. Every copy must still be right.
function(test_check name flaw routes finding)
  apse_program_test(stand_in.Check.${name} RUN apse-info --check EXIT 1
                    ENV ${four_cards} APSE_BACKEND=cuda CUDA_VISIBLE_DEVICES=0,1,2,3 STAND_IN_FLAW=${flaw}
                    PRINTS "Routes.*\n  download +4 +0 .*${routes}.*\n  upload +4 +0 .*lacks.*${finding}")
endfunction()
test_check(NamesDamagedPeerCopies lost_peer_writes "peer +2 +0 .*relayed +10 +0 "
           "locale 0: copies between cards 0 and 1 go through the host[^\n]*iommu=pt")
test_check(NamesDamagedPeerReads lost_peer_reads "peer +2 +0 .*relayed +10 +0 "
           "locale 0: copies between cards 2 and 3 go through the host[^\n]*iommu=pt")
test_check(NamesABarredNode "barred_node;HWLOC_THISSYSTEM=1" "peer +4 +0 " "locale 0: page-locked")
test_check(OutlivesStuckPeerCopies stuck_peer_copies "relayed +12 +0 "
           "locale 0: copies between cards 0 and 1, 2 and 3 go[^\n]*APSE_PEER_ACCESS=0")
set_tests_properties(stand_in.Check.OutlivesStuckPeerCopies PROPERTIES COST 100
                     FAIL_REGULAR_EXPRESSION "wait for ever")
test_check(NamesTheLimitOnPeers one_peer_each "peer +4 +0 .*relayed +8 +0 "
           "locale 0: copies between cards 0 and 2, [^\n]*TOO_MANY_PEERS")
test_check(NamesAContainer container "peer +4 +0 " "locale 0: page-locked[^\n]*SYS_NICE")
test_check(NamesAnOldCard old_card "peer +4 +0 "
           "locale 0: Apse's own kernels[^\n]*CMAKE_CUDA_ARCHITECTURES=70.*Failures.*compute capability 7.0")
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13 AND "cuda" IN_LIST APSE_TEST_BACKENDS)
  test_check(NamesAnOldDriver old_driver "peer +4 +0 " "locale 0: the driver is for CUDA 12")
  apse_program_test(stand_in.ALoopNamesAnOldDriver RUN hello EXIT 1
                    ENV ${four_cards} APSE_BACKEND=cuda CUDA_VISIBLE_DEVICES=0 STAND_IN_FLAW=old_driver
                    PRINTS "cudaErrorInsufficientDriver[^\n]*install a driver for CUDA 13")
endif()

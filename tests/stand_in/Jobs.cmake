# apse-info --check on two ranks of the stand-in's machine. It runs no kernel, so those trials fail.
if(NOT APSE_PROGRAMS OR NOT TARGET apse_stand_in)
  return()
endif()

add_library(apse_cuda_aware_mpi MODULE ${CMAKE_CURRENT_LIST_DIR}/cuda_aware_mpi.cpp)
target_link_libraries(apse_cuda_aware_mpi PRIVATE apse_stand_in apse_mpi)

# stand_in_job(<name> <regex> <VARIABLE=value>...), where a value may name $RANK.
function(stand_in_job name prints)
  # A launcher may put the folder of the real driver first, so each rank sets the path again.
  set(driver LD_LIBRARY_PATH=$<TARGET_FILE_DIR:apse_stand_in>)
  list(JOIN ARGN " " variables)
  set(on_each_rank ${CMAKE_CURRENT_BINARY_DIR}/stand_in_${name}.sh)
  file(GENERATE OUTPUT ${on_each_rank} CONTENT "RANK=\${OMPI_COMM_WORLD_RANK:-$PMI_RANK} && ${driver} ${variables} exec \"$@\"")
  apse_program_test(stand_in.Job.${name} RUN apse-info --check EXIT 1 PRINTS "${prints}"
                    LAUNCHER ${mpirun} ${through_memory} -n 2 sh ${on_each_rank}
                    ENV ${job_environment} APSE_BACKEND=cuda ${driver})
endfunction()

# There are 16 copies between the locales, and in 8 the caller needs the other's card. Both locales
# have the note about kernels.
set(no_more_notes "lacks\n  locale 0, 1: Apse's own kernels[^\n]*\n\nFailures")
set(peers CUDA_VISIBLE_DEVICES=0,1)
stand_in_job(MapsAPeer "\n  mapped +16 +0 .*${no_more_notes}" ${peers})
stand_in_job(SendsMessagesPastDamagedPeerCopies
             "\n  mapped +12 +0 [^\n]*\n  message +4 +0 .*locale 0 cannot map[^\n]*iommu=pt"
             ${peers} STAND_IN_FLAW=lost_peer_writes)
stand_in_job(MapsNoCardWithoutPeerAccess "\n  mapped +8 +0 [^\n]*\n  message +8 +0 .*${no_more_notes}"
             ${peers} APSE_PEER_ACCESS=0)
stand_in_job(TellsMigInstancesApart "\n  mapped +8 +0 [^\n]*\n  message +8 +0 .*${no_more_notes}"
             CUDA_VISIBLE_DEVICES=MIG-c05e000$RANK)
set(aware ${peers} APSE_TRANSPORT=mpi LD_PRELOAD=$<TARGET_FILE:apse_cuda_aware_mpi>)
stand_in_job(GivesACudaAwareMpiDeviceMemory
             "MPI has been given device memory.*\n  message +16 +0 .*locale 0, 1: [^\n]*MPI is CUDA-aware" ${aware})

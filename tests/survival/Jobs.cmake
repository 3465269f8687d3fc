# Included by tests/remote, which says how to start a job.
foreach(backend IN LISTS APSE_TEST_BACKENDS)
  apse_test_as_job(survival.stress.${backend}.2.ranks apse-survival memory 2 Stress.AsStarted
                   APSE_BACKEND=${backend} APSE_SUBLOCALES=2)
endforeach()

add_executable(apse-mpi-fails ${CMAKE_CURRENT_LIST_DIR}/process/mpi_fails.c)
target_link_libraries(apse-mpi-fails PRIVATE Apse::apse apse_mpi)
foreach(function MPI_Isend MPI_Iallreduce)
  apse_job_test(${function}Fails RUN ${mpirun} ${through_memory} -n 2 $<TARGET_FILE:apse-mpi-fails>
                ${function} EXIT 1 PRINTS "locale 1 ends the job: ${function} failed")
endforeach()

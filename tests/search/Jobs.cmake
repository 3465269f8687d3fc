# Included by tests/remote, which says how to start a job.
function(search_job_tests backend ranks route)
  set(suffix ${backend}.${ranks}.${route})
  set(launcher ${mpirun} ${through_${route}} -n ${ranks})
  set(environment ${job_environment} APSE_BACKEND=${backend} APSE_SUBLOCALES=2)
  apse_test_as_job(search.${suffix} apse-search ${route} ${ranks} *
                   APSE_BACKEND=${backend} APSE_SUBLOCALES=2)
  if(NOT APSE_PROGRAMS)
    return()
  endif()
  apse_program_test(nqueens.${suffix} RUN nqueens --n 12 --json LAUNCHER ${launcher}
                    ENV ${environment} JSON solutions=14200 tree=856188)
  apse_program_test(pfsp.${suffix} RUN pfsp --instance ta014 --bound lb2 --upper-bound 1377 --json
                    LAUNCHER ${launcher} ENV ${environment}
                    JSON makespan=1377 tree=144639 leaves=0 locales=${ranks})
  # The heuristic would find this optimum by itself.
  apse_program_test(pfsp.Improves.${suffix} RUN pfsp --instance ta014 --no-heuristic --upper-bound 1378
                    LAUNCHER ${launcher} ENV ${environment} PRINTS "makespan is 1377\nOrder of jobs")
  set_tests_properties(nqueens.${suffix} pfsp.${suffix} pfsp.Improves.${suffix} PROPERTIES
                       SKIP_REGULAR_EXPRESSION "which cannot start")
endfunction()

search_job_tests(cpu 4 memory)
search_job_tests(cpu 3 tcp)
if(APSE_HAS_CUDA)
  search_job_tests(cuda 2 memory)
endif()

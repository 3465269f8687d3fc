# Included by tests/remote, which says how to start a job.
function(search_job_tests backend ranks route)
  set(suffix ${backend}.${ranks}.${route})
  apse_test_as_job(search.${suffix} apse-search ${route} ${ranks} *
                   APSE_BACKEND=${backend} APSE_SUBLOCALES=2)
  if(NOT APSE_PROGRAMS)
    return()
  endif()
  set(job ${backend} ${route} ${ranks} ENV APSE_SUBLOCALES=2)
  apse_example_as_job(nqueens.${suffix} ${job} RUN nqueens --n 12 --json
                      JSON solutions=14200 tree=856188)
  apse_example_as_job(pfsp.${suffix} ${job} RUN pfsp --instance ta014 --bound lb2 --upper-bound 1377 --json
                      JSON makespan=1377 tree=144639 leaves=0 locales=${ranks})
  # The heuristic would find this optimum by itself.
  apse_example_as_job(pfsp.Improves.${suffix} ${job}
                      RUN pfsp --instance ta014 --no-heuristic --upper-bound 1378
                      PRINTS "makespan is 1377\nOrder of jobs")
endfunction()

search_job_tests(cpu 4 memory)
search_job_tests(cpu 3 tcp)
if(APSE_HAS_CUDA)
  search_job_tests(cuda 2 memory)
endif()

# A library, because the tests and apse-bench run the same search.
add_library(pfsp_search STATIC bounds.cpp heuristic.cpp instance.cpp instance_file.cpp lines.cpp)
apse_kernels(pfsp_search search.cpp)
target_link_libraries(pfsp_search PUBLIC Apse::apse fmt::fmt)

add_executable(pfsp main.cpp)
target_link_libraries(pfsp PRIVATE pfsp_search apse_program nlohmann_json::nlohmann_json)

apse_usage_tests(pfsp --instance ta002)
# tests/search has the file layouts, and runs it as a job of several locales.
apse_program_test(pfsp.CountsTa002 RUN pfsp --instance TA002 --bound LB1 --upper-bound 1359 --json
                  ENV APSE_SUBLOCALES=4 JSON makespan=1359 tree=30 leaves=0)
apse_program_test(pfsp.CountsTa014 RUN pfsp --instance ta014 --bound lb1 --upper-bound optimum --json
                  ENV APSE_SUBLOCALES=3 JSON makespan=1377 tree=2573652 leaves=2648)
apse_program_test(pfsp.PrintsTheOrder RUN pfsp --instance ta019
                  PRINTS "shortest makespan is 1593\nOrder of jobs, from 0:( [0-9]+)+\n")
apse_program_test(pfsp.NeedsNoUpperBound RUN pfsp --instance ta014 --json JSON makespan=1377)
apse_program_test(pfsp.SaysThatABoundIsTooLow RUN pfsp --instance ta002 --upper-bound 1300
                  PRINTS "no order takes less than the upper bound, 1300")
apse_program_test(pfsp.OutOfMemory RUN pfsp ENV APSE_DEVICE_LIMIT=1KiB EXIT 1 PRINTS limit)

# Johnson's rule gives the order 1 2 0. The header's bounds are wrong.
file(CONFIGURE OUTPUT two.txt CONTENT "1 1\n5\nsecond\n3 2 99 4 4\ntimes :\n5 1 3\n2 4 6\n")
apse_program_test(pfsp.ReadsAFile RUN pfsp --file two.txt --index 1 --json JSON makespan=13 order.0=1)
file(CONFIGURE OUTPUT square.txt CONTENT "2 2\n5 1\n3 4\n")
apse_program_test(pfsp.AsksWhatARowIs RUN pfsp --file square.txt EXIT 2 PRINTS "ambiguous.*--rows")
apse_program_test(pfsp.ReadsRowsOfJobs RUN pfsp --file square.txt --rows Jobs --json
                  JSON makespan=9 order.0=1)
file(CONFIGURE OUTPUT wrapped.txt CONTENT "4 2\n5 9\n3 7\n1 1\n8 2\n")
apse_program_test(pfsp.SaysWhichLayoutItGuessed RUN pfsp --file wrapped.txt
                  PRINTS "each line of times for a job.*--rows machines")
apse_program_test(pfsp.KnowsNoOptimumForAFile RUN pfsp --file two.txt --upper-bound optimum
                  EXIT 2 PRINTS "not known")
apse_program_test(pfsp.NamesAMissingFile RUN pfsp --file none.txt EXIT 2 PRINTS "none.txt: No such")
foreach(bad instance=ta021 bound=lb3 upper-bound=0 upper-bound=13x)
  string(REGEX REPLACE "=.*" "" option ${bad})
  apse_program_test(pfsp.Refuses.${bad} RUN pfsp --${bad} EXIT 2 PRINTS "--${option}")
endforeach()

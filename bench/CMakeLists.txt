set(APSE_PYTORCH_DIR "" CACHE PATH "The torch package, for baselines; empty to ask python3, or OFF")
set(APSE_NVSHMEM_DIR "" CACHE PATH "NVSHMEM, for baselines; empty to ask python3, or OFF")

add_library(apse_bench_settings INTERFACE)
target_include_directories(apse_bench_settings INTERFACE .)
target_link_libraries(apse_bench_settings INTERFACE apse_headers)
if(APSE_HAS_CUDA)
  target_link_libraries(apse_bench_settings INTERFACE CUDA::cudart_static)
  # CUDA 13 moved CUB to a folder that older versions of CMake do not know.
  find_path(APSE_CUB_INCLUDE_DIR cub/util_allocator.cuh
            HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl REQUIRED)
  target_include_directories(apse_bench_settings SYSTEM INTERFACE ${APSE_CUB_INCLUDE_DIR})
  include(vendor/PyTorch.cmake)
  include(vendor/NVSHMEM.cmake)
elseif(APSE_HAS_HIPCC)
  target_link_libraries(apse_bench_settings INTERFACE apse_hip_runtime)
endif()
target_compile_definitions(apse_bench_settings INTERFACE
  APSE_BENCH_VENDOR=$<OR:$<BOOL:${APSE_HAS_CUDA}>,$<BOOL:${APSE_HAS_HIPCC}>>
  APSE_BENCH_CUDA=$<AND:$<BOOL:${APSE_HAS_CUDA}>,$<NOT:$<BOOL:${APSE_HAS_HIPCC}>>>
  APSE_BENCH_MPI=$<BOOL:${APSE_HAS_MPI}>
  APSE_BENCH_HIP=$<BOOL:${APSE_HAS_HIPCC}> APSE_BENCH_PYTORCH=$<TARGET_EXISTS:apse_bench_pytorch>
  APSE_BENCH_NVSHMEM=$<TARGET_EXISTS:apse_bench_nvshmem>)

# What needs no running Apse: results, options and reports.
add_library(apse_bench_results STATIC harness/result.cpp harness/options.cpp ../base/parse.cpp)
target_include_directories(apse_bench_results PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(apse_bench_results PUBLIC apse_headers fmt::fmt)
apse_unoptimised(apse_bench_results)

add_library(apse_bench_reports STATIC
  report/charts.cpp report/compare.cpp report/csv.cpp report/files.cpp report/html.cpp
  report/json_reader.cpp report/json_writer.cpp report/svg.cpp report/svg_canvas.cpp
  report/text.cpp report/wording.cpp)
target_include_directories(apse_bench_reports PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(apse_bench_reports PUBLIC apse_bench_results nlohmann_json::nlohmann_json)
apse_unoptimised(apse_bench_reports)

# The means of measuring, and the benchmark `loop`.
add_library(apse_bench_core OBJECT harness/benchmark.cpp harness/machine.cpp harness/measure.cpp)
target_include_directories(apse_bench_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(apse_bench_core PUBLIC apse_bench_settings Apse::chapel fmt::fmt Threads::Threads
  $<TARGET_NAME_IF_EXISTS:apse_bench_pytorch> $<TARGET_NAME_IF_EXISTS:apse_mpi>)

# The benchmark `global`, which the demo shows too. Only its registration refers to it.
add_library(apse_bench_global STATIC benchmarks/global/settings.cpp)
apse_kernels(apse_bench_global benchmarks/global/global_kernels.cpp)
target_include_directories(apse_bench_global PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(apse_bench_global PRIVATE apse_bench_settings Apse::apse fmt::fmt
  $<TARGET_NAME_IF_EXISTS:apse_bench_nvshmem> $<TARGET_NAME_IF_EXISTS:apse_mpi>)
set(global -Wl,--whole-archive apse_bench_global -Wl,--no-whole-archive)

add_executable(apse-demo demo.cpp)
target_link_libraries(apse-demo PRIVATE apse_bench_core ${global} apse_program apse_bench_results)

add_executable(apse-bench main.cpp harness/runner.cpp)
target_link_libraries(apse-bench PRIVATE apse_bench_core ${global} nlohmann_json::nlohmann_json)
target_link_libraries(apse-bench PRIVATE apse_gups apse_transpose apse_stencil)
target_link_libraries(apse-bench PRIVATE apse_pixel_chain apse_irregular)
target_link_libraries(apse-bench PRIVATE $<TARGET_NAME_IF_EXISTS:apse_bench_nvshmem>)
# The scaling curves run the examples' own searches.
target_link_libraries(apse-bench PRIVATE nqueens_search pfsp_search)
# Last, as they are not optimised.
target_link_libraries(apse-bench PRIVATE apse_program apse_bench_reports)

# To add a benchmark, put a file that defines a bench::Registration anywhere under benchmarks/.
# *_kernels.cpp goes through the GPU compiler, *_vendor.cpp is built only with a GPU toolkit, and
# *_mpi.cpp only with MPI.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS benchmarks/*.cpp)
list(FILTER sources EXCLUDE REGEX "/global/(settings|global_kernels)\\.cpp$")
if(NOT APSE_HAS_MPI)
  list(FILTER sources EXCLUDE REGEX "_mpi\\.cpp$")
endif()
if(NOT APSE_HAS_CUDA AND NOT APSE_HAS_HIPCC)
  list(FILTER sources EXCLUDE REGEX "_vendor\\.cpp$")
endif()
foreach(source IN LISTS sources)
  if(source MATCHES "_kernels\\.cpp$")
    list(APPEND kernel_sources ${source})
  elseif(source MATCHES "/benchmarks/(loop/|scaling/parts_vendor)")
    target_sources(apse_bench_core PRIVATE ${source})
  else()
    target_sources(apse-bench PRIVATE ${source})
  endif()
endforeach()
apse_merged_kernels(apse-bench ${kernel_sources})
# They are loaded when `cg` runs, so that the program starts on a machine without them.
if(APSE_HAS_CUDA AND TARGET CUDA::cusparse AND TARGET CUDA::cublas)
  set_source_files_properties(benchmarks/irregular/cg_vendor.cpp PROPERTIES COMPILE_DEFINITIONS
    "APSE_BENCH_CUSPARSE=\"$<TARGET_FILE:CUDA::cusparse>\";APSE_BENCH_CUBLAS=\"$<TARGET_FILE:CUDA::cublas>\"")
endif()
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  set_source_files_properties(benchmarks/stream/host_triad.cpp PROPERTIES COMPILE_FLAGS ${OpenMP_CXX_FLAGS})
  target_link_libraries(apse-bench PRIVATE ${OpenMP_CXX_LIBRARIES})
endif()

if(TARGET apse_bench_nvshmem)
  target_sources(apse_bench_nvshmem PRIVATE vendor/nvshmem_sum.cpp)
  set_source_files_properties(vendor/nvshmem_sum.cpp PROPERTIES LANGUAGE CUDA)
endif()

target_link_libraries(apse-bench PRIVATE ${CMAKE_DL_LIBS})
add_subdirectory(offload)

if(APSE_HAS_MPI)
  add_executable(apse-footprint footprint.cpp)
  target_link_libraries(apse-footprint PRIVATE apse_program apse_mpi nlohmann_json::nlohmann_json)
  apse_unoptimised(apse-footprint)
endif()

apse_usage_tests(apse-demo)
apse_program_test(apse-demo.ShowsTwoTables RUN apse-demo ENV APSE_BACKEND=cpu
                  PRINTS "Tasks +1 +2 +4 +8\n  Apse, written naively( +[0-9.]+)+\n  malloc and memcpy .*Sublocales +1 +4\n  Apse, written naively( +[0-9.]+)+\n")

set(number "[0-9][-+.e0-9]*")
apse_usage_tests(apse-bench launch --quick)
apse_program_test(apse-bench.NeedsAName RUN apse-bench EXIT 2 PRINTS NAME)
apse_program_test(apse-bench.RefusesAnUnknownName RUN apse-bench nothing EXIT 2 PRINTS "nothing.*loop")
apse_program_test(apse-bench.RefusesABadDirectory
                  RUN apse-bench launch --out ${CMAKE_CURRENT_LIST_FILE}/out EXIT 2 PRINTS "cannot write")
apse_program_test(apse-bench.FailsWithoutMemory RUN apse-bench isolation --quick
                  ENV APSE_PINNED_LIMIT=1MiB EXIT 1 PRINTS limit)
apse_program_test(apse-bench.RunsAll RUN apse-bench all --quick --out out
                  PRINTS "alloc/.*isolation/.*launch/.*loop/.*remote:.*skipped.*Every answer was right"
                  JSON_FILE out/results.json JSON format_version=1 results.0.apse=${number})
apse_program_test(apse-bench.SweepsWhateverTheSetting RUN apse-bench loop --quick --json
                  ENV APSE_BACKEND=cpu APSE_SUBLOCALES=3
                  JSON machine.backend=cpu results.0.name=loop/on/1 results.0.unit=us
                       "results.0.baselines.Apse without pools=${number}"
                       "results.0.skipped.GPU baselines=.*CPU back end" results.2.name=loop/chapel/1
                       results.17.name=loop/on/8)
apse_program_test(apse-bench.HonoursItsOptions
                  RUN apse-bench machine/pairs copy --quick --json --gpus 3 --repeat 2 --sizes "1.5 KiB, 64k"
                  JSON results.0.name=copy/pinned/up/1536B results.1.name=copy/pinned/up/64KiB
                       results.1.repeats=2 results.8.name=machine/pairs/latency
                       results.10.name=machine/pairs/64KiB results.10.matrix.values.3.2=${number})
apse_program_test(apse-bench.RepeatsGrowth RUN apse-bench growth --quick --json --repeat 2
                  JSON results.0.repeats=2 "results.0.description=.*CPU back end")
apse_program_test(apse-bench.ScalesOverTheGivenCounts RUN apse-bench scaling/forall --quick --json --gpus 1,3
                  JSON results.1.name=scaling/forall/strong/3 results.1.task_seconds.Apse.2=${number}
                       results.3.name=scaling/forall/weak/3)
apse_program_test(apse-bench.SumsAndStreamsTheGivenSizes
                  RUN apse-bench reduce stream --quick --json --sizes 8,9k
                  JSON results.0.name=reduce/1 results.1.name=reduce/1152
                       results.2.name=stream/copy/1024 results.7.name=stream/copy/2048
                       results.13.name=stream/host-triad/1152)
apse_program_test(apse-bench.TimesEachShape RUN apse-bench shapes --quick --json
                  JSON results.0.name=shapes/bytes/30007/forall results.0.unit=GB/s
                       results.12.name=shapes/minloc/23 results.12.apse=${number})
apse_program_test(apse-bench.MakesTripsWithTheGivenTasks RUN apse-bench trip --quick --json --gpus 1,3
                  JSON results.0.name=trip/1 results.1.name=trip/3 results.1.apse=${number})
apse_program_test(apse-bench.TimesEachAlgorithm RUN apse-bench algorithms --quick --json --sizes 9k
                  JSON results.0.name=algorithms/scan/uint32/2304
                       results.5.name=algorithms/pairs/uint64/1152 results.5.apse=${number})
apse_program_test(apse-bench.StepsInEachFormOnUnevenParts RUN apse-bench step --quick --json --gpus 1,3
                  ENV APSE_BACKEND=cpu
                  JSON results.0.name=step/parts/64/forall/1 results.0.unit=us results.0.apse=${number}
                       "results.0.skipped.GPU baselines=.*CPU back end"
                       results.10.name=step/parts/75/graph/3 results.11.name=step/parts/75/halo/3
                       results.12.name=step/ranks "results.12.skipped.Apse=.*mpirun -n 2")
apse_program_test(apse-bench.UsesGlobalViewsAtTheGivenSizes
                  RUN apse-bench global/parts --quick --json --gpus 3, --sizes 8,9k
                  JSON results.0.name=global/parts/8KiB/xor/3 results.0.apse=${number}
                       results.6.name=global/parts/9KiB/gather/3
                       results.8.name=global/parts/9KiB/expression/3
                       results.9.name=global/parts/9KiB/stencil/3)
apse_program_test(apse-bench.SolvesAndSearchesOnUnevenParts RUN apse-bench cg bfs --quick --json --gpus 1,3
                  ENV APSE_BACKEND=cpu
                  JSON results.0.name=bfs/parts/1000/1 results.0.unit=Gedges/s
                       results.3.name=bfs/parts/1024/3 results.3.apse=${number}
                       results.4.name=cg/parts/S/1 "results.4.skipped.GPU baselines=.*CPU back end"
                       results.5.name=cg/parts/S/3 results.5.unit=us
                       "results.5.baselines.Apse on one sublocale=${number}")
apse_program_test(apse-bench.SortsAndScansTheGivenSizes
                  RUN apse-bench sort scan --quick --json --gpus 3, --sizes 8,9k
                  JSON results.0.name=scan/parts/8B/3 results.1.apse=${number}
                       results.3.name=sort/parts/9KiB/3 results.3.apse=${number})
apse_program_test(apse-bench.ScalesIrregularWorkloads
                  RUN apse-bench scaling/bfs scaling/cg scaling/scan scaling/sort --quick --json --gpus 3,
                  JSON results.1.name=scaling/bfs/weak/3 results.3.name=scaling/cg/weak/3
                       results.4.name=scaling/scan/strong/3 results.7.name=scaling/sort/weak/3
                       results.7.apse=${number})
apse_program_test(apse-bench.MakesGlobalViewsLast RUN apse-bench global/parts scaling/forall --quick --gpus 1
                  PRINTS "scaling/forall/weak/1.*global/parts/.*Every answer was right")
apse_program_test(apse-bench.GoesOnAfterAFailure RUN apse-bench isolation launch --quick --out failed
                  ENV APSE_PINNED_LIMIT=1MiB EXIT 1 JSON_FILE failed/results.json
                  JSON failures.0.benchmark=isolation failures.0.message=.*limit.* results.0.name=launch/.*)
apse_program_test(apse-bench.RefusesABadSize RUN apse-bench copy --sizes 1MiB,lots EXIT 2
                  PRINTS "--sizes: 'lots'")
set(stored ${PROJECT_SOURCE_DIR}/tests/bench/first_format.json)
apse_program_test(apse-bench.ReportsFromAFile RUN apse-bench report ${stored} --out again
                  PRINTS "H200.*loop/on/4" JSON_FILE again/results.json JSON machine.backend=cuda)
apse_program_test(apse-bench.Compares RUN apse-bench compare ${stored} ${stored}
                  PRINTS "loop/on/4.*0 better, 0 worse")
apse_program_test(apse-bench.RefusesToCompareWhatIsNoReport
                  RUN apse-bench compare ${stored} ${CMAKE_CURRENT_LIST_FILE} EXIT 2
                  PRINTS "CMakeLists.txt: .*line 1")

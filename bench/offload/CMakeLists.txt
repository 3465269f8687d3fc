# The programs that the benchmark `compilers` runs. It looks for them in `offload/`, beside apse-bench.
set(folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/offload)

if(APSE_HAS_GCC_OFFLOADING)
  foreach(model openmp openacc)
    add_custom_command(OUTPUT ${folder}/${model} DEPENDS ${model}.cpp jobs.hpp VERBATIM
      COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
      COMMAND ${APSE_GXX_12} -std=c++20 -O2 -f${model} ${APSE_GCC_OFFLOADING_FLAGS}
              ${CMAKE_CURRENT_SOURCE_DIR}/${model}.cpp -o ${folder}/${model} -ldl)
  endforeach()
  add_custom_target(apse-bench-gcc ALL DEPENDS ${folder}/openmp ${folder}/openacc)
  add_dependencies(apse-bench apse-bench-gcc apse-gomp)
endif()

if(APSE_HAS_MLIR_TOOLS AND APSE_HAS_CUDA AND TARGET CUDA::cuda_driver)
  apse_lower_mlir(trip)
  add_executable(apse-bench-mlir mlir.cpp trip.o)
  target_link_libraries(apse-bench-mlir PRIVATE Apse::mlir ${CMAKE_DL_LIBS})
  set_target_properties(apse-bench-mlir PROPERTIES OUTPUT_NAME mlir RUNTIME_OUTPUT_DIRECTORY ${folder})
  add_library(mlir_replay MODULE mlir_replay.cpp)
  target_link_libraries(mlir_replay PRIVATE CUDA::cuda_driver)
  set_target_properties(mlir_replay PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} SKIP_BUILD_RPATH ON)
  add_dependencies(apse-bench apse-bench-mlir mlir_replay)
endif()

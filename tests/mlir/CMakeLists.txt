add_library(apse_mlir_host_kernels MODULE host_kernels.c)
target_compile_options(apse_mlir_host_kernels PRIVATE ${host_image_options})
target_link_libraries(apse_mlir_host_kernels PRIVATE apse_headers)

function(mlir_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE
    APSE_HOST_KERNELS="$<TARGET_FILE:apse_mlir_host_kernels>")
  target_link_libraries(${name} PRIVATE Apse::mlir)
  add_dependencies(${name} apse_mlir_host_kernels)
endfunction()

mlir_test_program(apse-mlir-tests calls_test.cpp)
target_link_libraries(apse-mlir-tests PRIVATE GTest::gtest_main)
apse_test(mlir.Calls apse-mlir-tests APSE_BACKEND=cpu APSE_SUBLOCALES=2)

# A program that MLIR's own pipeline has lowered.
if(NOT APSE_HAS_MLIR_TOOLS)
  return()
endif()
apse_lower_mlir(squares)
mlir_test_program(apse-mlir-squares squares.o host_image_for_ptx.cpp)
target_link_options(apse-mlir-squares PRIVATE LINKER:--wrap=mgpuModuleLoadJIT)

set(squares RUN $<TARGET_FILE:apse-mlir-squares>)
apse_output_test(mlir.Squares.cpu ${squares} ENV APSE_BACKEND=cpu HOST_KERNELS=1 APSE_SUMMARY=1
                 PRINTS "GPU 0 +50 ")
apse_output_test(mlir.PtxNeedsAGpu ${squares} ENV APSE_BACKEND=cpu EXIT 1
                 PRINTS "mgpuModuleLoadJIT: [^\n]*PTX")
if(APSE_HAS_CUDA)
  apse_output_test(mlir.Squares.cuda ${squares} ENV APSE_BACKEND=cuda APSE_SUMMARY=1
                   PRINTS "GPU 0 +50 ")
endif()

# Building programs with the compilers that can target Apse, for tests and benchmarks.

find_program(APSE_OFFLOAD_GCC ${CMAKE_LIBRARY_ARCHITECTURE}-accel-nvptx-none-gcc-12)
find_program(APSE_GXX_12 g++-12)
set(APSE_HAS_GCC_OFFLOADING FALSE)
if(TARGET apse-gomp AND NOT APSE_SANITIZE AND APSE_OFFLOAD_GCC AND APSE_GXX_12)
  # The plugin refuses the libgomp of a later GCC, which a system may have beside GCC 12.
  include(CheckLibraryExists)
  check_library_exists(${APSE_LIBGOMP} GOMP_taskwait_depend_nowait "" APSE_LIBGOMP_IS_NEWER)
  if(NOT APSE_LIBGOMP_IS_NEWER)
    set(APSE_HAS_GCC_OFFLOADING TRUE)
  endif()
endif()
# CUDA 13 no longer knows GCC's default card.
set(APSE_GCC_OFFLOADING_FLAGS
    -foffload=nvptx-none -foffload-options=-misa=sm_80 -fcf-protection=none -fno-stack-protector -no-pie)

find_program(APSE_MLIR_OPT mlir-opt-22)
find_program(APSE_MLIR_TRANSLATE mlir-translate-22)
find_program(APSE_LLC llc-22)
set(APSE_HAS_MLIR_TOOLS FALSE)
if(APSE_MLIR_OPT AND APSE_MLIR_TRANSLATE AND APSE_LLC AND NOT APSE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(APSE_HAS_MLIR_TOOLS TRUE)
endif()

# Makes <stem>.o from <stem>.mlir, through MLIR's stock GPU pipeline.
function(apse_lower_mlir stem)
  add_custom_command(OUTPUT ${stem}.o DEPENDS ${stem}.mlir VERBATIM
    COMMAND ${APSE_MLIR_OPT} ${CMAKE_CURRENT_SOURCE_DIR}/${stem}.mlir -o ${stem}.lowered.mlir
            "-gpu-lower-to-nvvm-pipeline=cubin-format=isa cubin-chip=sm_75 cubin-features=+ptx80"
    COMMAND ${APSE_MLIR_TRANSLATE} --mlir-to-llvmir ${stem}.lowered.mlir -o ${stem}.ll
    COMMAND ${APSE_LLC} -relocation-model=pic -filetype=obj ${stem}.ll -o ${stem}.o)
endfunction()

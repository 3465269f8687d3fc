# apse_kernels(<target> <source>...)
#
# Adds C++ sources that hold APSE_KERNEL code to a target. They go through the GPU compiler if there
# is one, and otherwise through the C++ compiler, for the CPU back end alone.
function(apse_kernels target)
  target_sources(${target} PRIVATE ${ARGN})
  if(APSE_HAS_CUDA)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>"
      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=cross-execution-space-call>")
  endif()
endfunction()

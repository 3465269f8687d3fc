add_executable(jacobi image.c main.c solve.c)
target_link_libraries(jacobi PRIVATE Apse::apse m)

add_library(jacobi_cpu_image MODULE kernels_cpu.c)
target_link_libraries(jacobi_cpu_image PRIVATE apse_headers m)
set_target_properties(jacobi_cpu_image PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)
add_dependencies(jacobi jacobi_cpu_image)

set(images ${CMAKE_CURRENT_BINARY_DIR}/jacobi_cpu_image${CMAKE_SHARED_MODULE_SUFFIX})
target_compile_definitions(jacobi PRIVATE JACOBI_CPU_IMAGE="${images}")
if(APSE_IMAGE_BACKEND)
  set(gpu_image ${CMAKE_CURRENT_BINARY_DIR}/jacobi_gpu_image)
  apse_device_image(${gpu_image} ${CMAKE_CURRENT_SOURCE_DIR}/kernels_gpu.cpp)
  target_compile_definitions(jacobi PRIVATE
    JACOBI_GPU_IMAGE="${gpu_image}" JACOBI_GPU_BACKEND=${APSE_IMAGE_BACKEND})
  list(APPEND images ${gpu_image})
endif()
# A unity build would drop the dependency.
set_source_files_properties(image.c PROPERTIES OBJECT_DEPENDS "${images}" SKIP_UNITY_BUILD_INCLUSION ON)

# The counts and centres are those of a plain serial loop.
foreach(backend IN LISTS APSE_TEST_BACKENDS)
  example_test(jacobi.Converges ${backend} 1 RUN jacobi --n 5 --json
               JSON iterations=60 centre=0.24993055140.* valid=ON)
  example_test(jacobi.CoversPartTiles ${backend} 2
               RUN jacobi --n 37 --weight 0.8 --tolerance 1e-3 --json
               JSON iterations=221 centre=0.04163412094.* valid=ON)
  example_test(jacobi.Halts ${backend} 1 RUN jacobi --weight 1.5
               EXIT 1 PRINTS "assertion on line 9 failed")
endforeach()
apse_usage_tests(jacobi)
apse_program_test(jacobi.PrintsForPeople RUN jacobi --n 1 PRINTS "After 2 iterations.* 0.250000")
apse_program_test(jacobi.GivesUp RUN jacobi --iterations 3 EXIT 1 PRINTS "not steady")
apse_program_test(jacobi.OutOfMemory RUN jacobi ENV APSE_DEVICE_LIMIT=1KiB EXIT 1 PRINTS limit)
foreach(bad 0 2.5 nan five)
  apse_program_test(jacobi.Refuses.${bad} RUN jacobi --n ${bad} EXIT 2 PRINTS "--n is '${bad}'")
endforeach()

# The plugin through which GCC's libgomp offloads. It reaches Apse through the public C ABI alone.
find_library(APSE_LIBGOMP libgomp.so.1)
if(NOT APSE_HAS_CUDA OR NOT APSE_LIBGOMP)
  return()
endif()

add_library(apse-gomp MODULE
  async_queue.cpp device.cpp device_library.cpp image.cpp openacc.cpp openmp.cpp plugin.cpp process.cpp
  queue.cpp)
target_include_directories(apse-gomp PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(apse-gomp PRIVATE apse fmt::fmt Threads::Threads ${APSE_LIBGOMP} ${CMAKE_DL_LIBS})

# libgomp opens it by the name of its own plugin, so it has a folder where nothing finds it unasked.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(apse-gomp PRIVATE LINKER:--version-script=${exports})
set_target_properties(apse-gomp PROPERTIES
  OUTPUT_NAME gomp-plugin-nvptx SUFFIX .so.1 LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/apse/gomp)

# What `cmake --install` copies. Every path in it is relative, so the prefix can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/package)
if(NOT PROJECT_IS_TOP_LEVEL OR "$CACHE{CMAKE_INSTALL_DOCDIR}" STREQUAL "")
  set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/apse)
endif()

# Lets installed targets find Apse's libraries, and an MPI or hwloc outside the system's folders.
function(apse_relative_rpath own_folder)
  file(RELATIVE_PATH to_libraries ${own_folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  cmake_path(APPEND rpath $ORIGIN ${to_libraries})
  set_property(TARGET ${ARGN} APPEND PROPERTY INSTALL_RPATH ${rpath})
  set_property(TARGET ${ARGN} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  # Where the build has the same layout, this spares it CMake's padding of the path with empty
  # entries, which the loader takes for the working directory.
  if(to_libraries MATCHES "^(\\.\\./lib)?$" AND NOT CMAKE_CONFIGURATION_TYPES)
    set_property(TARGET ${ARGN} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
  endif()
endfunction()

apse_relative_rpath(${CMAKE_INSTALL_FULL_LIBDIR} apse apse-chapel apse-mlir)
set_target_properties(apse_headers PROPERTIES EXPORT_NAME headers)
set_target_properties(apse-chapel PROPERTIES EXPORT_NAME chapel)
set_target_properties(apse-mlir PROPERTIES EXPORT_NAME mlir)
set_target_properties(apse_flow PROPERTIES EXPORT_NAME flow)
install(TARGETS apse_headers apse apse-chapel apse-mlir apse_flow EXPORT ApseTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/apse TYPE INCLUDE PATTERN *.in EXCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/include/apse/version.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/apse)
install(FILES compilers/chapel/glue.c DESTINATION ${CMAKE_INSTALL_DATADIR}/apse/chapel)

if(APSE_HAS_HDF5)
  apse_relative_rpath(${CMAKE_INSTALL_FULL_LIBDIR} apse-checkpoint)
  set_target_properties(apse-checkpoint PROPERTIES EXPORT_NAME checkpoint)
  install(TARGETS apse-checkpoint EXPORT ApseTargets)
endif()
if(TARGET apse-gomp)
  apse_relative_rpath(${CMAKE_INSTALL_FULL_LIBDIR}/apse/gomp apse-gomp)
  install(TARGETS apse-gomp DESTINATION ${CMAKE_INSTALL_LIBDIR}/apse/gomp)
endif()
if(APSE_PROGRAMS)
  apse_relative_rpath(${CMAKE_INSTALL_FULL_BINDIR} apse-info apse-bench)
  install(TARGETS apse-info apse-bench OPTIONAL)
endif()
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Apse)
install(EXPORT ApseTargets NAMESPACE Apse:: DESTINATION ${package_folder})
configure_file(cmake/ApseConfig.cmake.in ${generated}/ApseConfig.cmake @ONLY)
write_basic_package_version_file(${generated}/ApseConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/ApseConfig.cmake ${generated}/ApseConfigVersion.cmake
              cmake/Architectures.cmake cmake/KernelCompiler.cmake cmake/Kernels.cmake cmake/Options.cmake
        DESTINATION ${package_folder})
install(DIRECTORY cmake/hipcc DESTINATION ${package_folder})

# A pkg-config file for the library <name>.
function(apse_install_pkg_config name description requires)
  file(RELATIVE_PATH to_headers
       ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/library.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
apse_install_pkg_config(apse "${PROJECT_DESCRIPTION}" "")
apse_install_pkg_config(apse-chapel "Chapel's GPU runtime interface, on Apse" apse)
apse_install_pkg_config(apse-mlir "The runtime of MLIR's GPU dialect, on Apse" apse)
apse_install_pkg_config(apse-flow "Items through a graph of modules, on Apse" apse)
if(APSE_HAS_HDF5)
  apse_install_pkg_config(apse-checkpoint "Apse's distributed arrays in HDF5 files" apse)
endif()

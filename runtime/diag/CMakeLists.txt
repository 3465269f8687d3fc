target_sources(apse_objects PRIVATE
  counters.cpp gpu_timer.cpp habits.cpp job_clock.cpp journal.cpp json.cpp last_error.cpp
  observer.cpp source_lines.cpp summary.cpp trace_file.cpp tracer.cpp watch.cpp)

# GCC comes with libbacktrace. Without it, traces have addresses in place of source lines.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES backtrace)
check_symbol_exists(backtrace_pcinfo backtrace.h APSE_HAS_BACKTRACE)
if(APSE_HAS_BACKTRACE)
  target_link_libraries(apse_objects PUBLIC backtrace)
  set_property(SOURCE source_lines.cpp TARGET_DIRECTORY apse_objects
    APPEND PROPERTY COMPILE_DEFINITIONS APSE_HAS_BACKTRACE)
endif()

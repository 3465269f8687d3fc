// Names for APSE_TRACE and NVTX profilers. With neither on, they cost a few nanoseconds.
#pragma once

#include <apse/trace.h>

#include <apse/error.hpp>
#include <apse/place.hpp>

#include <string>

namespace apse {

/// Names this task's time for a scope. It does not wait for the work that was queued meanwhile.
class [[nodiscard]] trace_range {
 public:
  explicit trace_range(const char* name, const char* file = __builtin_FILE(),
                       int line = __builtin_LINE()) {
    check(apse_range_begin(name, file, line));
  }
  explicit trace_range(const std::string& name, const char* file = __builtin_FILE(),
                       int line = __builtin_LINE())
      : trace_range{name.c_str(), file, line} {}
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range() { static_cast<void>(apse_range_end()); }
};

/// Names the stream that this task uses on a GPU. It keeps the name when other tasks reuse it.
inline void name_stream(place gpu, const std::string& name) {
  check(apse_name_stream(gpu, name.c_str()));
}

}  // namespace apse

// What every function of the C ABI does at the boundary.
#pragma once

#include <apse/base.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/failure.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/task.hpp"

namespace apse::impl {

/// Call from a handler. Makes the exception this thread's last error, and returns its status.
[[gnu::cold]] apse_status report_current_exception(const char* call) noexcept;

/// Runs `body`, and turns an exception into a status and a message that begins with `call`.
template <class Body>
[[gnu::always_inline]] inline apse_status guard(const char* call, Body body) noexcept {
  try {
    body();
    return APSE_OK;
  } catch (...) {
    return report_current_exception(call);
  }
}

/// Likewise, for a body that takes the calling task.
template <class Body>
[[gnu::always_inline]] inline apse_status with_task(const char* call, Body body) noexcept {
  return guard(call, [&] { body(current_task()); });
}

/// Likewise, for a function that returns a value instead of a status.
template <class Value, class Body>
[[gnu::always_inline]] inline Value value_or(const char* call, Value on_error, Body body) noexcept {
  Value value = on_error;
  with_task(call, [&](Task& task) { value = body(task); });
  return value;
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(APSE_ERR_INVALID, "`{}` is null", name);
  return *pointer;
}

/// Throws unless `size` can be that of some version of a struct.
void check_struct_size(std::size_t size, const char* name);
/// Throws if a newer caller has set a field that this library does not know.
void check_unknown_fields(const void* from, std::size_t known, std::size_t size, const char* name);

/// A caller's struct, of any version. Fields that it lacks are zero, as are all if it is null.
template <class Struct>
Struct read_struct(const Struct* from, const char* name) {
  Struct known{};
  if (from == nullptr) return known;
  check_struct_size(from->size, name);
  check_unknown_fields(from, sizeof(Struct), from->size, name);
  std::memcpy(&known, from, std::min(from->size, sizeof(Struct)));
  return known;
}

/// Fills as much of a caller's struct as both sides know.
template <class Struct>
void write_struct(Struct* to, Struct value, const char* name) {
  value.size = required(to, name).size;
  check_struct_size(value.size, name);
  std::memcpy(to, &value, std::min(value.size, sizeof(Struct)));
}

}  // namespace apse::impl

// Reading and writing the callers' structs, which start with their size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/failure.hpp"

namespace apse::impl {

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
  if (value.size == sizeof(Struct)) [[likely]] {
    *to = value;
    return;
  }
  check_struct_size(value.size, name);
  std::memcpy(to, &value, std::min(value.size, sizeof(Struct)));
}

}  // namespace apse::impl

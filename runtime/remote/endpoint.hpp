// One end of a transfer, anywhere in the job.
#pragma once

#include <apse/base.h>

#include <optional>

#include "runtime/memory/located.hpp"

namespace apse::impl {

struct Task;

/// Addresses are those of the place's own locale.
struct PlacedRange {
  apse_place place;
  Range range;
};

struct Endpoint {
  PlacedRange at;
  /// The same bytes as memory of this process. Without it the end is far: only messages reach it,
  /// and its owner has yet to check it.
  std::optional<Located> near;

  /// `address` is the owner's.
  [[nodiscard]] Address as_seen_here(Address address) const {
    return near ? near->range.begin + (address - at.range.begin) : address;
  }
};

/// Chooses the route to one or more bytes. Throws APSE_ERR_INVALID, calling them `role`.
/// `gpu` is local_gpu_of() the transfer's other end.
Endpoint resolve(Task& task, const char* role, apse_ptr at, std::size_t bytes,
                 std::optional<int> gpu = {});
Endpoint resolve(Task& task, const char* role, const void* at, std::size_t bytes,
                 std::optional<int> gpu = {});

/// The GPU of this locale that an end is on, if any. Its place has been checked.
std::optional<int> local_gpu_of(const Task& task, apse_ptr at);
std::optional<int> local_gpu_of(const Task& task, const void* at);

}  // namespace apse::impl
